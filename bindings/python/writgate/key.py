"""Private keys, which stay inside the library or their HSM."""

from collections.abc import Mapping
from typing import Any, Literal, Self

from writgate import _json
from writgate._abi import lib
from writgate._call import Closable, Handle, Path, ask, make, options_in, owned, sized, sized_path
from writgate._json import Document
from writgate._values import exact_args


class Key(Closable):
    """The key at `location`: the path of a PEM file, or a `pkcs11:` URI."""

    def __init__(self, location: Path) -> None:
        self._handle = owned(make(lib.key_open, *sized_path(location)), lib.key_close)

    @classmethod
    def generate(cls, location: Path, alg: Literal["ES256", "Ed25519"] = "ES256") -> Self:
        """Makes a key there. It never overwrites one."""
        key = cls.__new__(cls)
        pointer = make(lib.key_generate, *sized_path(location), *options_in(alg=alg))
        key._handle = owned(pointer, lib.key_close)
        return key

    @property
    def public(self) -> Document:
        """The public key as a JWK, with its "kid"."""
        return ask(lib.key_public, self._open())

    def sign_request(self, claims: Mapping[str, Any]) -> str:
        """Returns an envelope. By default its id is random and it lasts 60 s."""
        if "args" in claims:
            claims = {**claims, "args": exact_args(claims["args"])}
        signed = ask(lib.key_sign_request, self._open(), *sized(_json.encode(claims)))
        return str(signed["envelope"])

    def sign_vote(
        self,
        terms: Document,
        decision: Literal["approve", "decline"],
        *,
        note: str | None = None,
        approver: str | None = None,
        roles: list[str] | None = None,
    ) -> str:
        """Signs the terms from `Gate.review`. An approval service names `approver` and `roles`."""
        vote = _json.options(
            terms=terms, decision=decision, note=note, approver=approver, roles=roles
        )
        return str(ask(lib.key_sign_vote, self._open(), *sized(vote))["vote"])

    def sign_cancellation(self, request: str) -> str:
        """An agent takes back its own request: give this to `Gate.cancel` as `cancellation`."""
        options = _json.options(request=request)
        return str(ask(lib.key_sign_cancellation, self._open(), *sized(options))["cancellation"])


def handle_of(key: Key | None) -> Handle | None:
    return None if key is None else key._open()
