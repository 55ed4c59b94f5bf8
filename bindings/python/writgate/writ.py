"""A signed grant for one task. `Key.issue_writ` makes one, and `Agent.under` carries it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, Self

from writgate._abi import lib
from writgate._call import ask, options_in
from writgate._json import Document

# By capability: "args", the values that each may have; "uses"; and a "total" for each number.
Grant = Mapping[str, Mapping[str, Any]]


@dataclass(frozen=True, slots=True)
class Writ:
    """`str` gives the text to pass on. `capabilities` are those that each of its links grants."""

    text: str = field(repr=False)
    id: str
    agent: str
    user: str | None
    expires: datetime
    capabilities: frozenset[str]

    @classmethod
    def read(cls, text: "str | Writ") -> Self:
        """Checks its form, and no signature: that is for the gate."""
        return cls.described(ask(lib.writ_read, *options_in(writ=str(text))))

    @classmethod
    def described(cls, answer: Document) -> Self:
        return cls(
            answer["writ"],
            answer["id"],
            answer["agent"],
            answer.get("user"),
            datetime.fromisoformat(answer["expires"]),
            frozenset(answer["capabilities"]),
        )

    def __str__(self) -> str:
        return self.text
