import django
import pytest
from django.conf import settings
from django.core.management import call_command
from django.db import connections

from once.bank import CREDITS, Bank, django_database, sql
from support.postgres import Server


@pytest.fixture(scope="session")
def server():
    with Server() as server:
        yield server


@pytest.fixture(scope="session")
def places(server, tmp_path_factory):
    """A database of each kind, which Django has migrated and knows under that kind's name."""
    file = str(tmp_path_factory.mktemp("once") / "bank.db")
    places = {"sqlite": file, "postgresql": server.new_store()}
    databases = {name: django_database(place) for name, place in places.items()}
    settings.configure(
        DATABASES=databases | {"default": django_database(":memory:")},
        INSTALLED_APPS=["writgate.django"],
        ALLOWED_HOSTS=["testserver"],
        MIDDLEWARE=["django.middleware.csrf.CsrfViewMiddleware"],
        SECRET_KEY="for tests",
        LOGGING_CONFIG=None,
    )
    django.setup()
    for name, place in places.items():
        call_command("migrate", database=name, verbosity=0)
        sql(place, CREDITS)
    sql(file, "pragma journal_mode = wal")
    yield places
    connections.close_all()


@pytest.fixture(params=["sqlite", "postgresql"])
def kind(request):
    return request.param


@pytest.fixture
def place(places, kind):
    sql(places[kind], "delete from credits")
    sql(places[kind], "delete from writgate_markers where request <> ''")
    sql(places[kind], "update writgate_markers set attempt = 0")
    return places[kind]


@pytest.fixture
def bank(tmp_path):
    bank = Bank(tmp_path)
    with bank.gate:
        yield bank
        assert (report := bank.gate.log_verify())["ok"], str(report)
