"""An argument reaches an upstream as one value, or not at all."""

import json
from urllib.parse import parse_qsl, unquote, urlsplit

from hypothesis import HealthCheck, example, given, settings
from hypothesis import strategies as st

from serve.rig import text_of

PIECES = [*"/\\.?#&=;+ %{}[]\"'\0\té😀a", "..", "%2F", "%2e", "\r\n", "\r\nX: y", "{other}"]
AWKWARD = st.lists(st.sampled_from(PIECES), max_size=5).map("".join)


def test_any_text_stays_one_value(rig):
    rig.route(http="POST /a/{p}/b?fixed=1&q={q}", headers={"X-Note": "{h}"}, query=["r"])
    rig.route("other_thing", http="POST /a", body="form")
    served = rig.serve()
    sent = set()

    @settings(
        max_examples=60,
        deadline=None,
        derandomize=True,
        database=None,
        suppress_health_check=list(HealthCheck),
    )
    @given(AWKWARD)
    @example("..")
    @example("a b?c#d%2F")
    def check(text):
        for name in "pqrhb":
            args = dict.fromkeys("pqrhb", "x") | {name: text}
            rig.shop.calls.clear()
            result = served.call("anything", args)
            if result["isError"]:
                assert name in "ph"
                assert ("refused" in text_of(result), rig.shop.calls) == (True, [])
                continue
            sent.add(name)
            (call,) = rig.shop.calls
            url = urlsplit(call.target)
            assert unquote(url.path).split("/") == ["", "a", args["p"], "b"]
            assert args["p"] not in ("", ".", "..")
            pairs = [("fixed", "1"), ("q", args["q"]), ("r", args["r"])]
            assert parse_qsl(url.query, keep_blank_values=True) == pairs
            assert (call.headers.get_all("X-Note"), call.headers["X"]) == ([args["h"]], None)
            assert json.loads(call.body) == {"b": args["b"]}
        served.call("other_thing", {"a": text, "m": {"k": [text]}})
        form = parse_qsl(rig.shop.calls[-1].body.decode(), keep_blank_values=True)
        assert form == [("a", text), ("m[k][0]", text)]

    check()
    assert sent == set("pqrhb")


def test_no_argument_overrides_the_route_or_another(rig):
    rig.route(http="DELETE /a?role=viewer")
    rig.route("other_thing", http="POST /a?role=viewer", body="form", args={"by": "{user.id}"})
    served = rig.serve()
    for tool, args in [
        ("anything", {"role": "admin"}),
        ("anything", {"role[0]": "admin"}),
        ("other_thing", {"role": "admin"}),
        ("other_thing", {"by": "u-2"}),
        ("other_thing", {"m": {"a][b": 1}}),
        ("other_thing", {"m": {"a": 1}, "m[a]": 2}),
    ]:
        assert "refused" in text_of(served.call(tool, args)), args
    assert rig.shop.calls == []
    served.call("anything", {"ids": [1, 2], "no": None, "yes": True})
    served.call("other_thing", {})
    assert rig.shop.calls[0].target == "/a?role=viewer&ids=1&ids=2&yes=true"
    assert rig.shop.calls[1].body == b"by=u-1"


def test_a_route_can_allow_encoded_slashes_but_no_dot_segment(rig):
    rig.route(http="PUT /projects/{name}", encoded_slashes=True, body_from="items")
    served = rig.serve()
    for name in ("a/../b", "/a", "a/", "a\\..", {}, None):
        assert served.call("anything", {"name": name, "items": []})["isError"]
    served.call("anything", {"name": "group/app", "items": [1], "dry": 1})
    assert [call[1::2] for call in rig.shop.calls] == [("/projects/group%2Fapp?dry=1", b"[1]")]
