"""Makes the export beside this file with the released 0.1.0.

Usage: WRITGATE_BUILD=ITS_BUILD PYTHONPATH=tests python make.py EMPTY_FOLDER > export.jsonl
"""

import json
import sys
import time
import uuid
from pathlib import Path

from support.shop import POLICY, USER, Shop, writgate

RENEW = """
  renew:
    description: Renew a subscription.
    effect: write
    mode: auto
    reversible: true
    agents: [support-agent]
    roles: [support]
    resource: plans/{plan}
    repeat_window: 0s
    args:
      properties:
        plan: {type: string, format: uuid, pattern: "^[0-9a-fA-F-]{36}$"}
        day: {type: string, format: date}
        seats: {type: integer, default: 1}
      required: [plan]
    rules:
      - {id: past, deny: 'has(args.day) && timestamp(args.day) < timestamp("2020-01-01T00:00:00Z")'}
      - {id: many, deny: 'has(args.seats)'}
      - {id: any, allow: true}
    limits:
      - {id: renewals, per: [resource], max: 2, window: forever}
"""


def policy(folder, version, edit=("", "")):
    text = POLICY.read_text().replace("version: 1", f"version: {version}").replace(*edit)
    file = Path(folder) / f"{version}.yaml"
    file.write_text(text.replace("    public:", "    lease: 2s\n    public:") + RENEW)
    return file


def renew(shop, **args):
    envelope = writgate(
        *("sign", "--key", shop.agent_key, "--agent", "support-agent", "--user", USER["id"]),
        *("--audience", "shop-api", "--policy", "shop", "--capability", "renew"),
        *("--resource", f"plans/{args['plan']}", "--args", json.dumps(args)),
    ).stdout
    outcome = shop.json("submit", "--user", json.dumps(USER), stdin=envelope, status=None)
    if outcome["outcome"] == "execute":
        shop.complete(outcome["request"])


def fill(folder):
    shop = Shop(folder, policy(folder, 1))
    boss = shop.new_key("boss", "--approver", "boss", "--roles", "supervisor")
    shop.complete(shop.submit(shop.sign(order="ord_1"), customer="gone")["request"])
    shop.run("log", "erase", "--subject", "gone")
    shop.submit("junk")
    shop.submit(shop.sign(201, order="ord_2"), paid=300)
    plan = str(uuid.uuid4())
    for spelling in (plan, plan.upper(), plan.upper(), plan.upper()):
        renew(shop, plan=spelling)
    renew(shop, plan=str(uuid.uuid4()), day="2030-01-01")

    resolved = shop.submit(shop.sign(order="ord_3"))["request"]
    time.sleep(2)
    shop.run("resolve", resolved, "--failed", "--note", "Not in the books.")
    shop.complete(resolved)

    asked_twice = shop.submit(shop.sign(60, order="ord_4"))["request"]
    shop.run("approve", asked_twice, "--key", boss)
    executor = shop.new_key("pay", "--executor", "pay", alg="Ed25519")
    edit = ("    public:", "    executor: pay\n    public:")
    shop.run("policy", "activate", policy(folder, 2, edit))
    shop.resume(asked_twice)
    shop.run("approve", asked_twice, "--key", boss)
    shop.resume(asked_twice)
    shop.resume(asked_twice, "--key", executor)
    shop.complete(asked_twice, "--key", executor)

    declined = shop.submit(shop.sign(61, order="ord_5"))["request"]
    shop.run("approve", declined, "--key", boss)
    shop.resume(declined)
    shop.run("decline", declined, "--key", boss)
    shop.submit(shop.sign(5, order="ord_6"))
    shop.run("approve", shop.submit(shop.sign(62, order="ord_7"))["request"], "--key", boss)
    shop.submit(shop.sign(63, order="ord_8"))
    return shop


if __name__ == "__main__":
    sys.stdout.write(fill(sys.argv[1]).run("log", "export", "--evidence").stdout)
