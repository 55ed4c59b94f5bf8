"""Runs code that a model wrote, under gVisor."""

from collections.abc import Mapping, Sequence
from typing import Any

from writgate._abi import lib
from writgate._call import Path, ask, options_in, sized
from writgate._json import Document
from writgate.gate import Gate


def run_sandboxed(
    command: Sequence[Path],
    schema: Mapping[str, Any],
    *,
    input: str | bytes = b"",
    gate: Gate | None = None,
    **options: Any,
) -> Document:
    """Gives {"status", ...}, which has "output" only if the status is "ok" and it fits `schema`.

    Options: `files`, `copy`, `timeout`, `memory`, `cpus`, `processes`, `max_output` and `tmp`.
    With `gate`, the run is in that gate's log.
    """
    job = options_in(command=command, schema=schema, **options)
    return ask(lib.sandbox_run, None if gate is None else gate._open(), *job, *sized(input))
