"""For frameworks that check a function's parameters with pydantic, as FastAPI and MCP do."""

from collections.abc import Callable
from inspect import Parameter
from typing import Annotated, Any

from pydantic import TypeAdapter, ValidationError
from pydantic.fields import FieldInfo

from writgate._binding import Binding, Converter, bare


def _marks(parameter: Parameter) -> list[Any]:
    marks = list(getattr(parameter.annotation, "__metadata__", ()))
    return [*marks, parameter.default] if isinstance(parameter.default, FieldInfo) else marks


class Validating(Binding):
    """Keeps the bounds, validators, aliases and defaults of marks such as `Body(gt=0)`."""

    def _add(self, parameter: Parameter) -> None:
        super()._add(parameter)
        for each in _marks(parameter):
            alias = (each.validation_alias or each.alias) if isinstance(each, FieldInfo) else None
            if isinstance(alias, str) and alias != parameter.name:
                self._aliases[alias] = parameter.name
        mark = parameter.default
        if isinstance(mark, FieldInfo) and not mark.is_required():
            self._defaults[parameter.name] = lambda: mark.get_default(call_default_factory=True)

    def _is_required(self, parameter: Parameter) -> bool:
        mark = parameter.default
        return mark.is_required() if isinstance(mark, FieldInfo) else mark is parameter.empty

    def _converter(self, parameter: Parameter) -> Converter | None:
        shape = Any if parameter.annotation is parameter.empty else bare(parameter.annotation)
        for mark in _marks(parameter):
            for check in mark.metadata if isinstance(mark, FieldInfo) else [mark]:
                shape = Annotated[shape, check]
        validate: Callable[[Any], Any] = TypeAdapter(shape).validate_python

        def convert(value: Any) -> Any:
            try:
                return validate(value)
            except ValidationError as error:
                problems = (" ".join([*map(str, e["loc"]), e["msg"]]) for e in error.errors())
                raise ValueError("; ".join(problems)) from error

        return convert
