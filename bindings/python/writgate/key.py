"""Private keys, which stay inside the library or their HSM."""

from collections.abc import Mapping
from typing import Any, Literal, Self

from writgate import _json
from writgate._abi import lib
from writgate._call import Closable, Handle, Path, ask, make, options_in, owned, sized, sized_path
from writgate._json import Document
from writgate._values import exact_args
from writgate.writ import Grant, Writ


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
        if isinstance(claims.get("writ"), Writ):
            claims = {**claims, "writ": claims["writ"].text}
        signed = ask(lib.key_sign_request, self._open(), *sized(_json.encode(claims)))
        return str(signed["envelope"])

    def issue_writ(
        self,
        grant: Grant,
        *,
        audience: str,
        agent: str,
        user: str | None = None,
        words: str | None = None,
        tenant: str | None = None,
        expires: str | None = None,
        id: str | None = None,
    ) -> Writ:
        """As an issuer. `words` are the user's own, and `expires` is by default "10m"."""
        parties = {"audience": audience, "agent": agent, "user": user, "tenant": tenant}
        options = options_in(
            grant=exact_args(grant, "grant"), words=words, expires=expires, id=id, **parties
        )
        return Writ.described(ask(lib.key_issue_writ, self._open(), *options))

    def narrow_writ(
        self,
        writ: Writ | str,
        to: Document | str,
        grant: Grant,
        *,
        expires: str | None = None,
        id: str | None = None,
    ) -> Writ:
        """As its holder, hands a part of it to a public key: a JWK, or the text of a key file."""
        options = options_in(
            writ=str(writ), to=to, grant=exact_args(grant, "grant"), expires=expires, id=id
        )
        return Writ.described(ask(lib.key_narrow_writ, self._open(), *options))

    def sign_change(self, change: Document) -> str:
        """As an owner, signs what `Gate.change_show` gave. `Gate.change_sign` takes the result."""
        signed = ask(lib.key_sign_change, self._open(), *sized(_json.encode(change)))
        return str(signed["signature"])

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
