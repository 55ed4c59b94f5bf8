"""Usage: host.py LIBRARY GATE. A host that keeps a gate open, on any version of libwritgate.so.0.

Each line of its input is a JSON array of a method of `Gate` and its arguments. It answers each with
one line: {"answer"} or {"error"}.
"""

import json
import sys
from ctypes import CDLL, byref, c_char_p, c_size_t, c_void_p
from functools import cache

library = CDLL(sys.argv[1])
library.writgate_doc_json.restype = library.writgate_error_message.restype = c_char_p
USER = {"id": "u-1", "roles": ["support"]}


def call(name, *arguments, outputs=1):
    """Text and dictionaries go as a pointer and a size. It frees nothing."""
    words = []
    for argument in arguments:
        given = json.dumps(argument) if isinstance(argument, dict) else argument
        is_text = isinstance(given, str)
        words += [given.encode(), c_size_t(len(given.encode()))] if is_text else [given]
    made, error = [c_void_p() for _ in range(outputs)], c_void_p()
    if getattr(library, f"writgate_{name}")(*words, *map(byref, made), byref(error)) > 1:
        raise RuntimeError(library.writgate_error_message(error).decode())
    return made if outputs > 1 else made[0]


def read(document):
    return json.loads(library.writgate_doc_json(document, b"", None))


@cache
def key_at(path):
    return call("key_open", path) if path else None


class Gate:
    def __init__(self, folder):
        self.handle = call("gate_open", folder)

    def ask(self, name, options):
        return read(call(f"gate_{name}", self.handle, options))

    def sign(self, key, claims):
        return read(call("key_sign_request", key_at(key), claims))["envelope"]

    def vote(self, key, request, decision):
        terms = self.ask("review", {"request": request})["terms"]
        vote = call("key_sign_vote", key_at(key), {"terms": terms, "decision": decision})
        return self.ask("vote", read(vote))

    def submit(self, envelope, facts):
        return self._decide(*call("gate_verify", self.handle, envelope, USER, outputs=2), facts)

    def resume(self, name, facts, key):
        verified = call("gate_resume", self.handle, name, USER, key_at(key), outputs=2)
        return self._decide(*verified, facts)

    def complete(self, name, failed, key):
        ending = 2 if failed else 1
        return read(call("gate_complete", self.handle, name, ending, {"paid": 1}, key_at(key)))

    def _decide(self, request, outcome, facts):
        return read(call("gate_decide", self.handle, request, facts) if request else outcome)


if __name__ == "__main__":
    gate = Gate(sys.argv[2])
    for line in sys.stdin:
        method, *arguments = json.loads(line)
        try:
            reply = {"answer": getattr(gate, method)(*arguments)}
        except RuntimeError as error:
            reply = {"error": str(error)}
        print(json.dumps(reply), flush=True)
    library.writgate_gate_close(gate.handle)
