import os
import sys

import pytest
from fastapi import FastAPI, Header, HTTPException

from python.fixtures import rig  # noqa: F401
from python.rig import ENV, TOKEN, USER
from writgate.fastapi import Guarded

# No framework may report to its maker, whatever the developer's own settings are.
for env in (os.environ, ENV):
    env["OTEL_SDK_DISABLED"] = "true"
    for maker in ("LANGSMITH", "LANGCHAIN"):
        env |= {f"{maker}_TRACING": "false", f"{maker}_TRACING_V2": "false"}

_strays = []  # while a test here runs, one list: the other hosts that it tried to reach


def _stop_strays(event, values):
    if not _strays or not event.startswith("socket."):
        return
    if event in ("socket.connect", "socket.sendto"):
        host = values[1][0] if isinstance(values[1], tuple) else values[1]
    elif event in ("socket.getaddrinfo", "socket.gethostbyname"):
        host = values[0]
    else:
        return
    if host not in ("127.0.0.1", b"127.0.0.1"):
        _strays[0].append(host)
        raise PermissionError(f"a test may not reach {host}")


sys.addaudithook(_stop_strays)


@pytest.fixture(autouse=True)
def only_the_tests_own_servers():
    """Fails the test even if a framework swallows the refusal."""
    _strays.append([])
    yield
    assert _strays.pop() == []


@pytest.fixture
def signed_in():
    def current_user(authorization: str = Header("")):
        users = {f"Bearer {TOKEN}": USER.id, "Bearer other-token": "u-2"}
        if authorization not in users:
            raise HTTPException(401)
        return {"id": users[authorization], "roles": USER.roles, "desk": "Paris"}

    return current_user


@pytest.fixture
def app(rig, signed_in):  # noqa: F811
    """The shop as a FastAPI application."""
    app = FastAPI()
    rig.guard(on=Guarded(app, rig.gate, user=signed_in))
    return app


@pytest.fixture
def odd_names(rig):  # noqa: F811
    """Capabilities whose names providers refuse, and one that they could be confused with."""
    names = ["set.level", "set:level", "set_level", "2fa", "a." + "b" * 62]
    rig.offer(*names)
    for name in names:
        rig.gate.guard(name)(lambda id, name=name: rig.paid.append(name))
    return names


@pytest.fixture
def optional_args(rig):  # noqa: F811
    """Offers `set`. In strict mode, a model must send null for each argument that it leaves out."""
    rig.offer(args={"note": {"type": "string"}, "level": {"type": "integer", "default": 3}})
    rig.gate.guard("set")(lambda **args: rig.paid.append(args))
    return {"id": 1, "note": None, "level": None}


@pytest.fixture
def url(rig, app):  # noqa: F811
    return rig.serve(app) + "/agent"
