"""Between a catalog's tool and a model."""

from decimal import Decimal

from writgate import tools
from writgate.agent import _resource
from writgate.model import Effect, Tool

SCHEMA = {
    "type": "object",
    "properties": {"amount": {"type": "number"}, "memo": {"type": "string"}},
    "required": ["amount"],
}
PAY = Tool("billing.pay", "", Effect.WRITE, SCHEMA, "accounts/{user.id}/{items[].sku}", False)


def test_what_a_model_sends_is_converted_by_the_schema():
    assert tools.arguments(PAY, {"amount": "4.50", "memo": None}) == {"amount": Decimal("4.5")}
    assert tools.arguments(PAY, {"amount": "1,000"}) == {"amount": "1,000"}


def test_strict_parameters_require_every_member():
    assert sorted(tools.parameters(PAY, strict=True)["required"]) == ["amount", "memo"]


def test_a_claim_names_the_user_and_stars_a_list():
    assert _resource(PAY, {"items": [{"sku": "s1"}]}, "ann") == "accounts/ann/*"
