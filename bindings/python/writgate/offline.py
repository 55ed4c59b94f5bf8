"""What needs no gate. writgate.h documents each call's options and answer."""

from typing import Any

from writgate import _json
from writgate._abi import lib
from writgate._call import Path, ask, make, options_in, policy_in, sized, sized_path, take
from writgate._json import Document
from writgate._progress import Progress, ask_slowly
from writgate.errors import InvalidError
from writgate.model import Catalog


def check_policy(file: Path, *, strict: bool = False) -> Document:
    """A policy's errors, warnings and daily exposure. See the answer's "ok"."""
    return ask(lib.policy_check, *policy_in(file, strict=strict))


def diff_policies(old: Path, new: Path, **options: Any) -> Document:
    """Whether `new` allows anything that `old` does not: see "verdict". Option: `time_limit`."""
    texts = (*policy_in(old)[:2], *policy_in(new)[:2])
    return ask(lib.policy_diff, *texts, *options_in(old=old, new=new, **options))


def run_policy_tests(file: Path, **options: Any) -> Document:
    """Runs a policy's cases on scratch gates. Options: `cases`, `strict` and `junit`."""
    return ask(lib.policy_test, *options_in(file=file, **options))


def drill(file: Path, *, cases: Path | None = None) -> Document:
    """Rehearses attacks against a policy, on scratch gates."""
    return ask(lib.drill, *options_in(file=file, cases=cases))


def policy_catalog(file: Path, agent: str) -> Catalog:
    """An agent's capabilities under a policy that need not be active."""
    return Catalog.from_json(take(make(lib.policy_catalog, *policy_in(file, agent=agent))))


def verify_receipt(receipt: str, key: Document | str, result: Any = ...) -> Document:
    """Returns a receipt's claims, if `key` signed it and, if `result` is given, for that."""
    options = {"receipt": receipt, "key": key} | ({} if result is ... else {"result": result})
    report = ask(lib.receipt_verify, *sized(_json.encode(options)))
    if not report["ok"]:
        raise InvalidError(report["problem"])
    claims: Document = report["claims"]
    return claims


def read_change(change: Document) -> Document:
    """Works out again what a change from `Gate.change_show` does, from its signed terms alone."""
    return ask(lib.change_read, *sized(_json.encode(change)))


def verify_export(
    file: Path, log_key: str, *, progress: Progress | None = None, **options: Any
) -> Document:
    """Checks an exported log, with `checkpoints` if any were kept. See the answer's "ok"."""
    arguments = options_in(file=file, log_key=log_key, **options)
    return ask_slowly(lib.export_verify, progress, *arguments)


def verify_proof(proof: str, log_key: str, **options: Any) -> Document:
    """Checks a proof from `Gate.log_prove`. See the answer's "ok"."""
    return ask(lib.proof_verify, *options_in(proof=proof, log_key=log_key, **options))


def restore_store(
    folder: Path, file: Path, *, progress: Progress | None = None, **options: Any
) -> Document:
    """Makes a backup the store of the gate in `folder`, which must be closed. It starts paused.

    Options: `to`, a new store, and `later`, a list of exports with evidence to take records from.
    """
    arguments = *sized_path(folder), *options_in(file=file, **options)
    return ask_slowly(lib.store_restore, progress, *arguments)


def migrate_store(folder: Path, to: str, *, progress: Progress | None = None) -> Document:
    """Moves the gate in `folder` to the PostgreSQL URL `to`. Each process must open it again."""
    return ask_slowly(lib.store_migrate, progress, *sized_path(folder), *options_in(to=to))
