"""Passes a request's arguments to a Python function, by the names and types of its parameters."""

import dataclasses
import inspect
import typing
from collections.abc import Callable, Collection, Mapping
from decimal import Decimal
from functools import partial
from typing import Any

import msgspec

from writgate.errors import Refuse
from writgate.model import Request

Converter = Callable[[Any], Any]
_VARIADIC = (inspect.Parameter.VAR_POSITIONAL, inspect.Parameter.VAR_KEYWORD)


def _resolved(annotation: Any, function: Callable[..., Any]) -> Any:
    """An annotation of `function` as a type, even if it was written as a string."""
    if not isinstance(annotation, str):
        return annotation
    scope = getattr(inspect.unwrap(function), "__globals__", {})
    return eval(annotation, scope)  # as inspect.get_annotations does


def parameters_of(function: Callable[..., Any]) -> list[inspect.Parameter]:
    return [
        parameter.replace(annotation=_resolved(parameter.annotation, function))
        for parameter in inspect.signature(function).parameters.values()
    ]


def bare(annotation: Any) -> Any:
    is_annotated = typing.get_origin(annotation) is typing.Annotated
    return typing.get_args(annotation)[0] if is_annotated else annotation


def _is_record(shape: Any) -> bool:
    return hasattr(shape, "model_validate") or dataclasses.is_dataclass(shape)


def _build(shape: Any, value: Any) -> Any:
    if not hasattr(shape, "model_validate"):
        raise NotImplementedError
    return shape.model_validate(value)


def _converter(shape: Any) -> Converter | None:
    if shape in (inspect.Parameter.empty, Any):
        return None
    return partial(msgspec.convert, type=shape, dec_hook=_build)


class Binding:
    """`provided` names the parameters that a subclass fills in `call`. No argument reaches them."""

    def __init__(
        self,
        function: Callable[..., Any],
        *,
        takes_all: bool,
        provided: Collection[str] = (),
        defaults: Mapping[str, Any] | None = None,
    ) -> None:
        self.function = function
        self._provided = provided
        self.is_async = inspect.iscoroutinefunction(function)
        self._name = getattr(function, "__qualname__", repr(function))
        self._defaults = dict(defaults or {})
        self._named: dict[str, tuple[Any, Converter | None]] = {}
        self._required: set[str] = set()
        self._request: str | None = None
        self._record: str | None = None
        self._takes_more = False
        for parameter in parameters_of(function):
            if parameter.name not in provided:
                self._add(parameter)
        self._takes_all = takes_all and self._request is None

    def _add(self, parameter: inspect.Parameter) -> None:
        name, shape = parameter.name, bare(parameter.annotation)
        if parameter.kind is parameter.POSITIONAL_ONLY:
            raise TypeError(f"{self._name} must take {name} by name")
        if parameter.kind in _VARIADIC:
            self._takes_more |= parameter.kind is parameter.VAR_KEYWORD
        elif shape is Request:
            self._request = name
        else:
            self._named[name] = shape, _converter(shape)
            if parameter.default is parameter.empty:
                self._required.add(name)
                if _is_record(shape):
                    self._record = name

    def call(self, request: Request, keywords: dict[str, Any]) -> Any:
        """Gives the function's result, or an awaitable of it."""
        return self.function(**keywords)

    def bind(self, request: Request, args: Mapping[str, Any]) -> dict[str, Any]:
        """Raises `Refuse` for a value that does not fit, and TypeError for a wrong signature."""
        keywords, rest = self._defaults.copy(), {}
        for name, value in args.items():
            if name in self._named:
                keywords[name] = self._convert(name, value)
            else:
                rest[name] = value
        if self._record is not None and self._record not in keywords:
            keywords[self._record] = self._convert(self._record, rest if self._takes_all else args)
        elif self._takes_more and rest.keys().isdisjoint(self._provided):
            keywords |= rest
        elif rest and self._takes_all:
            # Dropping a currency in silence would do another write than the one that was allowed.
            raise TypeError(f"{self._name} has no parameter for {', '.join(rest)}")
        if self._request is not None:
            keywords[self._request] = request
        if missing := self._required - keywords.keys():
            raise TypeError(f"{self._name} gets no value for {', '.join(sorted(missing))}")
        return keywords

    def _convert(self, name: str, value: Any) -> Any:
        shape, convert = self._named[name]
        if convert is None or type(value) is shape:
            return value
        if shape is Decimal and type(value) is int:
            return Decimal(value)
        try:
            return convert(value)
        except msgspec.ValidationError as error:
            raise Refuse(f"The API cannot take this {name}: {error}"[:1000]) from error
