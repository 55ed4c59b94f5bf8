"""An ordinary FastAPI shop, which knows nothing of Writgate."""

from dataclasses import dataclass
from decimal import Decimal
from typing import Annotated

from fastapi import Depends, FastAPI, HTTPException
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer
from pydantic import BaseModel


@dataclass
class Employee:
    id: str
    roles: list[str]
    through_agent: bool


@dataclass
class Order:
    customer: str
    status: str
    country: str
    currency: str
    paid: Decimal
    refunded: Decimal = Decimal(0)


class Refund(BaseModel):
    amount: Decimal
    currency: str
    reason: str


app = FastAPI()
# These stand in for the shop's own authentication and database.
SESSIONS = {"demo-token": Employee("u-1842", ["support"], through_agent=True)}
ORDERS = {"ord_1001": Order("c-77", "paid", "FR", "EUR", Decimal(149))}


def current_user(token: Annotated[HTTPAuthorizationCredentials, Depends(HTTPBearer())]) -> Employee:
    if token.credentials not in SESSIONS:
        raise HTTPException(401, "Sign in first.")
    return SESSIONS[token.credentials]


def find_order(order_id: str) -> Order:
    if order_id not in ORDERS:
        raise HTTPException(404, "There is no such order.")
    return ORDERS[order_id]


def in_person(user: Annotated[Employee, Depends(current_user)]) -> None:
    if user.through_agent:
        raise HTTPException(403, "A token that an agent holds cannot be used here.")


@app.post("/orders/{order_id}/refunds", dependencies=[Depends(in_person)])
def refund(
    order_id: str, body: Refund, user: Annotated[Employee, Depends(current_user)]
) -> dict[str, Decimal | str]:
    order = find_order(order_id)
    order.refunded += body.amount
    return {"refunded": order.refunded, "by": user.id}
