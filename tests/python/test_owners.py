import pytest

import writgate
from support.shop import POLICY


def test_a_new_policy_waits_for_a_quorum_of_owners(rig):
    gate, file = rig.gate, rig.folder / "wider.yaml"
    keys = {name: writgate.Key.generate(rig.folder / f"{name}.pem") for name in ("ann", "bo", "cy")}
    gate.owners_set({name: key.public for name, key in keys.items()}, quorum=2)
    assert {owner["name"] for owner in gate.owners_list()["owners"]} == set(keys)

    file.write_text(POLICY.read_text().replace("version: 1", "version: 2").replace("5000", "9000"))
    proposed = gate.policy_activate(file)
    assert (proposed["ok"], proposed["needs"]) == (False, 2)
    change = proposed["change"]
    assert [waiting["change"] for waiting in gate.change_list()["changes"]] == [change]

    shown = gate.change_show(change)
    assert writgate.read_change(shown | {"verdict": "same"})["verdict"] == "looser"
    with pytest.raises(writgate.Error):
        keys["ann"].sign_change(shown | {"text": POLICY.read_text()})
    with pytest.raises(writgate.Error, match="owner"):
        gate.change_sign(change, rig.key.sign_change(shown))
    assert not gate.change_sign(change, keys["ann"].sign_change(shown))["applied"]
    assert gate.policy_history()["active"] == "shop@1"
    assert gate.change_sign(change, keys["cy"].sign_change(shown))["applied"]
    assert gate.policy_history()["active"] == "shop@2"

    helper = writgate.Key.generate(rig.folder / "helper.pem")
    gate.change_drop(gate.key_add(helper.public, "agent", "helper")["change"])
    assert gate.change_list()["changes"] == []
    assert gate.log_verify()["ok"]
