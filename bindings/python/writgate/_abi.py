"""The declarations of writgate.h. A test compares them with the header."""

import ctypes
import os
from ctypes import POINTER, c_char_p, c_int32, c_size_t, c_uint64, c_void_p
from pathlib import Path
from typing import Any

from writgate import errors

OK, NO = 0, 1
DONE, FAILED = 1, 2
ERRORS: dict[int, type[errors.Error]] = {
    2: errors.InvalidError,
    3: errors.PolicyError,
    4: errors.NotFoundError,
    5: errors.RefusedError,
    6: errors.SigningError,
    7: errors.StoreError,
    8: errors.SandboxError,
    9: errors.OutOfMemoryError,
    10: errors.InternalError,
}

STATUS = c_int32
HANDLE = c_void_p
OUT = POINTER(c_void_p)
TEXT = (c_char_p, c_size_t)
SIZE_OUT = POINTER(c_size_t)
ANSWER = (OUT, OUT)  # a handle for the caller, and an error
Progress = ctypes.CFUNCTYPE(c_int32, c_void_p, c_uint64, c_uint64)
PROGRESS = (Progress, c_void_p)

# Each has the shape of WRITGATE_GATE_CALL, and the prefix writgate_gate_.
GATE_CALLS = """
    status requests review reviews vote to_fence cancel resolve
    key_add key_list key_retire key_revoke
    policy_rollback policy_history policy_catalog pause unpause info doctor
    log_state log_export log_search log_explain log_checkpoint log_prove store_backup
    passkey_invite passkey_enrol passkey_sign_in passkey_session passkey_sign_out
    passkey_ballot passkey_vote writ_status owners_set
"""

# By name without its prefix: the result's type, then the parameters'. These release the GIL.
BLOCKING: dict[str, tuple[Any, ...]] = {
    "key_generate": (STATUS, *TEXT, *TEXT, *ANSWER),
    "key_open": (STATUS, *TEXT, *ANSWER),
    "key_close": (None, HANDLE),
    "key_public": (STATUS, HANDLE, *ANSWER),
    "key_sign_request": (STATUS, HANDLE, *TEXT, *ANSWER),
    "key_sign_vote": (STATUS, HANDLE, *TEXT, *ANSWER),
    "key_sign_cancellation": (STATUS, HANDLE, *TEXT, *ANSWER),
    "key_issue_writ": (STATUS, HANDLE, *TEXT, *ANSWER),
    "key_narrow_writ": (STATUS, HANDLE, *TEXT, *ANSWER),
    "key_sign_change": (STATUS, HANDLE, *TEXT, *ANSWER),
    "writ_read": (STATUS, *TEXT, *ANSWER),
    "change_read": (STATUS, *TEXT, *ANSWER),
    "receipt_verify": (STATUS, *TEXT, *ANSWER),
    "gate_create": (STATUS, *TEXT, *TEXT, *ANSWER),
    "gate_open": (STATUS, *TEXT, *ANSWER),
    "gate_close": (None, HANDLE),
    "gate_verify": (STATUS, HANDLE, *TEXT, *TEXT, OUT, *ANSWER),
    "gate_resume": (STATUS, HANDLE, *TEXT, *TEXT, HANDLE, OUT, *ANSWER),
    "gate_decide": (STATUS, HANDLE, HANDLE, *TEXT, *ANSWER),
    "gate_decide_marked": (STATUS, HANDLE, HANDLE, *TEXT, *ANSWER),
    "gate_settle": (STATUS, HANDLE, *TEXT, HANDLE, *ANSWER),
    "gate_refuse": (STATUS, HANDLE, HANDLE, *TEXT, *ANSWER),
    "gate_complete": (STATUS, HANDLE, *TEXT, c_int32, *TEXT, HANDLE, *ANSWER),
    "gate_policy_activate": (STATUS, HANDLE, *TEXT, *TEXT, *ANSWER),
    "gate_log_verify": (STATUS, HANDLE, *TEXT, *PROGRESS, *ANSWER),
    "gate_log_archive": (STATUS, HANDLE, *TEXT, *PROGRESS, *ANSWER),
    "gate_policy_backtest": (STATUS, HANDLE, *TEXT, *TEXT, *PROGRESS, *ANSWER),
    "export_verify": (STATUS, *TEXT, *PROGRESS, *ANSWER),
    "policy_check": (STATUS, *TEXT, *TEXT, *ANSWER),
    "policy_diff": (STATUS, *TEXT, *TEXT, *TEXT, *ANSWER),
    "policy_catalog": (STATUS, *TEXT, *TEXT, *ANSWER),
    "policy_test": (STATUS, *TEXT, *ANSWER),
    "tool_adapt": (STATUS, *TEXT, *ANSWER),
    "drill": (STATUS, *TEXT, *ANSWER),
    "proof_verify": (STATUS, *TEXT, *ANSWER),
    "store_restore": (STATUS, *TEXT, *TEXT, *PROGRESS, *ANSWER),
    "store_migrate": (STATUS, *TEXT, *TEXT, *PROGRESS, *ANSWER),
    "store_upgrade": (STATUS, *TEXT, *TEXT, *ANSWER),
    "sandbox_run": (STATUS, HANDLE, *TEXT, *TEXT, *ANSWER),
    **{f"gate_{name}": (STATUS, HANDLE, *TEXT, *ANSWER) for name in GATE_CALLS.split()},
}

# These wait for nothing, and keep the GIL: getting it back from a busy thread can take 5 ms.
INSTANT: dict[str, tuple[Any, ...]] = {
    "version": (c_char_p,),
    "error_message": (c_char_p, HANDLE),
    "error_free": (None, HANDLE),
    "doc_parse": (STATUS, *TEXT, *ANSWER),
    "doc_free": (None, HANDLE),
    "doc_json": (c_char_p, HANDLE, c_char_p, SIZE_OUT),
    "doc_inert": (c_char_p, HANDLE, c_char_p, SIZE_OUT),
    "request_doc": (HANDLE, HANDLE),
    "request_free": (None, HANDLE),
    "outcome_http_status": (c_int32, HANDLE),
}

DECLARED = BLOCKING | INSTANT


def declare_gate_call(name: str) -> None:
    DECLARED[f"gate_{name}"] = (STATUS, HANDLE, *TEXT, *ANSWER)


class _Library:
    """Has each declared function as an attribute, from its first use."""

    def __init__(self) -> None:
        bundled = Path(__file__).parent / "native" / "lib" / "libwritgate.so.0"
        path = os.environ.get("WRITGATE_LIBRARY") or str(bundled)
        try:
            self._blocking, self._instant = ctypes.CDLL(path), ctypes.PyDLL(path)
        except OSError as error:
            advice = "Install writgate with pip, or set WRITGATE_LIBRARY to a built libwritgate.so."
            raise ImportError(f"{error}. {advice}") from None

    def __getattr__(self, name: str) -> Any:
        if name not in DECLARED:
            raise AttributeError(name)
        function = (self._instant if name in INSTANT else self._blocking)[f"writgate_{name}"]
        function.restype, *function.argtypes = DECLARED[name]
        setattr(self, name, function)
        return function


lib = _Library()
