"""Passes a request's arguments to a Python function, by the names and types of its parameters."""

import copy
import inspect
import typing
from collections.abc import Callable, Collection
from decimal import Decimal
from functools import partial
from typing import Any

import msgspec

from writgate import _json
from writgate._database import Transaction
from writgate._judged import Comparison, fields_of, is_record, tree_of
from writgate.errors import Refuse
from writgate.model import Request

Converter = Callable[[Any], Any]
_SCALARS: frozenset[type] = frozenset((str, int, bool, Decimal, type(None)))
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


def _takes(record: Any, name: str) -> bool:
    takes_any = getattr(record, "model_config", {}).get("extra") == "allow"
    return takes_any or any(name in names for names in fields_of(record).values())


def _build(shape: Any, value: Any) -> Any:
    if not hasattr(shape, "model_validate"):
        raise NotImplementedError
    return shape.model_validate(value)


class Binding:
    """`provided` names the parameters that a subclass fills in `call`. No argument reaches them."""

    def __init__(
        self, function: Callable[..., Any], *, takes_all: bool, provided: Collection[str] = ()
    ) -> None:
        self.function = function
        self._provided = provided
        self.is_async = inspect.iscoroutinefunction(function)
        self._name = getattr(function, "__qualname__", repr(function))
        inner = inspect.unwrap(function)
        if inspect.isgeneratorfunction(inner) or inspect.isasyncgenfunction(inner):
            raise TypeError(f"{self._name} must return its result, and not yield")
        # Defaults that `bind` passes, and those that Python fills in as it calls.
        self._defaults: dict[str, Callable[[], Any]] = {}
        self._own_defaults: dict[str, Any] = {}
        self._aliases: dict[str, str] = {}  # an argument's name, and its parameter's
        # Each name, the types that it takes as they are, and the converter of any other.
        self._named: list[tuple[str, frozenset[type], Converter | None]] = []
        self._required: set[str] = set()
        self._request: str | None = None
        self._record: tuple[str, Any, Converter | None] | None = None
        self._takes_more = False
        for parameter in parameters_of(function):
            if parameter.name not in provided:
                self._add(parameter)
        self._takes_all = takes_all and self._request is None
        self._is_plain = self._request is None and not self._takes_more

    def _add(self, parameter: inspect.Parameter) -> None:
        name, shape = parameter.name, bare(parameter.annotation)
        if parameter.kind is parameter.POSITIONAL_ONLY:
            raise TypeError(f"{self._name} must take {name} by name")
        if parameter.kind in _VARIADIC:
            self._takes_more |= parameter.kind is parameter.VAR_KEYWORD
        elif shape is Request:
            self._request = name
        else:
            convert = self._converter(parameter)
            ready = _SCALARS
            if convert is not None:  # a default may be a framework's mark, with bounds to check
                is_bare = parameter.default is parameter.empty
                ready = frozenset(t for t in _SCALARS if is_bare and t is parameter.annotation)
            self._named.append((name, ready, convert))
            if self._is_required(parameter):
                self._required.add(name)
                if is_record(shape):
                    self._record = name, shape, convert
            else:
                self._own_defaults[name] = parameter.default

    def _is_required(self, parameter: inspect.Parameter) -> bool:
        return parameter.default is parameter.empty

    def _converter(self, parameter: inspect.Parameter) -> Converter | None:
        """What it gives raises ValueError for a value that does not fit."""
        shape = parameter.annotation
        if shape in (parameter.empty, Any):
            return None
        return partial(msgspec.convert, type=shape, dec_hook=_build)

    def call(self, request: Request, keywords: dict[str, Any]) -> Any:
        """Gives the function's result, or an awaitable of it."""
        return self.function(**keywords)

    def call_in(self, transaction: Transaction, request: Request, keywords: dict[str, Any]) -> Any:
        """As `call`, for a function with a database, whose handle is what is provided."""
        return self.call(request, keywords | dict.fromkeys(self._provided, transaction.handle))

    def bind(self, request: Request) -> dict[str, Any]:
        """Raises `Refuse` for a value that does not fit, and TypeError for a wrong signature.

        A list or an object is copied, so that one function cannot change what another gets.
        """
        args, keywords = request.args, {}
        if self._aliases:
            args = {self._aliases.get(name, name): value for name, value in args.items()}
        for name, ready, convert in self._named:
            if name in args:
                value = args[name]
                keywords[name] = value if type(value) in ready else _converted(name, value, convert)
        count = len(keywords)
        if (
            self._is_plain
            and count == len(self._named)
            and (count == len(args) or not self._takes_all)
        ):
            return keywords
        return self._with_the_rest(request, args, keywords)

    def check(
        self, request: Request, keywords: dict[str, Any], schema: Callable[[Request], Any]
    ) -> None:
        """Raises `Refuse` unless each judged argument is in `keywords` as the policy reads it."""
        args = request.args
        is_direct = self._is_plain and not (self._provided or self._aliases)
        if is_direct and len(keywords) == len(self._named) and keywords == args:
            return
        comparison = Comparison(self._name, partial(schema, request))
        judged = tree_of(request.judged)
        got = self._own_defaults | keywords
        got |= {alias: got[name] for alias, name in self._aliases.items() if name in got}
        if self._request is None:  # a dependency or a header is a default of the framework's
            got |= dict.fromkeys(self._provided, True)
        else:
            del got[self._request]
        if self._record is not None and self._record[0] not in args:
            body = got.pop(self._record[0])
            if self._takes_all:
                comparison.record({k: v for k, v in args.items() if k not in got}, body, judged)
            else:
                comparison.record(args, body, judged, but=args)
        # `bind` has seen to it that any other argument is in the record or in the `Request`.
        comparison.record(args, got, judged, but=args.keys() - got.keys())

    def _with_the_rest(
        self, request: Request, args: dict[str, Any], keywords: dict[str, Any]
    ) -> dict[str, Any]:
        rest = {name: value for name, value in args.items() if name not in keywords}
        if self._record is not None and self._record[0] not in keywords:
            name, record, convert = self._record
            if self._takes_all:
                self._drop_none([each for each in rest if not _takes(record, each)])
            keywords[name] = _converted(name, rest if self._takes_all else request.args, convert)
        elif self._takes_more and rest.keys().isdisjoint(self._provided):
            keywords |= _json.copy(rest)
        elif self._takes_all:
            self._drop_none(rest)
        for name, make_default in self._defaults.items():
            if name not in keywords:
                keywords[name] = make_default()
        if self._request is not None:
            keywords[self._request] = own = copy.copy(request)
            object.__setattr__(own, "args", _json.copy(request.args))
        if missing := self._required - keywords.keys():
            raise TypeError(f"{self._name} gets no value for {', '.join(sorted(missing))}")
        return keywords

    def _drop_none(self, names: Collection[str]) -> None:
        """Dropping a currency in silence would do another write than the one that was allowed."""
        if names:
            raise TypeError(f"{self._name} has no parameter for {', '.join(names)}")


def _converted(name: str, value: Any, convert: Converter | None) -> Any:
    if type(value) not in _SCALARS:
        value = _json.copy(value)
    try:
        return value if convert is None else convert(value)
    except ValueError as error:
        raise Refuse(f"The API cannot take this {name}: {error}"[:1000]) from error
