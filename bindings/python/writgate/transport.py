"""How an agent reaches a gate's host."""

import os
from http.cookiejar import CookieJar, DefaultCookiePolicy
from typing import Any, Protocol

import httpx

from writgate import _json
from writgate.errors import InvalidError, TransportError, logger

_TRY_AGAIN = {408, 425, 429}
_NEVER_SENT = (
    httpx.ConnectError,
    httpx.ConnectTimeout,
    httpx.PoolTimeout,
    httpx.UnsupportedProtocol,
)
_NOTHING_RAN = "The API failed before it started on this. Nothing ran, and nothing was changed."


def is_transient(status: int) -> bool:
    return status >= 500 or status in _TRY_AGAIN


def nothing_ran(error: Exception, *, transient: bool | None = None) -> bytes:
    """Logs what `Gate.areply` raised, and gives the JSON for a server to send with HTTP 500.

    The cause stays in the log, since it may quote the host's data. By default the agent is asked
    to try again, unless the error is a mistake in the host's code.
    """
    logger.error("a request failed before anything ran", exc_info=error)
    if transient is None:
        transient = not isinstance(error, InvalidError | TypeError)
    return _json.options(ran=False, message=_NOTHING_RAN, retry_after=1 if transient else None)


def failure_in(body: bytes, source: str, status: int | None = None) -> TransportError | None:
    """The error for a reply that `nothing_ran` made, and None for any other."""
    reply = _object_in(body)
    if reply.get("ran") is not False:
        return None
    message = f"{source}: {reply.get('message', _NOTHING_RAN)}"
    return TransportError(
        message, status=status, transient="retry_after" in reply, nothing_ran=True
    )


class Transport(Protocol):
    """Each call blocks, and returns JSON or raises `TransportError`. `token` is the user's."""

    def catalog(self, agent: str, token: str | None) -> bytes: ...

    def submit(self, capability: str, envelope: str, token: str | None) -> bytes: ...

    def close(self) -> None: ...


class Http:
    """GETs the catalog from `url`, and POSTs envelopes to it.

    `options` go to `httpx.Client`, such as `timeout` (10 s an attempt), `verify` and `headers`.
    """

    def __init__(self, url: str, **options: Any) -> None:
        self._url = httpx.URL(url)
        self._options = {"timeout": 10, **options}
        self._connect()

    def _connect(self) -> None:
        # One client serves many users, so it must not keep a cookie that one of them was given.
        no_cookies = CookieJar(DefaultCookiePolicy(allowed_domains=[]))
        self._client = httpx.Client(**self._options, cookies=no_cookies)
        self._process = os.getpid()

    def catalog(self, agent: str, token: str | None) -> bytes:
        response = self._send("GET", self._url.copy_set_param("agent", agent), token, {})
        if response.status_code != 200:
            raise _unexpected(response)
        return response.content

    def submit(self, capability: str, envelope: str, token: str | None) -> bytes:
        headers = {"Content-Type": "application/jose"}
        response = self._send("POST", self._url, token, headers, envelope)
        # A denial has an error's status too, and only its body tells it from one.
        if response.is_redirect or "outcome" not in _object_in(response.content):
            raise _unexpected(response)
        return response.content

    def close(self) -> None:
        self._client.close()

    def _send(
        self,
        method: str,
        url: httpx.URL,
        token: str | None,
        headers: dict[str, str],
        body: str | None = None,
    ) -> httpx.Response:
        if token is not None:
            token = token.strip()
            # The HTTP library would quote the token in its own error.
            if not (token and token.isascii() and token.isprintable()):
                raise TransportError(
                    "the user's token is empty, or is not printable ASCII", nothing_ran=True
                )
            headers["Authorization"] = f"Bearer {token}"
        if self._process != os.getpid():
            self._connect()  # on its parent's connection, a child could read another's reply
        try:
            # A redirect would take the envelope and the user's token to somewhere else.
            return self._client.request(
                method, url, headers=headers, content=body, follow_redirects=False
            )
        except httpx.HTTPError as error:
            transient = not isinstance(error, httpx.UnsupportedProtocol)
            message, unsent = (
                f"no answer from {_shown(url)}: {error}",
                isinstance(error, _NEVER_SENT),
            )
            raise TransportError(message, transient=transient, nothing_ran=unsent) from error


def _object_in(body: bytes) -> dict[str, Any]:
    try:
        value = _json.decode(body)
    except (ValueError, RecursionError):
        return {}
    return value if isinstance(value, dict) else {}


def _shown(url: httpx.URL) -> str:
    """Without its password and its query."""
    port = url.port or {"http": 80, "https": 443}.get(url.scheme)
    host = f"[{url.host}]" if ":" in url.host else url.host
    return f"{host}:{port}{url.path}" if port else f"{host}{url.path}"


def _unexpected(response: httpx.Response) -> TransportError:
    status = response.status_code
    source = f"{_shown(response.url)} answered HTTP {status}"
    if (failure := failure_in(response.content, source, status)) is not None:
        return failure
    if response.is_redirect:
        hint = "; redirects are not followed, so use the final URL"
    elif response.is_server_error:
        hint = f" {response.reason_phrase}; the host's log has the cause"
    elif response.is_client_error:
        hint = f" {response.reason_phrase}"
    else:
        hint = ", not as a gate does"
    # A proxy may send 408 once it has passed the request on, and 409 may be about this request.
    refused = response.is_client_error and status not in (408, 409)
    return TransportError(
        source + hint, status=status, transient=is_transient(status), nothing_ran=refused
    )
