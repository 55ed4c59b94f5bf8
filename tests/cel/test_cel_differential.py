"""Random well-typed expressions give the same value here as in cel-cpp, CEL's C++ runtime."""

import json
import random
import re

from cel_expr_python import cel
from cel_expr_python.ext import ext_bindings, ext_lists, ext_math, ext_optional, ext_strings

from cel.evaluation import CASES, SEED, evaluate, request, untag

INTS = [0, 1, -1, 2, 3, 7, -12, 100, 2**31, 2**53 + 1, 2**63 - 1, -(2**63)]
TEXTS = ["", "a", "b", "ab", "a,b,,c", "Hello World", " pad\t", "é", "ñandú 😀", "42", "-7", "true"]
DOUBLES = [0.0, 0.1, 0.5, -2.5, 3.0, 1e15, 1e308, 5e-324]
TIMES = ["1969-12-31T23:59:59Z", "2024-02-29T23:30:00.25-05:00", "2027-03-28T00:59:59Z"]
SAMPLES = {
    "bool": lambda r: r.random() < 0.5,
    "int": lambda r: r.choice(INTS) if r.random() < 0.3 else r.randint(-2, 5),
    "uint": lambda r: r.choice([0, 1, 2, 9, 2**32, 2**64 - 1]),
    "double": lambda r: r.choice(DOUBLES),
    "string": lambda r: r.choice(TEXTS),
    "ints": lambda r: [SAMPLES["int"](r) for _ in range(r.randint(0, 4))],
    "strings": lambda r: r.choices(TEXTS, k=r.randint(0, 3)),
    "table": lambda r: {key: SAMPLES["int"](r) for key in r.sample(TEXTS[:5], r.randint(0, 4))},
}
TYPES = {
    "bool": ("bool", cel.Type.BOOL),
    "int": ("int", cel.Type.INT),
    "uint": ("uint", cel.Type.UINT),
    "double": ("double", cel.Type.DOUBLE),
    "string": ("string", cel.Type.STRING),
    "ints": (["list", "int"], cel.Type.List(cel.Type.INT)),
    "strings": (["list", "string"], cel.Type.List(cel.Type.STRING)),
    "table": (["map", "int"], cel.Type.Map(cel.Type.STRING, cel.Type.INT)),
}
WORDS = {
    "zone": ["'UTC'", "'Europe/Paris'", "'America/St_Johns'", "'Asia/Kathmandu'", "'-08:00'"],
    "pattern": ["'^a'", "'[a-c]+$'", "r'\\d'", "'(?i)hello|ñ'", "'^.$'"],
    "part": [
        "FullYear",
        "Month",
        "DayOfYear",
        "DayOfMonth",
        "Date",
        "DayOfWeek",
        "Hours",
        "Minutes",
        "Seconds",
    ],
    "compare": ["==", "!=", "<", "<=", ">", ">="],
    "arithmetic": ["+", "-", "*", "/", "%"],
    "quantifier": ["all", "exists", "exists_one"],
    "small": ["0", "1", "2", "3"],
}
ORDERED = ["bool", "int", "uint", "double", "string", "bytes", "timestamp", "duration"]
# <type> is any expression of a type. <type:name> may also use the macro variable `name`.
FORMS = {
    "bool": [
        *(f"(<{kind}> <compare> <{kind}>)" for kind in ORDERED),
        *(f"(<{kind}> == <{kind}>)" for kind in ["ints", "strings", "table"]),
        *["(<bool> && <bool> || <bool>)", "(<bool> || <bool> && <bool>)", "(!<bool>)"] * 2,
        *["(<int> in <ints>)", "(<string> in <strings>)", "(<string> in <table>)"],
        *[f"<string>.{name}(<string>)" for name in ["contains", "startsWith", "endsWith"]],
        *["<string>.matches(<pattern>)", "has(<table>.a)", "(type(<int>) == type(<uint>))"],
        *["<ints>.<quantifier>(n, <bool:n>)", "<strings>.<quantifier>(s, <bool:s>)"] * 2,
        *["<table>.all(s, <bool:s>)", "<table>.exists(s, <bool:s>)"],
        *["<table>.?a.hasValue()", "(<table>[?<string>] == optional.ofNonZeroValue(<int>))"],
        *["cel.bind(n, <int>, <bool:n>)", "cel.bind(s, <string>, <bool:s>)"],
    ],
    "int": [
        *["(<int> <arithmetic> <int>)", "(<int> <arithmetic> <int> <arithmetic> <int>)"] * 2,
        *(f"size(<{kind}>)" for kind in ["string", "bytes", "ints", "table"]),
        *(f"int(<{kind}>)" for kind in ["uint", "double", "string", "timestamp"]),
        *["(-(<int>))", "<ints>[<int>]", "<table>[<string>]", "math.abs(<int>)"],
        *["<table>.?a.or(<table>.?b).orValue(<int>)", "<ints>[?<small>].value()"],
        "<table>[?<string>].optMap(n, <int:n>).orValue(<int>)",
        *["math.least(<int>, <int>)", "math.greatest(<int>, <int>, <int>)"],
        *["<timestamp>.get<part>(<zone>)", "<timestamp>.get<part>()", "<duration>.getMinutes()"],
        *["<string>.indexOf(<string>)", "<string>.lastIndexOf(<string>)"],
    ],
    "uint": ["(<uint> <arithmetic> <uint>)", "uint(<int>)", "uint(<double>)"],
    "double": [
        *(f"(<double> {operator} <double>)" for operator in "+-*/"),
        *["(-(<double>))", "double(<int>)", "double(<uint>)"],
    ],
    "string": [
        *(f"string(<{kind}>)" for kind in ["int", "uint", "bool", "bytes"]),
        *(f"<string>.{name}()" for name in ["lowerAscii", "upperAscii", "trim"]),
        *["(<string> + <string>)", "<strings>[<int>]", "<strings>.join(<string>)"],
        # cel-cpp refuses an end at the string's size, which cel-go allows.
        *["<string>.substring(<small>)", "(<string> + 'tail').substring(<small>, <small>)"],
        *["<string>.charAt(<small>)", "<string>.replace(<string>, <string>)"],
    ],
    "bytes": ["bytes(<string>)", "(<bytes> + <bytes>)"],
    "timestamp": ["(<timestamp> + <duration>)", "(<timestamp> - <duration>)"],
    "duration": ["(<timestamp> - <timestamp>)", "(<duration> + <duration>)"],
    "ints": [
        *["[<int>, <int>]", "(<ints> + <ints>)", "<ints>.filter(n, <bool:n>)"],
        *["<strings>.map(s, <int:s>)", "<ints>.map(n, <bool:n>, <int:n>)"],
        *["<ints>.sort()", "<ints>.distinct()", "<ints>.reverse()", "lists.range(<small>)"],
        *["<ints>.slice(<small>, <small>)", "[<int>, ?<table>.?a]"],
    ],
    # "".split("") is [] here and in Go, and [""] in cel-cpp.
    "strings": ["[<string>]", "(<string> + 'a').split(<string>)", "<string>.split(',', <small>)"],
    "table": ["{'b': <int>, 'a': <int>}", "{<string>: <int>}"],
}


