"""A gate's log and store. writgate.h documents each call's options and answer."""

from collections.abc import Iterator
from typing import Any

from writgate._abi import lib
from writgate._call import Asking, Pages, Path, gate_call, options_in, policy_in
from writgate._json import Document
from writgate._progress import Progress, ask_slowly


class Audit(Asking):
    """A check that finds a problem does not raise: its answer has "ok": False."""

    def log_state(self) -> Document:
        return self._ask(lib.gate_log_state)

    def log_verify(self, *, progress: Progress | None = None, **options: Any) -> Document:
        """Options: `checkpoints` that were kept elsewhere, `log_key`, `owners` and `archive`."""
        return ask_slowly(lib.gate_log_verify, progress, self._open(), *options_in(**options))

    def log_archive(
        self, *, before: str, to: Path, progress: Progress | None = None, **options: Any
    ) -> Document:
        """Moves the records from before a time, or an age such as "2y", into files in a folder."""
        arguments = self._open(), *options_in(before=before, to=to, **options)
        return ask_slowly(lib.gate_log_archive, progress, *arguments)

    def log_export(
        self, *, evidence: bool = False, from_: int = 0, **options: Any
    ) -> Iterator[str]:
        """The records, one a line, in pieces of about a megabyte."""
        for page in self._pages(lib.gate_log_export, evidence=evidence, from_=from_, **options):
            yield page["text"]

    def log_search(self, **filters: Any) -> Pages:
        """Every record that matches all the filters, such as `user`, `outcome` and `since`."""
        return Pages(self._pages(lib.gate_log_search, **filters), "records")

    def log_explain(self, request: str, **options: Any) -> Document:
        return self._ask(lib.gate_log_explain, request=request, **options)

    def log_checkpoint(self) -> Document:
        return self._ask(lib.gate_log_checkpoint)

    def log_prove(
        self, index: int | None = None, *, checkpoint: str | None = None, **options: Any
    ) -> Document:
        """Proves that a record is in the log, or that the log has only grown since a checkpoint."""
        return self._ask(lib.gate_log_prove, index=index, checkpoint=checkpoint, **options)

    log_erase = gate_call(
        "log_erase",
        doc="Erases by `subject`, `user`, `resource`, `before`, `records` or `no_subject`.",
    )
    report = gate_call("report", doc="Options: `since`, `until`, `capability`, `tenant`, `step`.")

    def policy_backtest(
        self, file: Path, *, progress: Progress | None = None, **options: Any
    ) -> Document:
        """Decides the logged requests again under another policy, and changes nothing."""
        arguments = self._open(), *policy_in(file, **options)
        return ask_slowly(lib.gate_policy_backtest, progress, *arguments)

    def store_backup(self, file: Path) -> Document:
        return self._ask(lib.gate_store_backup, file=file)
