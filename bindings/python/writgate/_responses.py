"""Gives an agent what a FastAPI endpoint would have answered, with its Decimals still exact."""

import inspect
from collections.abc import Callable
from decimal import Decimal
from typing import Any

from fastapi import HTTPException, Response
from fastapi.encoders import jsonable_encoder
from pydantic import TypeAdapter

from writgate import _json
from writgate._values import salvaged, stand_in
from writgate.errors import InvalidError, logger

_FILTERS = ("include", "exclude", "by_alias", "exclude_unset", "exclude_defaults", "exclude_none")


class Responder:
    """Filters as the function's own `route` does, or else by its return annotation."""

    def __init__(self, function: Callable[..., Any], model: Any, route: Any) -> None:
        self._filters: dict[str, Any] = {"by_alias": True}
        if model is None:
            if route is None:
                model = inspect.signature(function, eval_str=True).return_annotation
            else:
                model = route.response_model
                self._filters = {f: getattr(route, f"response_model_{f}") for f in _FILTERS}
        is_open = model in (None, inspect.Signature.empty) or (
            isinstance(model, type) and issubclass(model, Response)
        )
        self._model = None if is_open else TypeAdapter(model)

    def __call__(self, result: Any, *, has_written: bool) -> Any:
        if isinstance(result, Response) and result.status_code >= 400:
            raise HTTPException(result.status_code)
        try:
            return self._answer(result)
        except Exception:
            if not has_written:
                raise
            logger.exception("a write has ended, and its result cannot be sent")
            if self._model is None and not isinstance(result, Response):
                return salvaged(result)
            # None of it is shown, since the response model may be there to hide a part.
            return stand_in("The API could not write its answer.")

    def _answer(self, result: Any) -> Any:
        if isinstance(result, Response):
            body = bytes(result.body)
            is_json = body and result.media_type == "application/json"
            return _json.decode(body) if is_json else body.decode(errors="replace")
        if self._model is not None:
            model = self._model
            valid = model.validate_python(result, from_attributes=True)
            return _json.dumped(lambda mode: model.dump_python(valid, mode=mode, **self._filters))
        try:
            return _json.copy(result)
        except InvalidError:  # such as an ORM's row
            return jsonable_encoder(result, custom_encoder={Decimal: lambda number: number})
