import os

import pytest
from fastapi import FastAPI, Header, HTTPException

from python.fixtures import rig  # noqa: F401
from python.rig import TOKEN, USER
from writgate.fastapi import Guarded

# No framework may report to its maker.
os.environ |= {"LANGSMITH_TRACING": "false", "LANGCHAIN_TRACING_V2": "false"}
os.environ |= {"OTEL_SDK_DISABLED": "true"}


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
def url(rig, app):  # noqa: F811
    return rig.serve(app) + "/agent"
