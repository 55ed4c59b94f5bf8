"""Checks that a function is about to get the arguments that the policy judged.

Converting an argument to its annotation runs the application's validators, and Python fills in
defaults. Both come after the signature and are unseen by the rules, so each is compared here.
"""

import dataclasses
import re
from base64 import b64encode
from collections import deque
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from enum import Enum
from numbers import Number
from typing import Any

import msgspec

from writgate import _json
from writgate.errors import Refuse, logger

Path = tuple[str, ...]
# The judged members of a value, each with its own. None means that all of the value is judged.
Judged = dict[str, "Judged"] | None
# Gives the JSON Schema of a capability's arguments.
Schema = Callable[[], Mapping[str, Any]]

_LOST_NANOSECONDS = re.compile(r"\.\d{6}0*[1-9]")


def tree_of(paths: Sequence[Sequence[str]] | None) -> Judged:
    if paths is None or not all(paths):
        return None
    rests: dict[str, list[Sequence[str]]] = {}
    for first, *rest in paths:
        rests.setdefault(first, []).append(rest)
    return {name: tree_of(rest) for name, rest in rests.items()}


def is_record(shape: Any) -> bool:
    return isinstance(shape, type) and (
        hasattr(shape, "model_validate")
        or dataclasses.is_dataclass(shape)
        or issubclass(shape, msgspec.Struct)
    )


def fields_of(record: type[Any]) -> dict[str, list[str]]:
    """Each attribute of a class, and the names of the JSON members that can fill it."""
    if hasattr(record, "model_fields"):
        config = record.model_config
        by_name = config.get("validate_by_name") or config.get("populate_by_name")
        return {own: _aliases(own, field, by_name) for own, field in record.model_fields.items()}
    if issubclass(record, msgspec.Struct):
        names = zip(record.__struct_fields__, record.__struct_encode_fields__, strict=True)
        return {own: [name] for own, name in names}
    if hasattr(record, "__pydantic_fields__"):  # pydantic's dataclass
        return {
            own: _aliases(own, field, True) for own, field in record.__pydantic_fields__.items()
        }
    if dataclasses.is_dataclass(record):
        return {field.name: [field.name] for field in dataclasses.fields(record)}
    return {field.name: [field.name] for field in getattr(record, "__attrs_attrs__", ())}


def _aliases(own: str, field: Any, by_name: bool) -> list[str]:
    choices = getattr(field.validation_alias, "choices", [field.validation_alias or own])
    return [name for name in choices if isinstance(name, str)] + ([own] if by_name else [])


def _members(got: Any) -> dict[str, Any] | None:
    """An object's values, under each name that an argument could have for them."""
    if isinstance(got, Mapping):
        return {str(_unwrapped(name)): value for name, value in got.items()}
    if isinstance(got, tuple) and hasattr(got, "_asdict"):
        return dict(got._asdict())
    fields = fields_of(type(got))
    if not fields and not is_record(type(got)):
        return None
    values = {own: getattr(got, own, None) for own in fields}
    by_alias = {name: values[own] for own, names in fields.items() for name in names}
    return (getattr(got, "model_extra", None) or {}) | values | by_alias


def _unwrapped(got: Any) -> Any:
    if isinstance(got, Enum):
        return got.value
    if hasattr(got, "get_secret_value"):
        return got.get_secret_value()
    if getattr(got, "__pydantic_root_model__", False):
        return _unwrapped(got.root)
    return got


def _is_absent(got: Any) -> bool:
    """None, and the usual marks for an argument that was not given."""
    kind = type(got)
    is_mark = kind is object or kind.__name__.lower() == "sentinel"
    return got is None or got is ... or got is msgspec.UNSET or is_mark


def _is_same_number(sent: int | Decimal, got: Any) -> bool:
    if isinstance(got, datetime):
        got = got.timestamp()
    elif isinstance(got, timedelta):
        got = got.total_seconds()
    if isinstance(got, float) and not got.is_integer():
        got = Decimal(repr(got))
    return got == str(sent) if isinstance(got, str) else isinstance(got, Number) and sent == got


def _is_same_text(sent: str, got: Any) -> bool:
    """Rules compare times by value, and any other text by its spelling."""
    if isinstance(got, str):
        return str.__eq__(sent, got)
    if isinstance(got, bytes | bytearray):
        return got == sent.encode() or b64encode(got).decode() == sent
    try:
        if isinstance(got, date | time):
            kind = next(kind for kind in (datetime, date, time) if isinstance(got, kind))
            return kind.fromisoformat(sent.upper()) == got and not _LOST_NANOSECONDS.search(sent)
        if isinstance(got, timedelta):
            days = re.sub(r"(\d+)W", lambda weeks: f"{7 * int(weeks[1])}D", sent.upper())
            return msgspec.convert(days, timedelta) == got
    except ValueError:
        return False
    return sent == (_json.encode(got).decode() if isinstance(got, bool) else str(got))


