"""Reads writgate.h as the C compiler does."""

import re
import subprocess
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
HEADER = ROOT / "include" / "writgate" / "writgate.h"


def output(*words, **options):
    return subprocess.run(words, stdout=subprocess.PIPE, text=True, check=True, **options).stdout


def functions():
    """Each function's name, with its result's type and its parameters as they are declared."""
    code = output("cc", "-E", "-P", "-D__attribute__(x)=", HEADER)
    found = re.findall(r"([\w\s*]+?)\b(writgate_\w+)\s*\(([^()]*)\)\s*;", code)
    return {
        name: (" ".join(result.split()), [" ".join(p.split()) for p in parameters.split(",")])
        for result, name, parameters in found
    }


def constants():
    found = re.findall(r"#define (WRITGATE_\w+) (\d+)$", output("cc", "-E", "-dM", HEADER), re.M)
    return {name: int(value) for name, value in sorted(found)}


def outline(folder):
    """Builds a library with the header's types and numbers and no code, for libabigail to read.

    A release build has no debug information, and a debug build's is full of what is private.
    """
    numbers = ", ".join(f"{name}_ = {value}" for name, value in constants().items())
    lines = [f'#include "{HEADER}"', f"enum numbers {{ {numbers} }} writgate_numbers;"]
    for name, (result, parameters) in functions().items():
        lines.append(f"{result} {name}({', '.join(parameters)}) {{}}")
    (folder / "outline.c").write_text("\n".join(lines))
    linking = f"-Wl,--version-script={ROOT}/src/capi/exports.map"
    output(
        "cc", "-g", "-w", "-shared", "-fPIC", linking, "-o", "outline.so", "outline.c", cwd=folder
    )
    return folder / "outline.so"
