"""CEL's own conformance cases. `pytest -s` lists the skipped ones by cause."""

import os
import re
from collections import defaultdict
from pathlib import Path

import pytest

from cel import textproto
from cel.evaluation import evaluate, request, untag

MESSAGES = "needs protobuf messages"
DYN = "calls dyn()"
MIXED = "needs dyn: a list or map literal mixes types"
UNCHECKED = "needs dyn: it is ill typed, and the case turns the checker off"
# For each folder of WRITGATE_VECTORS: how many cases pass, and how many are skipped by cause.
COUNTS = {
    "cel-spec": (860, {MESSAGES: 98, DYN: 177, MIXED: 31, UNCHECKED: 26}),
    "cel-spec-extensions": (97, {MESSAGES: 11, DYN: 5, MIXED: 11}),
}
PRIMITIVES = {b"INT64": "int", b"UINT64": "uint"}


def only(message):
    [(name, [value])] = message.items()
    return name, value


def expected(value):
    name, content = only(value)
    kind = name.removesuffix("_value").removesuffix("64")
    if kind == "list":
        return kind, [expected(item) for item in content.get("values", [])]
    if kind == "map":
        entries = content.get("entries", [])
        return kind, {expected(entry["key"][0]): expected(entry["value"][0]) for entry in entries}
    readers = {
        "null": lambda _: None,
        "bool": lambda text: text == b"true",
        "int": int,
        "uint": int,
        "double": lambda text: repr(float(text)),
        "bytes": bytes,
    }
    return kind, readers.get(kind, bytes.decode)(content)


def as_input(value):
    name, content = only(value)
    if name == "object_value":
        _, duration = only(content)
        return f"PT{int(duration['seconds'][0])}.{int(duration['nanos'][0]):09}S"
    return plain(expected(value))


def plain(typed):
    kind, content = typed
    if kind == "list":
        return [plain(item) for item in content]
    if kind == "map":
        return {plain(key): plain(item) for key, item in content.items()}
    return {"double": float, "bytes": bytes.decode}.get(kind, lambda same: same)(content)


def declared(written):
    name, content = only(written)
    if name == "list_type":
        return ["list", declared(content["elem_type"][0])]
    if name == "map_type":
        return ["map", declared(content["value_type"][0])]
    if name == "primitive":
        return PRIMITIVES.get(content, content.decode().lower())
    return "null" if name == "null" else {b"google.protobuf.Duration": "duration"}[content]


def as_request(case):
    variables = {
        entry["name"][0].decode(): {"type": declared(entry["ident"][0]["type"][0])}
        for entry in case.get("type_env", [])
    }
    for binding in case.get("bindings", []):
        value = binding["value"][0]["value"][0]
        name = binding["key"][0].decode()
        variables.setdefault(name, {"type": None})["value"] = as_input(value)
        variables[name]["type"] = variables[name]["type"] or expected(value)[0]
    container = case.get("container", [b""])[0].decode()
    return request(case["expr"][0].decode(), variables, container, stored=False)


def cause_to_leave_out(case):
    if re.search(r"TestAllTypes|google\.protobuf\.(?!Duration|Timestamp)", repr(case)):
        return MESSAGES
    return DYN if b"dyn(" in case["expr"][0] else None


def cause_of_refusal(case, message):
    if re.match("this (list|map) mixes", message):
        return MIXED
    ill_typed = re.search("unknown (name|function)|does not apply|expected a bool|mixes", message)
    return UNCHECKED if ill_typed and case.get("disable_check") == [b"true"] else None


@pytest.mark.parametrize("suite", COUNTS)
def test_every_statically_typed_case_passes(suite):
    if "WRITGATE_VECTORS" not in os.environ:
        pytest.skip("WRITGATE_VECTORS is not set")
    folder = Path(os.environ["WRITGATE_VECTORS"], suite)
    if not folder.is_dir():
        pytest.skip(f"WRITGATE_VECTORS has no folder {suite}")
    skipped = defaultdict(list)
    cases = []
    for path in sorted(folder.glob("*.textproto")):
        for section in textproto.parse(path.read_bytes())["section"]:
            for case in section.get("test", []):
                name = f"{path.stem}/{section['name'][0].decode()}/{case['name'][0].decode()}"
                if cause := cause_to_leave_out(case):
                    skipped[cause].append(name)
                else:
                    cases.append((name, case))

    passed, refused, failures = 0, 0, []
    answers = evaluate([as_request(case) for _, case in cases])
    for (name, case), answer in zip(cases, answers, strict=True):
        if "eval_error" in case:
            right = "value" not in answer
            refused += "refused" in answer
        else:
            wanted = expected(case["value"][0]) if "value" in case else ("bool", True)
            right = "value" in answer and untag(answer["value"]) == wanted
        if right:
            passed += 1
        elif "refused" in answer and (cause := cause_of_refusal(case, answer["refused"])):
            skipped[cause].append(name)
        else:
            failures.append((name, case["expr"][0], answer))

    print(f"\n{passed} passed, of which {refused} expect an error and get it at compile time")
    for cause, names in skipped.items():
        print(f"{len(names)} skipped, {cause}:", *names, sep="\n  ")
    assert not failures, "\n".join(map(str, failures))
    assert (passed, {cause: len(names) for cause, names in skipped.items()}) == COUNTS[suite]
