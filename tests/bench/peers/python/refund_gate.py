"""The refund gate that a careful team would build from PyJWT, cedarpy and sqlite3."""

import re
import sqlite3
import time
from contextlib import contextmanager
from pathlib import Path

import cedarpy
import jwt
import orjson

POLICIES = cedarpy.PolicySet.from_str((Path(__file__).parents[1] / "refund.cedar").read_text())
NO_ENTITIES = cedarpy.Entities.from_json_str("[]")
ORDER_ID = re.compile(r"ord_[1-9][0-9]{0,11}")
MINUTE, HOUR, DAY, FOREVER = 60, 3600, 86400, 2**40

# Usage is summed by time bucket, so a limit costs the same however many requests are stored.
SCHEMA = """
PRAGMA journal_mode = WAL;
CREATE TABLE used_ids (agent TEXT, id TEXT, PRIMARY KEY (agent, id)) WITHOUT ROWID;
CREATE TABLE usage (key TEXT, since INT, total INT, PRIMARY KEY (key, since)) WITHOUT ROWID;
CREATE TABLE log (time INT, token TEXT, facts BLOB, answer TEXT, result TEXT, receipt TEXT);
"""
USED = "SELECT coalesce(sum(total), 0) FROM usage WHERE key = ? AND since > ?"
USE = "INSERT INTO usage VALUES (?, ?, ?) ON CONFLICT DO UPDATE SET total = total + excluded.total"


def cents(amount):
    return round(amount * 100)


def well_formed(claims, user):
    args = claims["args"]
    return (
        (claims["capability"], claims["policy"]) == ("propose_refund", "shop@1")
        and claims["sub"] == user["id"]
        and not {"support", "supervisor"}.isdisjoint(user["roles"])
        and args.keys() == {"amount", "currency", "order_id", "reason"}
        and ORDER_ID.fullmatch(args["order_id"])
        and claims["resource"] == f"orders/{args['order_id']}"
        and 0 < args["amount"] == cents(args["amount"]) / 100
        and args["currency"] == "EUR"
        and len(args["reason"]) <= 500
    )


def rules(claims, order):
    args = claims["args"]
    context = {
        "amount": cents(args["amount"]),
        "currency": args["currency"],
        "status": order["status"],
        "country": order["country"],
        "order_currency": order["currency"],
        "paid": cents(order["paid"]),
        "refunded": cents(order["refunded"]),
    }
    request = {
        "principal": {"type": "Agent", "id": claims["iss"]},
        "action": {"type": "Action", "id": claims["capability"]},
        "resource": {"type": "Order", "id": args["order_id"]},
        "context": orjson.dumps(context).decode(),
    }
    result = cedarpy.is_authorized(request, POLICIES, NO_ENTITIES)
    if not result.allowed or result.diagnostics.errors:
        return "deny"
    matched = result.diagnostics.id_annotations_by_reason.values()
    return "approval" if "large" in matched else "allow"


class Gate:
    """One for each process. Writers queue on `lock`, which beats SQLite's sleeping and retrying."""

    def __init__(self, path, lock, agent_key, receipt_key):
        self.lock, self.agent_key, self.receipt_key = lock, agent_key, receipt_key
        self.db = sqlite3.connect(path, isolation_level=None, check_same_thread=False)
        self.db.executescript(
            "PRAGMA synchronous = FULL; PRAGMA cache_size = -16384;PRAGMA wal_autocheckpoint = 4000"
        )

    @contextmanager
    def transaction(self):
        with self.lock, self.db:
            self.db.execute("BEGIN IMMEDIATE")
            yield

    def decide(self, token, user, facts):
        """Returns the answer and its row in the log. A used id raises IntegrityError."""
        claims = jwt.decode(
            token,
            self.agent_key,
            ["ES256"],
            {"require": ["exp", "iat", "jti"]},
            audience="shop-api",
            issuer="support-agent",
        )
        order = orjson.loads(facts)["order"]
        answer = rules(claims, order) if well_formed(claims, orjson.loads(user)) else "deny"
        now = int(time.time())
        with self.transaction():
            self.db.execute("INSERT INTO used_ids VALUES (?, ?)", (claims["iss"], claims["jti"]))
            if answer == "allow":
                answer = self.reserve(claims, order, now)
            entry = self.db.execute(
                "INSERT INTO log (time, token, facts, answer) VALUES (?, ?, ?, ?)",
                (now, token, facts, answer),
            )
        return answer, entry.lastrowid

    def reserve(self, claims, order, now):
        """The six limits of shop.yaml, with the agent's two raised as in `refund_policy`."""
        amount, agent = cents(claims["args"]["amount"]), claims["iss"]
        meters = [  # key, demand, window, bucket
            (claims["resource"], amount, FOREVER, FOREVER),
            (f"customer/{order['customer']}", amount, 30 * DAY, DAY),
            (f"spent/{agent}", amount, DAY, HOUR),
            (f"calls/{agent}", 1, HOUR, MINUTE),
        ]
        on_order, on_customer, spent, calls = (
            demand + self.db.execute(USED, (key, now - window - bucket)).fetchone()[0]
            for key, demand, window, bucket in meters
        )
        if on_order > min(cents(order["paid"]), 200_00) or spent > 5 * 10**11 or calls > 6 * 10**8:
            return "deny"
        if on_order > 49_99 or on_customer > 100_00:
            return "approval"
        self.db.executemany(
            USE, [(key, now - now % bucket, demand) for key, demand, _, bucket in meters]
        )
        return "allow"

    def complete(self, entry, result):
        """Stores the result with a signed receipt, which it returns."""
        claims = {"iss": "shop-api", "iat": int(time.time()), "entry": entry, "result": result}
        receipt = jwt.encode(claims, self.receipt_key, "ES256")
        with self.lock:  # one statement commits by itself
            self.db.execute(
                "UPDATE log SET result = ?, receipt = ? WHERE rowid = ?", (result, receipt, entry)
            )
        return receipt
