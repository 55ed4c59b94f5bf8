"""JSON whose numbers are exact: a fraction is a Decimal in both directions."""

from collections.abc import Callable, Mapping
from dataclasses import MISSING, fields
from datetime import datetime, time, timedelta
from decimal import Decimal
from math import isfinite
from os import PathLike, fspath
from typing import Any, Literal, NotRequired, TypedDict, TypeVar

import msgspec

from writgate.errors import InvalidError

T = TypeVar("T")
Document = dict[str, Any]


def _with_types(written: Any, held: Any) -> Any:
    """`written`, with the numbers and times of `held` wherever no serializer has changed them."""
    if isinstance(held, Decimal) and (written == str(held) or written == float(held)):
        return held
    if isinstance(held, float) and written is None and not isfinite(held):
        return held
    if isinstance(held, timedelta) and isinstance(written, str) and written.startswith(("P", "-P")):
        return held
    if isinstance(held, datetime | time) and written == held.isoformat():
        return held
    if isinstance(written, dict) and isinstance(held, dict):
        by_name = {str(name): item for name, item in held.items()}
        return {name: _with_types(item, by_name.get(name)) for name, item in written.items()}
    if isinstance(written, list) and isinstance(held, list | tuple) and len(written) == len(held):
        return list(map(_with_types, written, held))
    return written


def dumped(dump: Callable[[Literal["json", "python"]], Any]) -> Any:
    """What pydantic writes as JSON, masks and all, with numbers and times left as they are."""
    return _with_types(dump("json"), dump("python"))


def simplify(value: Any) -> Any:
    if hasattr(value, "model_dump"):
        return dumped(lambda mode: value.model_dump(mode=mode, by_alias=True))
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, PathLike):
        return fspath(value)
    raise TypeError(f"{type(value).__qualname__} has no JSON form")


write = msgspec.json.Encoder(enc_hook=simplify, decimal_format="number").encode


def encode(value: Any) -> bytes:
    try:
        return write(value)
    except (TypeError, ValueError, RecursionError) as error:
        raise InvalidError(f"cannot write JSON: {error}") from error


def options(**members: Any) -> bytes:
    """An object without the members that are None. `from_` stands for "from"."""
    return encode({name.rstrip("_"): value for name, value in members.items() if value is not None})


def decoder(shape: type[T]) -> msgspec.json.Decoder[T]:
    return msgspec.json.Decoder(shape, float_hook=Decimal)


def reader(shape: type[Any]) -> Callable[[bytes], Any]:
    """Decodes a dataclass that has no slots, and whose defaults are its class's attributes.

    Taking the members as one dict costs half as much as setting them one by one.
    """
    maybe: Any = NotRequired
    members = {f.name: f.type if f.default is MISSING else maybe[f.type] for f in fields(shape)}
    members_in = decoder(TypedDict(shape.__name__, members)).decode  # type: ignore[operator]
    new, put = object.__new__, object.__setattr__

    def read(text: bytes) -> Any:
        record = new(shape)
        put(record, "__dict__", members_in(text))
        return record

    return read


decode = msgspec.json.Decoder(float_hook=Decimal).decode


def copy(value: Any) -> Any:
    """A value as the other side will see it."""
    try:
        return decode(encode(value))
    except msgspec.DecodeError as error:  # the encoder lets a Decimal's NaN or Infinity through
        raise InvalidError("cannot write JSON: a number is not finite, or is too large") from error
