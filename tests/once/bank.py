"""A table of credits behind a real gate, on SQLite or PostgreSQL."""

import contextlib
import sqlite3

import psycopg

import writgate
from python.rig import USER
from support.shop import ROOT

POLICY = ROOT / "examples/cpp/policy.yaml"
TOTAL = 100_000_000  # the policy's limit
UNLUCKY = 13  # the sites raise an error once they have written this amount
# `note` has no unique index, so a second write would show. `parent` is checked by the commit.
CREDITS = """
    create table credits (
      id integer unique, note text, amount integer,
      parent integer references credits (id) deferrable initially deferred)"""


def connect(place):
    if place.startswith("postgresql:"):
        return psycopg.connect(place)
    connection = sqlite3.connect(place, timeout=10)
    connection.execute("pragma foreign_keys = on")
    return connection


def sql(place, statement):
    with contextlib.closing(connect(place)) as connection, connection:
        cursor = connection.execute(statement)
        return cursor.fetchall() if cursor.description else []


def django_database(place):
    if not place.startswith("postgresql:"):
        return {"ENGINE": "django.db.backends.sqlite3", "NAME": place, "ATOMIC_REQUESTS": True}
    options = psycopg.conninfo.conninfo_to_dict(place)
    engine = {"ENGINE": "django.db.backends.postgresql", "NAME": options.pop("dbname")}
    return engine | {"OPTIONS": options, "ATOMIC_REQUESTS": True}


class Bank:
    def __init__(self, folder):
        self.gate = writgate.Gate.create(folder / "gate", "shop-api")
        self.key = writgate.Key.generate(folder / "agent.pem")
        self.boss = writgate.Key.generate(folder / "boss.pem")
        self.gate.key_add(self.key.public, "agent", "support-agent")
        self.gate.key_add(self.boss.public, "approver", "u-7", ["supervisor"])
        self.gate.policy_activate(POLICY)

    def sign(self, note, account=1, amount=5):
        claims = {"iss": "support-agent", "sub": USER.id, "aud": "shop-api", "policy": "shop"}
        args = {"account": account, "amount": amount, "note": note}
        intent = {"capability": "credit", "resource": f"accounts/{account}", "args": args}
        return self.key.sign_request(claims | intent | {"jti": note})

    def in_doubt(self):
        return list(self.gate.requests("in_doubt"))

    def has_counted(self, total):
        """Whether the limit has room for exactly what is left after `total`."""

        def fits(amount):
            request = self.gate.verify(self.sign(f"probe-{amount}", -1, amount), USER)
            return self.gate.decide(request, {}).execute

        return not fits(TOTAL - total + 1) and fits(TOTAL - total)
