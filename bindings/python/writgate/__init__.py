"""A gate between AI agents and the APIs that they write to.

A host opens a `Gate` and guards its functions. An `Agent` signs what a model proposes and sends
it there. The module for each framework needs its extra, such as `fastapi`.
"""

from writgate._abi import lib as _lib
from writgate._call import Pages, inert
from writgate.agent import Agent
from writgate.errors import (
    Error,
    InternalError,
    InvalidError,
    NotFoundError,
    NothingHappened,
    OutOfMemoryError,
    PolicyError,
    Refuse,
    RefusedError,
    SandboxError,
    SigningError,
    StoreError,
    TransportError,
)
from writgate.gate import Gate
from writgate.key import Key
from writgate.model import (
    Catalog,
    Earlier,
    Effect,
    Held,
    InDoubtError,
    Kind,
    Outcome,
    Reason,
    Reply,
    Request,
    State,
    Tool,
    User,
)
from writgate.offline import (
    check_policy,
    diff_policies,
    drill,
    migrate_store,
    policy_catalog,
    read_change,
    restore_store,
    run_policy_tests,
    verify_export,
    verify_proof,
    verify_receipt,
)
from writgate.sandbox import run_sandboxed
from writgate.transport import Http, Transport
from writgate.worker import Worker
from writgate.writ import Writ

__version__: str = _lib.version().decode()

__all__ = [
    "Agent",
    "Catalog",
    "Earlier",
    "Effect",
    "Error",
    "Gate",
    "Held",
    "Http",
    "InDoubtError",
    "InternalError",
    "InvalidError",
    "Key",
    "Kind",
    "NotFoundError",
    "NothingHappened",
    "OutOfMemoryError",
    "Outcome",
    "Pages",
    "PolicyError",
    "Reason",
    "Refuse",
    "RefusedError",
    "Reply",
    "Request",
    "SandboxError",
    "SigningError",
    "State",
    "StoreError",
    "Tool",
    "Transport",
    "TransportError",
    "User",
    "Worker",
    "Writ",
    "check_policy",
    "diff_policies",
    "drill",
    "inert",
    "migrate_store",
    "policy_catalog",
    "read_change",
    "restore_store",
    "run_policy_tests",
    "run_sandboxed",
    "verify_export",
    "verify_proof",
    "verify_receipt",
]
