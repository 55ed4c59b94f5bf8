"""JSON whose numbers are exact: a fraction is a Decimal in both directions."""

from collections.abc import Callable, Mapping
from decimal import Decimal
from os import PathLike, fspath
from typing import Any, Literal, TypeVar

import msgspec

from writgate.errors import InvalidError

T = TypeVar("T")
Document = dict[str, Any]


def _with_decimals(written: Any, held: Any) -> Any:
    if isinstance(held, Decimal) and written in (str(held), float(held)):
        return held
    if isinstance(written, dict) and isinstance(held, dict):
        by_name = {str(name): item for name, item in held.items()}
        return {name: _with_decimals(item, by_name.get(name)) for name, item in written.items()}
    if isinstance(written, list) and isinstance(held, list | tuple) and len(written) == len(held):
        return list(map(_with_decimals, written, held))
    return written


def dumped(dump: Callable[[Literal["json", "python"]], Any]) -> Any:
    """What pydantic writes as JSON, masks and all, except that it would make a Decimal a string."""
    return _with_decimals(dump("json"), dump("python"))


def _simplify(value: Any) -> Any:
    if hasattr(value, "model_dump"):
        return dumped(lambda mode: value.model_dump(mode=mode, by_alias=True))
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, PathLike):
        return fspath(value)
    raise TypeError(f"{type(value).__qualname__} has no JSON form")


_encode = msgspec.json.Encoder(enc_hook=_simplify, decimal_format="number").encode


def encode(value: Any) -> bytes:
    try:
        return _encode(value)
    except (TypeError, ValueError, RecursionError) as error:
        raise InvalidError(f"cannot write JSON: {error}") from error


def options(**members: Any) -> bytes:
    """An object without the members that are None. `from_` stands for "from"."""
    return encode({name.rstrip("_"): value for name, value in members.items() if value is not None})


def decoder(shape: type[T]) -> msgspec.json.Decoder[T]:
    return msgspec.json.Decoder(shape, float_hook=Decimal)


decode = msgspec.json.Decoder(float_hook=Decimal).decode


def copy(value: Any) -> Any:
    """A value as the other side will see it."""
    try:
        return decode(encode(value))
    except msgspec.DecodeError as error:  # the encoder lets a Decimal's NaN or Infinity through
        raise InvalidError("cannot write JSON: a number is not finite, or is too large") from error