def leaf(r, kind, local):
    names = [name for name in local if {"n": "int", "s": "string"}[name] == kind]
    if names and r.random() < 0.7:
        return r.choice(names)
    if kind == "bytes":
        return r.choice(["b''", "b'a'", "b'\\xff\\000'", "b'é'"])
    if kind == "timestamp":
        return f"timestamp('{r.choice(TIMES)}')"
    if kind == "duration":
        return f"duration('{r.choice(['0s', '1.5h', '-90m', '1ns', '8760h1s'])}')"
    value = SAMPLES[kind](r)
    if r.random() < 0.5 or value in ([], {}):
        return f"v_{kind}"
    return f"({json.dumps(value, ensure_ascii=False)}{'u' if kind == 'uint' else ''})"


def generate(r, kind, depth, local=""):
    if kind in WORDS:
        return r.choice(WORDS[kind])
    if depth == 0 or r.random() < 0.1:
        return leaf(r, kind, local)
    form = r.choice([*FORMS[kind], f"(<bool> ? <{kind}> : <{kind}>)"])
    return re.sub(
        r"<(\w+):?(\w?)>", lambda hole: generate(r, hole[1], depth - 1, local + hole[2]), form
    )


def bare(typed):
    kind, content = typed
    if kind == "list":
        return [bare(item) for item in content]
    if kind == "map":
        return {bare(key): bare(item) for key, item in content.items()}
    return content


def reference(environment, source, values):
    result = environment.compile(source).eval(data=values)
    if result.type() == cel.Type.ERROR:
        return "error"
    value = result.plain_value()
    return [repr(value) if isinstance(value, float) else value]


def test_random_expressions_agree_with_cel_cpp():
    r = random.Random(SEED)
    environment = cel.NewEnv(
        variables={f"v_{kind}": theirs for kind, (_, theirs) in TYPES.items()},
        extensions=[
            ext_strings.ExtStrings(),
            ext_math.ExtMath(),
            ext_bindings.ExtBindings(),
            ext_lists.ExtLists(),
            ext_optional.ExtOptional(),
        ],
    )
    requests = []
    for _ in range(CASES):
        kind = r.choice([*SAMPLES, "bool", "bool", "int", "string"])
        variables = {
            f"v_{name}": {"type": ours, "value": SAMPLES[name](r)}
            for name, (ours, _) in TYPES.items()
        }
        requests.append(request(generate(r, kind, r.randint(1, 4)), variables))

    answers = evaluate(requests)
    differences = []
    for asked, answer in zip(requests, answers, strict=True):
        values = {name: variable["value"] for name, variable in asked["variables"].items()}
        theirs = reference(environment, asked["source"], values)
        ours = [bare(untag(answer["value"]))] if "value" in answer else next(iter(answer))
        if ours != theirs:
            used = {name: value for name, value in values.items() if name in asked["source"]}
            differences.append((asked["source"], ours, theirs, used))
    differences.sort(key=lambda found: len(found[0]))
    assert not differences, "\n".join(map(str, differences[:25]))

    # The normalised text means the same, and is its own normal form.
    valued = [pair for pair in zip(requests, answers, strict=True) if "value" in pair[1]]
    assert len(valued) > CASES / 2
    again = evaluate([{**asked, "source": answer["normalized"]} for asked, answer in valued])
    assert again == [answer for _, answer in valued]