def _branches(schema: Any, root: Mapping[str, Any], seen: set[int]) -> Iterator[Mapping[str, Any]]:
    """The schemas that apply to a value, or to its items if it is a list."""
    if not isinstance(schema, Mapping) or id(schema) in seen:
        return
    seen.add(id(schema))
    yield schema
    inner = [schema.get("items")]
    for keyword in ("allOf", "anyOf", "oneOf", "prefixItems"):
        inner += schema.get(keyword, ())
    if "$ref" in schema:
        target = root
        for step in schema["$ref"].split("/")[1:]:
            target = target[step.replace("~1", "/").replace("~0", "~")]
        inner.append(target)
    for each in inner:
        yield from _branches(each, root, seen)


def _declares(root: Mapping[str, Any], path: Path) -> bool:
    schemas: list[Any] = [root]
    for name in path:
        seen: set[int] = set()
        objects = [branch for schema in schemas for branch in _branches(schema, root, seen)]
        named = [each["properties"][name] for each in objects if name in each.get("properties", ())]
        schemas = named + [each.get("additionalProperties") for each in objects]
    return bool(named)


@dataclasses.dataclass(frozen=True, slots=True)
class Comparison:
    """Its methods raise `Refuse` with advice for the model, and log the mend for the developer."""

    function: str
    schema: Schema

    def record(
        self, sent: Mapping[str, Any], got: Any, judged: Judged, but: Collection[str] = ()
    ) -> None:
        """For what takes the top-level arguments, and need not take those in `but`."""
        members = _members(_unwrapped(got)) or {}
        elsewhere = {name for name in but if name not in members}
        self._object({k: v for k, v in sent.items() if k not in elsewhere}, members, judged, ())

    def _object(
        self, sent: Mapping[str, Any], got: dict[str, Any], judged: Judged, path: Path
    ) -> None:
        for name in {**sent, **got} if judged is None else judged:
            inner, value, place = judged and judged[name], got.get(name), (*path, name)
            if name in sent:
                self._value(sent[name], value, inner, place)
            elif self._supplies(value, inner, place):
                raise self._refusal(
                    f"The API would use a value of its own for {'.'.join(place)}, which the policy "
                    "has not checked. Send that argument.",
                    "Give the argument that `default` in the policy's schema, or default to None",
                )

    def _supplies(self, got: Any, judged: Judged, path: Path) -> bool:
        """Whether a default holds a value in a judged place. A field that is no argument may."""
        return not _is_absent(got) and _declares(self.schema(), path) and self._holds(got, judged)

    def _holds(self, got: Any, judged: Judged) -> bool:
        members = None if judged is None else _members(_unwrapped(got))
        if judged is None or members is None:
            return not _is_absent(got)
        return any(self._holds(members.get(name), inner) for name, inner in judged.items())

    def _value(self, sent: Any, got: Any, judged: Judged, path: Path) -> None:
        got = _unwrapped(got)
        if isinstance(sent, dict):
            if (members := _members(got)) is not None:
                return self._object(sent, members, judged, path)
        elif isinstance(sent, list):
            if isinstance(got, set | frozenset):
                sent, got = (
                    sorted(sent, key=str),
                    sorted(got, key=lambda each: str(_unwrapped(each))),
                )
            if isinstance(got, list | tuple | deque) and len(sent) == len(got):
                for pair in zip(sent, got, strict=True):
                    self._value(*pair, judged, path)
                return None
        elif sent is None:
            if _is_absent(got):
                return None
        elif _is_same_text(sent, got) if isinstance(sent, str) else _is_same_number(sent, got):
            return None
        # The new value is not quoted: a validator may have looked it up in the host's own data.
        raise self._refusal(
            f"The API would change {'.'.join(path)} after the policy has checked it. Send it in "
            "its standard form, such as in lower case, with no padding and no spare digits.",
            "Make the policy's schema admit only values that the parameter takes as they are",
        )

    def _refusal(self, message: str, mend: str) -> Refuse:
        logger.warning("%s was not called: %r %s.", self.function, message[:1000], mend)
        return Refuse(message[:1000])
