"""How an agent reaches a gate's host."""

import os
from http.cookiejar import CookieJar, DefaultCookiePolicy
from typing import Any, Protocol

import httpx

from writgate.errors import TransportError

_TRY_AGAIN = {408, 425, 429}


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
        if response.is_redirect or not _is_outcome(response):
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
                raise TransportError("the user's token is empty, or is not printable ASCII")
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
            message = f"no answer from {url.host or url}: {error}"
            raise TransportError(message, transient=transient) from error


def _is_outcome(response: httpx.Response) -> bool:
    try:
        return "outcome" in response.json().keys()  # noqa: SIM118, as only an object has keys
    except (ValueError, AttributeError):
        return False


def _unexpected(response: httpx.Response) -> TransportError:
    status = response.status_code
    hint = "; redirects are not followed, so use the final URL" if response.is_redirect else ""
    return TransportError(
        f"{response.url.host}{response.url.path} answered HTTP {status}, not as a gate does{hint}",
        status=status,
        transient=status >= 500 or status in _TRY_AGAIN,
    )
