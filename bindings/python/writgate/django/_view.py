from collections.abc import Callable
from typing import Any

from django.db import connections
from django.db.transaction import non_atomic_requests
from django.http import HttpRequest, HttpResponse
from django.views.decorators.csrf import csrf_exempt
from django.views.decorators.http import require_http_methods

from writgate.errors import logger
from writgate.gate import MAX_BODY, Gate
from writgate.model import InDoubtError, User
from writgate.transport import nothing_ran

_MAX_AGENT = 256


def view(gate: Gate, *, user: Callable[[HttpRequest], Any]) -> Callable[..., HttpResponse]:
    """The one URL that agents call: POST takes an envelope, GET gives the catalog.

    `user` gives who is signed in, as an object or a mapping with `id` and `roles`, or None where
    an agent may act for nobody. It turns others away by raising `PermissionDenied`.
    """

    @csrf_exempt  # another site cannot sign an envelope in the user's name
    @require_http_methods(["GET", "POST"])
    def agent(request: HttpRequest) -> HttpResponse:
        signed_in = user(request)
        if request.method == "GET":
            name = request.GET.get("agent", "")
            if not 0 < len(name) <= _MAX_AGENT:
                return _json_response(b'{"message":"Name the agent, as in ?agent=NAME."}', 400)
            return _json_response(gate.offered(name).to_json(), 200)
        try:
            outcome = gate.submit(request.read(MAX_BODY), User.of(signed_in))
        except InDoubtError as error:
            logger.exception("%s", error)
            outcome = error.outcome
        except Exception as error:
            return _json_response(nothing_ran(error), 500)
        response = _json_response(outcome.to_json(), outcome.http_status)
        if outcome.retry_after:
            response["Retry-After"] = str(outcome.retry_after)
        return response

    for alias in connections:
        agent = non_atomic_requests(alias)(agent)
    return agent


def _json_response(body: bytes, status: int) -> HttpResponse:
    return HttpResponse(body, "application/json", status, headers={"Cache-Control": "no-store"})
