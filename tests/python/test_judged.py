"""An argument that the policy read reaches the function as it was read, or nothing runs."""

from dataclasses import dataclass, replace
from datetime import UTC, date, datetime
from decimal import Decimal
from enum import Enum
from typing import Annotated
from uuid import UUID

import msgspec
import pydantic
import pytest
from fastapi import Body, FastAPI
from pydantic import AfterValidator, BaseModel, Field, StringConstraints

import writgate
from python.rig import USER
from writgate._binding import Binding
from writgate.fastapi import Guarded

TEXT = {"type": "string", "maxLength": 40}
NOT_LIVE = '!has(args.site) || args.site != "live"'
Lower = Annotated[str, AfterValidator(str.lower)]


class Lowered(BaseModel):
    site: Lower


class Stripped(BaseModel, str_strip_whitespace=True):
    site: str


class Aliased(BaseModel):
    place: Lower = Field(alias="site")


class Rewritten(BaseModel):
    site: str

    @pydantic.model_validator(mode="after")
    def lower(self):
        self.site = self.site.lower()
        return self


@dataclass
class Plain:
    site: str

    def __post_init__(self):
        self.site = self.site.lower()


class Packed(msgspec.Struct):
    site: str

    def __post_init__(self):
        self.site = self.site.lower()


@pytest.mark.parametrize("shape", [Lowered, Stripped, Aliased, Rewritten, Plain, Packed])
def test_a_model_cannot_change_what_a_rule_read(rig, shape, caplog):
    rig.offer(args={"site": TEXT}, reads=NOT_LIVE)

    @rig.gate.guard("set")
    def write(id: int, body: shape):
        rig.paid.append(body)

    refused = rig.set(site=" live" if shape is Stripped else "LIVE")
    assert refused.codes == ["refused"] and "would change site" in refused.reasons[0].message
    assert rig.paid == [] and "write was not called" in caplog.text
    assert rig.set(site="test").done


def test_nor_can_validate_call(rig):
    rig.offer(args={"site": TEXT}, reads=NOT_LIVE)

    @rig.gate.guard("set")
    @pydantic.validate_call
    def write(id: int, site: Lower):
        return site

    assert (rig.set(site="LIVE").codes, rig.set(site="test").result) == (["refused"], "test")


def test_nor_can_a_validator_deep_in_a_list(rig):
    line = {"type": "object", "properties": {"site": TEXT}, "required": ["site"]}
    rig.offer(
        args={"lines": {"type": "array", "items": line, "maxItems": 9}},
        reads='!has(args.lines) || args.lines.all(line, line.site != "live")',
    )

    @rig.gate.guard("set")
    def write(id: int, lines: list[Lowered]):
        return len(lines)

    refused = rig.set(lines=[{"site": "test"}, {"site": "LIVE"}])
    assert "would change lines.site" in refused.reasons[0].message
    assert rig.set(lines=[{"site": "test"}]).result == 1


def test_nor_can_a_fastapi_parameter(rig, signed_in):
    rig.offer(args={"site": TEXT}, reads=NOT_LIVE)
    app = FastAPI()

    @Guarded(app, rig.gate, user=signed_in).guard("set")
    def write(id: int, site: Annotated[str, StringConstraints(to_lower=True), Body()] = "live"):
        return site

    agent = rig.agent(rig.serve(app) + "/agent")
    assert agent.call("set", {"id": 1, "site": "LIVE"}).codes == ["refused"]
    assert agent.call("set", {"id": 1}).codes == ["refused"]
    assert agent.call("set", {"id": 1, "site": "test"}).result == "test"


class Defaulted(BaseModel):
    site: str = Field(default_factory=lambda: "live")


def by_parameter(id: int, site: str = "live"):
    return site


def by_model(id: int, body: Defaulted):
    return body.site


@pytest.mark.parametrize("function", [by_parameter, by_model])
def test_a_default_of_pythons_cannot_skip_a_rule(rig, function):
    rig.offer(args={"site": TEXT}, reads=NOT_LIVE)
    rig.gate.guard("set")(function)
    assert "a value of its own for site" in rig.set().reasons[0].message
    assert rig.set(site="test").result == "test"


def test_none_and_a_default_that_is_no_argument_are_fine(rig):
    rig.offer(args={"site": TEXT}, reads=NOT_LIVE)

    @rig.gate.guard("set")
    def write(id: int, site: str | None = None, retries: int = 3):
        return [site, retries]

    assert rig.set().result == [None, 3]


class Site(Enum):
    TEST = "test"


@pytest.mark.parametrize(
    ("shape", "sent", "got"),
    [
        (Site, "test", Site.TEST),
        (date, "2027-02-07", date(2027, 2, 7)),
        (datetime, "2027-02-07T01:00:00+01:00", datetime(2027, 2, 7, tzinfo=UTC)),
        (UUID, str(UUID(int=10)), UUID(int=10)),
        (Decimal, "4.50", Decimal("4.5")),
    ],
)
def test_a_conversion_that_keeps_the_value_runs(rig, shape, sent, got):
    rig.offer(args={"site": TEXT}, reads=NOT_LIVE)

    @rig.gate.guard("set")
    def write(id: int, site: shape):
        rig.paid.append(site)

    assert rig.set(site=sent).done and rig.paid == [got]


@pytest.mark.parametrize(
    ("shape", "sent"),
    [
        (float, 2**53 + 1),
        (Annotated[Decimal, AfterValidator(round)], Decimal("49.6")),
        (Annotated[int, AfterValidator(abs)], -9000),
        (bool, "no"),
        (int, " 1_000"),
        (set[int], [1, 1]),
        (datetime, "2027-02-07T00:00:00.0000009Z"),
        (Annotated[str | None, AfterValidator(lambda site: site or "live")], None),
    ],
)
def test_a_conversion_that_changes_the_value_is_refused(shape, sent):
    def write(body: pydantic.create_model("Form", site=shape)): ...

    with pytest.raises(writgate.Refuse, match="would change site"):
        check(write, {"site": sent}, None)


def check(function, args, judged):
    request = writgate.Request("r", "a", "set", writgate.Effect.WRITE, "x", args, "shop@1", USER)
    request, binding = replace(request, judged=judged), Binding(function, takes_all=True)
    line = {"properties": {"site": TEXT, "note": TEXT}}
    schema = {"properties": {**line["properties"], "lines": {"items": line}}}
    binding.check(request, binding.bind(request), lambda _: schema)


class Line(BaseModel):
    site: Lower = "live"
    note: Lower = "none"


def test_only_what_the_gate_names_as_judged_must_stay():
    def write(lines: list[Line], note: str = "none"): ...

    site = [["lines", "site"]]
    check(write, {"lines": [{"site": "test", "note": "Hi"}, {"site": "test"}]}, site)
    check(write, {"lines": [{"site": "LIVE"}]}, [])
    for line, judged in [
        ({"site": "LIVE"}, site),
        ({"note": "hi"}, site),
        ({"site": "test", "note": "Hi"}, [["lines"], *site]),
        ({"site": "test", "note": "hi"}, [["note"]]),
        ({"site": "test", "note": "hi"}, None),
    ]:
        with pytest.raises(writgate.Refuse):
            check(write, {"lines": [line]}, judged)
