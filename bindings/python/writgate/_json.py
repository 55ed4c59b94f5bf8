"""JSON whose numbers are exact: a fraction is a Decimal in both directions."""

from collections.abc import Mapping
from decimal import Decimal
from os import PathLike, fspath
from typing import Any, TypeVar

import msgspec

from writgate.errors import InvalidError

T = TypeVar("T")
Document = dict[str, Any]


def _simplify(value: Any) -> Any:
    if hasattr(value, "model_dump"):  # pydantic
        return value.model_dump(by_alias=True)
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
