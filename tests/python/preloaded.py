"""A host for gunicorn. It opens and uses its gate before the workers are forked."""

import asyncio
import os
import time

from fastapi import FastAPI

import writgate
from writgate.fastapi import Guarded

app = FastAPI()
gate = writgate.Gate("gate")
guarded = Guarded(app, gate, user=lambda: {"id": "u-1842", "roles": ["support"]})
asyncio.run(gate.asubmit("not an envelope", None))


@app.get("/process")
async def process():
    time.sleep(0.02)  # noqa: ASYNC251, so that another worker takes the next connection
    return os.getpid()


def stale_facts(order_id):
    order = {"customer": order_id, "status": "paid", "country": "FR", "currency": "EUR"}
    return {"order": order | {"paid": 149, "refunded": 0}}


@guarded.guard("propose_refund", facts=stale_facts)
def refund(request: writgate.Request):
    with open("payments", "a") as payments:
        print(request.request, file=payments)
    return os.getpid()
