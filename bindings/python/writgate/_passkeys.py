"""For a web page where people approve with passkeys. writgate.h documents each answer."""

from collections.abc import Sequence
from typing import Any

from writgate._abi import lib
from writgate._call import Asking
from writgate._json import Document


class Passkeys(Asking):
    """`origin` is the page's, and `response` is what the browser gave for an answer's "options"."""

    def passkey_invite(
        self, origin: str, name: str, roles: Sequence[str], **options: Any
    ) -> Document:
        return self._ask(lib.gate_passkey_invite, origin=origin, name=name, roles=roles, **options)

    def passkey_enrol(self, origin: str, token: str, response: Document | None = None) -> Document:
        return self._ask(lib.gate_passkey_enrol, origin=origin, token=token, response=response)

    def passkey_sign_in(self, origin: str, response: Document | None = None) -> Document:
        return self._ask(lib.gate_passkey_sign_in, origin=origin, response=response)

    def passkey_session(self, origin: str, session: str) -> Document:
        return self._ask(lib.gate_passkey_session, origin=origin, session=session)

    def passkey_sign_out(self, session: str) -> None:
        self._ask(lib.gate_passkey_sign_out, session=session)

    def passkey_ballot(self, origin: str, session: str, votes: Sequence[Document]) -> Document:
        return self._ask(lib.gate_passkey_ballot, origin=origin, session=session, votes=votes)

    def passkey_vote(
        self, origin: str, session: str, statements: Sequence[Any], response: Document
    ) -> Document:
        ballot = {"statements": statements, "response": response}
        return self._ask(lib.gate_passkey_vote, origin=origin, session=session, **ballot)
