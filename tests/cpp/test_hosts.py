"""The C and C++ hosts in the manual of 0.1.0 work with today's headers and library."""

import json
import subprocess

import pytest

from support.shop import BUILD


@pytest.mark.parametrize("language", ["c", "cpp"])
def test_a_host_of_0_1_pays_once_and_passes_on_denials(shop, tmp_path, language):
    def host(envelope):
        program = BUILD / "bin" / f"host_0_1_{language}"
        done = subprocess.run(
            [program, envelope.strip()], cwd=tmp_path, capture_output=True, text=True
        )
        *said, reply = done.stdout.splitlines()
        return done.returncode, said, json.loads(reply)

    envelope = shop.sign(42)
    status, said, reply = host(envelope)
    assert (status, said, reply["state"]) == (0, ["refunding 42"], "done")

    status, said, reply = host(envelope)
    assert (status, said, reply["outcome"]) == (1, [], "replayed")

    status, said, reply = host(shop.sign(300))
    assert (status, said, reply["outcome"]) == (1, [], "denied")
