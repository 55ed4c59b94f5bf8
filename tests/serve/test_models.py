"""What a model is shown, and what becomes of what it sends."""

import json
import re

from serve.rig import request_of, text_of


def test_what_a_model_sends_is_converted_before_it_is_signed(rig):
    def change(capabilities):
        properties = {"id": {"type": "integer"}, "$note": {"type": "string"}}
        properties["to"] = {"properties": {"zip": {"type": "integer"}}}
        capabilities["anything"]["args"] = {"properties": properties, "required": ["id"]}
        capabilities["anything"]["resource"] = "users/{user.id}/parcels/{id}"

    rig.change_policy(change)
    rig.route(http="POST /")
    served = rig.serve()
    first = served.call("refund", {"order_id": "ord_1", "amount": "4.50", "reason": None})
    assert request_of(served.refund(4.5)) == request_of(first)
    parcel = served.call("anything", {"id": "7", "_note": "x", "to": '{"zip": "75"}'})
    assert [json.loads(call.body) for call in rig.shop.writes] == [
        {"amount": 4.5},
        {"id": 7, "$note": "x", "to": {"zip": 75}},
    ]
    assert rig.json("log", "explain", request_of(parcel))["resource"] == "users/u-1/parcels/7"
    for amount in ("1,000", "$4", ""):
        assert "args.amount must be a number" in text_of(served.refund(amount))
    assert len(rig.shop.writes) == 2


def test_a_resource_is_claimed_as_the_gate_names_it(rig):
    def change(capabilities):
        text = {"type": "string", "pattern": "^[a-z0-9_]{1,40}$"}
        item = {"properties": {"sku": text}, "required": ["sku"]}
        items = {"type": "array", "items": item, "minItems": 1, "maxItems": 5}
        for name, resource, arg, schema in (
            ("anything", "skus/{items[].sku}", "items", items),
            ("other_thing", "notes/{title}", "title", text),
        ):
            args = {"properties": {arg: schema}, "required": [arg]}
            capabilities[name] |= {"resource": resource, "args": args}

    rig.change_policy(change)
    for name in ("anything", "other_thing"):
        rig.route(name, http="POST /")
    served = rig.serve()
    listed = served.call("anything", {"items": [{"sku": "a"}, {"sku": "b"}]})
    assert rig.json("log", "explain", request_of(listed))["resource"] == "skus/*"
    for args in ({}, {"title": "x" * 3000}, {"title": "a\nb"}, {"title": "{user.id}"}):
        assert "invalid_args" in text_of(served.call("other_thing", args))
    assert len(rig.shop.writes) == 1


def test_tools_are_listed_as_providers_take_them(rig):
    names = ["billing.pay", "billing:pay", "2fa"]
    forms = [{"properties": {by: {"type": "string"}}, "required": [by]} for by in ("iban", "card")]

    def change(capabilities):
        for name in names:
            capabilities[name] = capabilities["anything"] | {"args": {"oneOf": forms}}
            capabilities[name]["description"] = name

    rig.change_policy(change)
    rig.settings["routes"] = {}
    for number, name in enumerate(names):
        rig.route(name, http=f"POST /{number}")
    served = rig.serve()
    tools = {
        tool["description"]: tool for tool in served.rpc("tools/list").json()["result"]["tools"]
    }
    for number, name in enumerate(names):
        shown, schema = tools[name]["name"], tools[name]["inputSchema"]
        assert re.fullmatch(r"[a-zA-Z][\w-]{0,63}", shown)
        assert (schema["type"], sorted(schema["properties"])) == ("object", ["card", "iban"])
        assert not schema.keys() & {"oneOf", "anyOf", "allOf"}
        assert served.call(shown, {"iban": "x", "card": None})["isError"] is False
        assert (rig.shop.writes[-1].target, rig.shop.writes[-1].body) == (
            f"/{number}",
            b'{"iban":"x"}',
        )
        assert "invalid_args" in text_of(served.call(shown, {"iban": "x", "card": "y"}))
