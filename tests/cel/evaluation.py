"""Runs expressions through driver/main.cpp."""

import base64
import json
import os
import subprocess
from decimal import Decimal
from pathlib import Path

SEED = int(os.environ.get("WRITGATE_SEED", "1"))
# How many random cases each comparison makes.
CASES = int(os.environ.get("WRITGATE_CEL_CASES", "3000"))


def request(source, variables=None, container="", stored=True):
    """A stored policy leaves to evaluation what always fails, as other runtimes do."""
    return {
        "source": source,
        "variables": variables or {},
        "container": container,
        "stored": stored,
    }


def evaluate(requests):
    program = Path(os.environ["WRITGATE_BUILD"]) / "bin" / "cel_driver"
    lines = "".join(json.dumps(item) + "\n" for item in requests)
    done = subprocess.run([program], input=lines.encode(), capture_output=True, check=False)
    assert (done.returncode, done.stderr.decode()) == (0, "")
    answers = [json.loads(line) for line in done.stdout.splitlines()]
    assert len(answers) == len(requests)
    return answers


def untag(tagged):
    """(kind, Python value). A double stays text, so that NaN equals itself and -0 is not 0."""
    kind, content = tagged
    if kind == "list":
        return kind, [untag(item) for item in content]
    if kind == "map":
        items = [untag(item) for item in content]
        return kind, dict(zip(items[::2], items[1::2], strict=True))
    readers = {
        "int": int,
        "uint": int,
        "decimal": Decimal,
        "double": lambda text: repr(float(text)),
        "bytes": base64.b64decode,
    }
    return kind, readers.get(kind, lambda same: same)(content)
