"""Follows docs/tutorial.md in one shell, once with each host.

A `text` block is what the `sh` block before it prints: its lines in their order, with `...` for
anything. An `sh` block without one must succeed. Other blocks are files, named in their first line.
"""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from python.fixtures import prefix  # noqa: F401
from python.rig import ENV, installed_env
from support.shop import ROOT

BREAK = "\0"


def blocks_without(section):
    page, cuts = re.subn(
        rf"^### {section}\n.*?(?=^##)",
        "",
        (ROOT / "docs/tutorial.md").read_text(),
        flags=re.M | re.S,
    )
    assert cuts == 1
    return re.findall(r"^```(\w+)\n(.*?)^```", page, re.M | re.S)


def shows(printed, expected):
    lines = iter(printed.splitlines())
    patterns = (".*".join(map(re.escape, line.split("..."))) for line in expected.splitlines())
    return all(any(re.fullmatch(pattern, line) for line in lines) for pattern in patterns)


@pytest.mark.parametrize("skipped", ["In Python", "In C"], ids=["c", "python"])
def test_the_tutorial_runs_as_written(prefix, tmp_path, skipped):  # noqa: F811
    steps = []
    for language, text in blocks_without(skipped):
        if language == "sh":
            steps.append([text, None])
        elif language == "text":
            steps[-1][1] = text
        else:
            (tmp_path / text.split()[1]).write_text(text)
    script = "".join(
        f"set {'+' if expected else '-'}eo pipefail\n{commands}printf '\\0'\n"
        for commands, expected in steps
    )
    env = installed_env(prefix) | {name: ENV[name] for name in ("PYTHONPATH", "WRITGATE_LIBRARY")}
    path = [prefix / "bin", Path(sys.executable).parent, os.environ["PATH"]]
    done = subprocess.run(
        ["bash", "-c", script],
        cwd=tmp_path,
        env=env | {"PATH": os.pathsep.join(map(str, path))},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        timeout=120,
    )
    assert (done.returncode, done.stderr) == (0, ""), done.stderr
    *outputs, _ = done.stdout.split(BREAK)
    for (commands, expected), printed in zip(steps, outputs, strict=True):
        assert shows(printed, expected or ""), f"{commands}\nprinted\n{printed}"
    assert done.stdout.count("crediting") == 2
