"""Verifiers that share no code with Writgate accept its log, under a key file or an HSM's key."""

import base64
import json
import os
import re
import subprocess
from pathlib import Path
from types import SimpleNamespace

import pytest

from audit.outsider import Outsider
from support.shop import POLICY, Shop, writgate


def key_in_softhsm(folder, patch):
    (folder / "tokens").mkdir()
    (folder / "softhsm2.conf").write_text(f"directories.tokendir = {folder}/tokens\n")
    (folder / "pin").write_text("246810")
    patch.setenv("SOFTHSM2_CONF", str(folder / "softhsm2.conf"))
    token = ["--init-token", "--free", "--label", "log", "--pin", "246810", "--so-pin", "135790"]
    subprocess.run(["softhsm2-util", *token], check=True, capture_output=True)
    uri = f"pkcs11:token=log;object=log?module-name=softhsm2&pin-source={folder}/pin"
    writgate("key", "generate", uri, "--alg", "ES256")
    return uri


@pytest.fixture(scope="module", params=["Ed25519", "SoftHSM"])
def log(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("log")
    with pytest.MonkeyPatch.context() as patch:
        in_hsm = request.param == "SoftHSM"
        shop = Shop(folder, init=["--log-key", key_in_softhsm(folder, patch)] if in_hsm else [])
        old = (shop.gate / "checkpoint").read_text()
        shop.complete(shop.submit(shop.sign(order="ord_1"), customer="gone")["request"])
        shop.complete(shop.submit(shop.sign(order="ord_2", reason="cassé\u2028📦"))["request"])
        shop.submit("junk")
        shop.run("log", "erase", "--subject", "gone")

        text = POLICY.read_text().replace("version: 1", "version: 2")
        (folder / "2.yaml").write_text(
            text.replace("    public:", "    executor: pay\n    public:")
        )
        shop.run("policy", "activate", folder / "2.yaml")
        executor = shop.new_key("pay", "--executor", "pay", alg="Ed25519")
        boss = shop.new_key("boss", "--approver", "boss", "--roles", "supervisor")
        large = shop.submit(shop.sign(80, order="ord_3"))["request"]
        shop.run("approve", large, "--key", boss)
        assert shop.resume(large, "--key", executor)["outcome"] == "execute"
        shop.complete(large, "--key", executor)
        shop.run("key", "revoke", "--agent", "support-agent")
        shop.submit(shop.sign(order="ord_4"))

        key = shop.run("log", "key").stdout.strip()
        assert base64.b64decode(key.split("+", 2)[2])[0] == (2 if in_hsm else 1)
        yield SimpleNamespace(
            shop=shop, key=key, old=old, note=(shop.gate / "checkpoint").read_text()
        )


@pytest.fixture(scope="module")
def stock_program(tmp_path_factory):
    version = subprocess.check_output(["go", "env", "GOVERSION"], text=True)
    if int(re.match(r"go1\.(\d+)", version)[1]) < 21:
        pytest.skip("these libraries need Go 1.25, which only Go 1.21 or later can fetch")
    program = tmp_path_factory.mktemp("stock") / "stock"
    environment = os.environ | {"GOTELEMETRY": "off", "CGO_ENABLED": "0"}
    source = Path(__file__).parent / "stock"
    subprocess.run(["go", "build", "-o", program], cwd=source, env=environment, check=True)
    return program


@pytest.fixture
def stock(stock_program, log, tmp_path):
    def check(*texts):
        """What Go's libraries read from the texts, or None if they refuse them."""
        files = [tmp_path / str(number) for number in range(len(texts))]
        for file, text in zip(files, texts, strict=True):
            file.write_text(text)
        done = subprocess.run([stock_program, log.key, *files], capture_output=True, text=True)
        return done.stdout.removesuffix("\n") if done.returncode == 0 else None

    return check


def test_go_accepts_checkpoints_and_proofs(log, stock):
    lines = log.shop.run("log", "export").stdout.split("\n")[:-1]
    assert stock(log.note) == str(len(lines))
    assert stock(log.note.replace(f"\n{len(lines)}\n", "\n3\n")) is None
    for index, line in enumerate(lines):
        proof = log.shop.run("log", "prove", index).stdout
        assert stock(proof) == line
    assert stock(proof.replace(f"index {index}", f"index {index - 1}")) is None

    for old in (log.old, log.note):
        growth = log.shop.run("log", "prove", "--checkpoint", "-", stdin=old).stdout
        assert stock(growth, old) == f"{old.split()[1]} {len(lines)}"
    assert stock(growth, log.old) is None


def test_a_verifier_written_from_the_docs_agrees(log):
    export = log.shop.run("log", "export", "--evidence").stdout
    report = log.shop.json("log", "verify")
    for note in (log.old, log.note):
        outsider = Outsider(log.key).verify(export, note)
    assert (len(outsider.records), outsider.signatures) == (report["size"], report["signatures"])
    assert (report["signatures"], report["covered"]) == (8, report["size"])

    for honest, forged in [('"paid":149', '"paid":150'), ('"revoked_key"', '"expired"')]:
        with pytest.raises(AssertionError):
            Outsider(log.key).verify(export.replace(honest, forged), log.note)


def test_the_docs_describe_the_first_format_too():
    export = (Path(__file__).parent / "first_format" / "export.jsonl").read_text()
    key = json.loads(export.split("\n")[0])["record"]["log_key"]
    report = writgate("log", "verify", "--export", "-", "--log-key", key, "--json", stdin=export)
    signatures = Outsider(key).verify(export, None).signatures
    assert signatures == json.loads(report.stdout)["signatures"] > 20
