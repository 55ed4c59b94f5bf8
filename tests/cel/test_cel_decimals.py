"""Decimals in expressions agree with Python's `decimal`."""

import decimal
import operator
import random
from decimal import Decimal

from cel.evaluation import CASES, SEED, evaluate, request, untag

MAX_DIGITS = 38


def quotient(a, b):
    return (a / b).quantize(Decimal("1e-18"), decimal.ROUND_HALF_EVEN)


def whole(rounding):
    return lambda a, _: a.to_integral_value(rounding)


OPERATIONS = {
    "{a} + {b}": operator.add,
    "{a} - {b}": operator.sub,
    "{a} * {b}": operator.mul,
    "{a} / {b}": quotient,
    "{a} % {b}": operator.mod,
    "{a} < {b}": operator.lt,
    "{a} >= {b}": operator.ge,
    "{a} == {b}": operator.eq,
    "{a} in [{b}]": operator.eq,
    "[{a}, {b}].sum()": operator.add,
    "math.least({a}, {b})": min,
    "math.abs({a})": lambda a, _: abs(a),
    "math.floor({a})": whole(decimal.ROUND_FLOOR),
    "math.ceil({a})": whole(decimal.ROUND_CEILING),
    "math.round({a})": whole(decimal.ROUND_HALF_UP),
    "decimal(string({a}))": lambda a, _: a,
}


def number(r):
    size = r.choice([1, 1, 2, 4, 9, 18, 19, 20, 37, 38])
    digits = r.choice(
        [r.randrange(10**size), r.randrange(10**size), 10**size - 1, 5**size, 2 ** (3 * size), 5]
    )
    exponent = r.choice([0, -1, -2, -2, -18, -19, r.randint(-45, 45)])
    return Decimal(f"{r.choice('+-')}{digits}e{exponent}")


def significant_digits(value):
    return len(value.normalize().as_tuple().digits)


def test_arithmetic_is_exact_or_an_error():
    r = random.Random(SEED)
    cases = []
    for _ in range(CASES * 3):
        a = number(r)
        cases.append((r.choice(list(OPERATIONS)), a, a if r.random() < 0.05 else number(r)))
    # One side is read at run time, and the other is a literal that meets it.
    answers = evaluate(
        [
            request(
                form.format(a="decimal(a)", b=f"{b:e}"), {"a": {"type": "string", "value": str(a)}}
            )
            for form, a, b in cases
        ]
    )

    differences = []
    with decimal.localcontext(decimal.Context(prec=400)):
        for (form, a, b), answer in zip(cases, answers, strict=True):
            try:
                wanted = OPERATIONS[form](a, b)
            except ArithmeticError:
                wanted = None
            if isinstance(wanted, Decimal) and significant_digits(wanted) > MAX_DIGITS:
                wanted = None
            found = untag(answer["value"])[1] if "value" in answer else None
            if found is None and "/" in form and wanted and abs(wanted) >= 10**20:
                continue  # 18 places do not fit beside the whole part
            if found != wanted or "refused" in answer:
                differences.append((form, a, b, wanted, answer))
    assert not differences, "\n".join(map(str, differences[:25]))
