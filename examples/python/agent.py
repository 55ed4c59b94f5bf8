from decimal import Decimal

from writgate import Agent

url = "http://127.0.0.1:8000/agent"
agent = Agent(url, name="support-agent", key="agent.pem", audience="shop-api")
args = {"order_id": "ord_1001", "amount": Decimal("42.10"), "currency": "EUR", "reason": "damaged"}
reply = agent.acting_for("u-1842", token="demo-token").call("propose_refund", args)
print(reply.outcome, reply.result)
