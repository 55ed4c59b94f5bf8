"""What operators, approvers and auditors ask of a gate. writgate.h documents each answer."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal

from writgate._abi import lib
from writgate._call import Asking, Pages, Path, ask, gate_call, policy_in
from writgate._json import Document
from writgate._steps import decode_outcome
from writgate.model import Catalog, Outcome, State
from writgate.writ import Writ

Role = Literal["agent", "issuer", "executor", "approver", "approval_service", "host"]


class Operations(Asking):
    """Calls that change something also take `by`, the operator's name for the log."""

    def status(self, request: str) -> Outcome:
        """A request's outcome so far. It moves nothing."""
        return decode_outcome(self._answer(lib.gate_status, request=request))

    def requests(
        self,
        state: str | None = None,
        *,
        executor: str | None = None,
        roles: Sequence[str] | None = None,
        **options: Any,
    ) -> Pages:
        """The requests in a state, oldest first; by default, all that are open.

        `from_`, or "from", is the `next` of an earlier answer, and gives only those that are new.
        """
        options |= {"state": state, "executor": executor, "roles": roles}
        return Pages(self._pages(lib.gate_requests, **options), "requests")

    request_counts = gate_call("request_counts", doc="How many requests are in each state.")

    def review(
        self, request: str, *, roles: Sequence[str] | None = None, **options: Any
    ) -> Document:
        """All that an approver must see, and the "terms" for `Key.sign_vote`.

        With `roles`, the options `approver` and `tenant` say more of who is looking.
        """
        return self._ask(lib.gate_review, request=request, roles=roles, **options)

    def reviews(
        self, requests: Sequence[str], *, roles: Sequence[str] | None = None, **options: Any
    ) -> Document:
        """Its "reviews" has the `review` of each of up to 100 requests, by name, at one moment.

        It takes the same options. A request that is refused or not found is left out.
        """
        return self._ask(lib.gate_reviews, requests=requests, roles=roles, **options)

    def cancel(self, request: str | None = None, **options: Any) -> Outcome:
        """Ends a request that is waiting or queued, for good.

        Options: `note` and `by`, or in place of `request` an agent's signed `cancellation`.
        """
        return decode_outcome(self._answer(lib.gate_cancel, request=request, **options))

    def vote(self, vote: str) -> Document:
        return self._ask(lib.gate_vote, vote=vote)

    def resolve(self, request: str, state: State, note: str, *, by: str | None = None) -> Outcome:
        """Settles a request in doubt. `note` says how the truth was found."""
        answer = self._answer(lib.gate_resolve, request=request, state=state, note=note, by=by)
        return decode_outcome(answer)

    def key_add(
        self,
        key: Document | str,
        role: Role,
        name: str,
        roles: Sequence[str] | None = None,
        *,
        tenant: str | None = None,
        by: str | None = None,
    ) -> Document:
        """Registers a public key: a JWK, or the text of a key file."""
        return self._ask(
            lib.gate_key_add, key=key, role=role, name=name, roles=roles, tenant=tenant, by=by
        )

    def key_list(self) -> list[Document]:
        return list(self._ask(lib.gate_key_list)["keys"])

    def key_retire(self, kid: str, *, by: str | None = None) -> Document:
        """Stops new requests, and leaves those that wait valid."""
        return self._ask(lib.gate_key_retire, kid=kid, by=by)

    def key_revoke(
        self, kid: str | None = None, *, agent: str | None = None, by: str | None = None
    ) -> Document:
        """Stops one key, or all of an agent's, along with their waiting requests."""
        return self._ask(lib.gate_key_revoke, kid=kid, agent=agent, by=by)

    def writ_status(self, writ: Writ | str) -> Document:
        """Its links, who issued it, whether it is revoked, and how much of each link is used."""
        return self._ask(lib.gate_writ_status, writ=str(writ))

    writ_revoke = gate_call(
        "writ_revoke", "id", doc="Ends a writ, or with `helper` a helper's key."
    )

    def owners_set(
        self, owners: Mapping[str, Document | str], *, quorum: int, by: str | None = None
    ) -> Document:
        """`owners` has each one's public key, by their name.

        From then on, a call that could widen the gate gives "ok": False and a "change" to sign.
        """
        listed = [{"name": name, "key": key} for name, key in owners.items()]
        return self._ask(lib.gate_owners_set, owners=listed, quorum=quorum, by=by)

    owners_list = gate_call("owners_list", doc="The owners, as hosts and auditors hold them.")
    change_list = gate_call("change_list", doc="The changes that wait for the owners.")
    change_show = gate_call("change_show", "change", doc="A change, for `Key.sign_change`.")
    change_sign = gate_call("change_sign", "change", "signature", doc="Hands in a signature.")
    change_drop = gate_call("change_drop", "change", doc="Withdraws a change that waits.")

    def policy_activate(self, file: Path, **options: Any) -> Document:
        """Options: `dry_run`, `reset_counts`, `rename_resources` and `by`."""
        return ask(lib.gate_policy_activate, self._open(), *policy_in(file, **options))

    def policy_rollback(self, version: int, **options: Any) -> Document:
        """Takes the options of `policy_activate`."""
        return self._ask(lib.gate_policy_rollback, version=version, **options)

    def policy_history(self) -> Document:
        return self._ask(lib.gate_policy_history)

    policy_text = gate_call("policy_text", "policy", doc='A version\'s text, by "shop@1".')

    def policy_catalog(self, agent: str) -> Catalog:
        """An agent's capabilities under the active policy, without their rules."""
        return Catalog.from_json(self._answer(lib.gate_policy_catalog, agent=agent))

    def pause(self, capability: str | None = None, *, by: str | None = None) -> Document:
        return self._ask(lib.gate_pause, capability=capability, by=by)

    def unpause(
        self, capability: str | None = None, *, reconciled: bool = False, by: str | None = None
    ) -> Document:
        """After a restore, it needs `reconciled`."""
        return self._ask(lib.gate_unpause, capability=capability, reconciled=reconciled, by=by)

    def info(self) -> Document:
        return self._ask(lib.gate_info)

    def doctor(self) -> Document:
        return self._ask(lib.gate_doctor)

    clock_mend = gate_call("clock_mend", doc="Sets the gate's time back after a clock's jump.")
    store_enter = gate_call("store_enter", doc="After a restore, enters a write that was lost.")
    store_trust = gate_call("store_trust", "durable", doc="Vouches for a server with fsync off.")
    metrics = gate_call("metrics", doc="This process's work. Options: `format` and `labels`.")
