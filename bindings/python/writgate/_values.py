"""A program's own values as JSON. Facts and arguments must be exact, and a result must not fail."""

import dataclasses
import json
import math
from collections.abc import Iterable, Iterator, Mapping
from datetime import datetime, time, timedelta
from decimal import Decimal
from typing import Any

import msgspec

from writgate import _json
from writgate.errors import InvalidError, logger

_AS_THEY_ARE = frozenset((int, bool, type(None)))
_LEAVES = (str, int, float, Decimal, datetime, time, timedelta)
# A gate takes 64 levels and 38 digits, and keeps a result inside documents of its own.
_RESULT_DEPTH, _DIGITS, _EXPONENT = 48, 38, 999


class _Unfit(Exception):
    """A value that cannot be sent. `place` grows as the exception leaves each level."""

    place = ""


def _opened(value: Any) -> Any:
    """Any other object as the dict, list or scalar that `_json.encode` would write for it."""
    if isinstance(value, list | tuple | set | frozenset):
        return list(value)
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, float):  # such as NumPy's
        return float(value)
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        members = (
            (f.name, getattr(value, f.name, msgspec.UNSET)) for f in dataclasses.fields(value)
        )
        return {name: item for name, item in members if item is not msgspec.UNSET}
    opened = msgspec.to_builtins(
        value, builtin_types=(Decimal, datetime, time, timedelta), enc_hook=_json.simplify
    )
    return _json.copy(value) if opened is value else opened


def _exact(value: Any, is_fact: bool) -> Any:
    kind = type(value)
    if kind is str:
        return value if not is_fact or value.isascii() else _escaped(value)
    if kind in _AS_THEY_ARE:
        return value
    if kind is Decimal:
        if not value.is_finite():
            raise _Unfit(f"is {value}; give a finite number, or None if there is none")
        return value
    if kind is dict:
        members = {}
        for name, item in value.items():
            try:
                plain = item if type(item) in _AS_THEY_ARE else _exact(item, is_fact)
            except _Unfit as unfit:
                unfit.place = f".{name}{unfit.place}"
                raise
            is_odd = is_fact and type(name) is str and not name.isascii()
            members[whole_characters(name) if is_odd else name] = plain
        return members
    if kind is list:
        items: list[Any] = []
        try:
            for item in value:
                items.append(_exact(item, is_fact))
        except _Unfit as unfit:
            unfit.place = f"[{len(items)}]{unfit.place}"
            raise
        return items
    if kind is float:
        return _real_digits(value, is_fact)
    if kind in _LEAVES:
        return value
    if isinstance(value, timedelta):  # such as pandas's
        return timedelta(value.days, value.seconds, value.microseconds)
    try:
        opened = _opened(value)
    except (TypeError, ValueError) as error:
        raise _Unfit(f"cannot be sent: {error}") from error
    return _exact(opened, is_fact)


def _real_digits(number: float, is_fact: bool) -> int | Decimal:
    """A double holds 15 decimal digits, and any more are the noise of binary arithmetic."""
    if not math.isfinite(number):
        raise _Unfit(f"is {number}; give a finite number, or None if there is none")
    if number.is_integer() and abs(number) < 2**53:
        return int(number)
    if not is_fact and 2**53 <= abs(number) <= 2**64:  # as an id, it would name another record
        raise _Unfit("is a float that is too large to be exact; give it as an integer")
    return Decimal(f"{number:.15g}")


def _escaped(text: str) -> str | msgspec.Raw:
    """UTF-8 cannot hold half of a surrogate pair, and a JSON escape can."""
    try:
        text.encode()
    except UnicodeEncodeError:
        return msgspec.Raw(json.dumps(text))
    return text


def _encode_exactly(value: Any, root: str) -> bytes:
    try:
        return _json.encode(_exact(value, root == "facts"))
    except _Unfit as unfit:
        raise InvalidError(whole_characters(f"{root}{unfit.place} {unfit}")) from unfit.__cause__
    except RecursionError:
        raise InvalidError(f"the {root} hold themselves, or are nested too deeply") from None


def _is_exact(values: Iterable[Any]) -> bool:
    """Whether these need no change, as most facts do not. Looking costs less than copying."""
    for value in values:
        kind = type(value)
        if kind is str or kind is int or kind is bool or value is None:
            continue
        if kind is dict:
            if not _is_exact(value.values()):
                return False
        elif kind is list:
            if not _is_exact(value):
                return False
        elif kind is not Decimal or not value.is_finite():
            return False
    return True


def encode_facts(facts: Any) -> bytes:
    try:
        if type(facts) is dict and _is_exact(facts.values()):
            return _json.write(facts)
    except (TypeError, ValueError, RecursionError):
        pass  # such as half of a surrogate pair, which the long way mends or names
    return _encode_exactly(facts, "facts")


def exact_args(args: Any, root: str = "args") -> Any:
    """A copy of a request's arguments, or of a grant, as they will be signed."""
    try:
        return _json.decode(_encode_exactly(args, root))
    except msgspec.DecodeError as error:
        raise InvalidError(f"cannot write the {root} as JSON: {error}") from error


def explained(refusal: InvalidError, facts: Any) -> InvalidError:
    """Adds the mend to a gate's refusal of facts, if it names a time that has no zone.

    Only the gate knows the schema, and such a time does no harm in a fact that is not declared.
    """
    for place in _naive_times(_exact(facts, True), "facts"):
        if f"{place} " in str(refusal):
            mend = "use datetime.now(UTC), or .replace(tzinfo=...) with the zone that it is in"
            return InvalidError(f"{refusal}. {place} has no time zone: {mend}")
    return refusal


def _naive_times(value: Any, place: str) -> Iterator[str]:
    if isinstance(value, dict):
        for name, item in value.items():
            yield from _naive_times(item, f"{place}.{name}")
    elif isinstance(value, list):
        for index, item in enumerate(value):
            yield from _naive_times(item, f"{place}[{index}]")
    elif isinstance(value, datetime | time) and value.utcoffset() is None:
        yield place


def whole_characters(text: str) -> str:
    """With U+FFFD for each half of a surrogate pair that stands alone."""
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def stand_in(why: str) -> dict[str, str]:
    """The result of a write that has happened, when nothing of its own result can be kept."""
    return {"omitted": why}


def salvaged(result: Any) -> Any:
    """As much of a result as JSON can hold. Each other part becomes its type's name."""
    logger.warning("part of a result has no JSON form, and was replaced")
    return _salvaged(result, [])


def _salvaged(value: Any, parents: list[int]) -> Any:
    kind = type(value)
    # Not its repr, which may show a password or a key.
    unwritten = f"<{kind.__name__}>"
    if id(value) in parents or len(parents) >= _RESULT_DEPTH:
        return value if value is None or kind is bool else unwritten
    try:
        if kind is str:
            return whole_characters(value)
        if kind is int or kind is Decimal:
            number = Decimal(value)
            if not number.is_finite():
                return None
            fits = len(number.as_tuple().digits) <= _DIGITS and abs(number.adjusted()) <= _EXPONENT
            return value if fits else str(number)
        if value is None or kind is bool or kind in _LEAVES:
            return _json.copy(value)
        opened = value if kind is dict or kind is list else _opened(value)
        inner = [*parents, id(value)]
        if isinstance(opened, dict):
            return {str(_salvaged(k, inner)): _salvaged(v, inner) for k, v in opened.items()}
        if isinstance(opened, list):
            return [_salvaged(item, inner) for item in opened]
        return _salvaged(opened, parents)
    except Exception:  # a serializer of the application's can raise anything
        return unwritten
