import subprocess

import pytest

from abi.header import HEADER, ROOT, functions, outline, output
from support.shop import BUILD

LIBRARY = BUILD / "lib" / "libwritgate.so"


def differences(folder):
    command = ["abidiff", "--no-architecture", ROOT / "tests/abi/baseline.abi", outline(folder)]
    return subprocess.run(command, capture_output=True, text=True)


def test_it_exports_the_headers_functions_and_nothing_else():
    lines = output("nm", "--dynamic", "--defined-only", "--format=just-symbols", LIBRARY).split()
    assert set(lines) - {"WRITGATE_0"} == {f"{name}@@WRITGATE_0" for name in functions()}
    assert "[libwritgate.so.0]" in output("readelf", "--dynamic", LIBRARY)


def test_the_abi_is_the_baselines(tmp_path):
    found = differences(tmp_path)
    assert found.returncode == 0, f"{found.stdout}If that is meant, run tests/abi/update-baseline."


@pytest.mark.parametrize(
    ("old", "new", "named"),
    [("int32_t state", "int64_t state", "gate_complete"), ("STORE 7", "STORE 70", "STORE")],
)
def test_the_baseline_notices_a_change(tmp_path, monkeypatch, old, new, named):
    (tmp_path / "writgate.h").write_text(HEADER.read_text().replace(old, new))
    monkeypatch.setattr("abi.header.HEADER", tmp_path / "writgate.h")
    found = differences(tmp_path)
    assert found.returncode != 0 and named in found.stdout


@pytest.mark.parametrize(
    ("standard", "file"), [("c99", HEADER), ("c++17", HEADER.with_suffix(".hpp"))]
)
def test_a_header_compiles_alone(standard, file):
    flags = ["-Wall", "-Wextra", "-pedantic", "-Werror", "-fsyntax-only", f"-I{ROOT}/include"]
    assert output("cc", f"-std={standard}", *flags, "-x", standard[:-2], file) == ""
