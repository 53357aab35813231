"""Bounds and multiples that a backend gets wrong as they are written."""

from decimal import Decimal
from fractions import Fraction
from random import Random

import pytest

from spyreform.constraint import Kind
from spyreform.verdict import Policy
from tests.harness.analysis import pointers


def number(**keywords):
    return {"type": "number", **keywords}


@pytest.mark.parametrize(
    ("schema", "valid", "invalid"),
    [
        (number(exclusiveMinimum=0, maximum=0.5), ["0.000001", "0.5"], ["0", "0.0", "0.51"]),
        (number(exclusiveMinimum=9, maximum=9.9), ["9.01"], ["9", "9.00"]),
        (number(minimum=-0.5, exclusiveMaximum=0), ["-0.25"], ["0", "-0", "-0.0"]),
        (number(minimum=0, maximum=1, multipleOf=0.01), ["0", "0.07", "0.29", "0.5", "1"], ["0.075", "1.01"]),
        (number(minimum=1e-7, maximum=3e-7), ["0.0000002"], ["0", "0.0000004"]),
        (number(minimum=1e-8, maximum=0.01), ["0.0000001", "0.00000001"], ["0.000000009"]),
        (number(maximum=3.14159265), ["3.14", "3.1", "-7"], ["3.1416"]),
        (number(minimum=0, multipleOf=0.01), ["19.99", "123456789.5", "0"], ["19.999", "-1"]),
        ({"type": "integer", "multipleOf": 7}, ["7", "-7", "-7000007"], ["8", "-8"]),
        ({"type": "integer", "minimum": 1, "maximum": 10**30}, [str(10**30)], [str(10**30 + 1), "0"]),
        ({"type": "integer", "maximum": 10**18 - 1}, ["9" * 18], [str(10**18)]),
        (number(minimum=2**53 + 1), [str(2**53 + 1)], [str(2**53)]),
        (number(minimum=0, maximum=20000.0), ["20000", "0.5"], ["20000.5", "-1"]),
        (number(enum=[0.1, 0.7]), ["0.1", "0.7"], ["0.2"]),
    ],
)
def test_it_is_enforced(analyzer, schema, valid, invalid):
    verdict = analyzer.verdict(schema)

    assert verdict.enforcement == "Full"
    assert analyzer.allows_texts(verdict, valid + invalid) == [True] * len(valid) + [False] * len(invalid)


@pytest.mark.parametrize(
    ("schema", "valid", "invalid"),
    [
        (number(), ["12e3", "0.5E+3", "-25e-3", "1e308", "-0.0"], ["1e", "01"]),
        (number(minimum=0, maximum=5000), ["1e-07", "2.5E+2", "250e-3"], ["9e3", "1e400"]),
        (number(minimum=0, maximum=1), ["1e-7", "1.0e-12"], ["1e1", "5e0"]),
        (number(minimum=2), ["6.02e23"], ["6e-1"]),
        (number(exclusiveMinimum=0.01, maximum=5), ["2.5e-1"], ["1e-2", "2e1"]),
    ],
)
def test_a_valid_number_may_go_on_to_an_exponent(analyzer, schema, valid, invalid):
    verdict = analyzer.verdict(schema, policy=Policy(engine_kind=Kind.GRAMMAR))

    assert verdict.enforcement == "Full"
    assert analyzer.allows_texts(verdict, valid + invalid) == [True] * len(valid) + [False] * len(invalid)


def test_a_grammar_allows_exactly_the_numbers_that_arithmetic_does(analyzer):
    points = ["-120", "-10", "-1.25", "-0.05", "0", "0.001", "0.5", "1", "9.99", "10", "101", "1000.5"]
    near = [Decimal(each) for each in ("0", "0.001", "-0.001", "0.25", "1", "-1", "2", "-0.05", "14")]
    texts = list({f"{(Decimal(point) + each).normalize():f}" for point in points for each in near})
    tests = {
        "minimum": Fraction.__ge__,
        "exclusiveMinimum": Fraction.__gt__,
        "maximum": Fraction.__le__,
        "exclusiveMaximum": Fraction.__lt__,
        "multipleOf": lambda value, step: not value % step,
    }
    for random in map(Random, range(60)):
        given = {keyword: random.choice(points) for keyword in random.sample(list(tests)[:4], 2)}
        given |= random.choice([{}, {"multipleOf": random.choice(["0.01", "0.25", "3", "7", "2.5"])}])
        kind = random.choice(["number", "integer"])
        valid = [
            all(tests[keyword](Fraction(text), Fraction(bound)) for keyword, bound in given.items())
            and (kind == "number" or "." not in text)
            for text in texts
        ]
        schema = {"type": kind} | {keyword: float(bound) for keyword, bound in given.items()}

        verdict = analyzer.verdict(schema, policy=Policy(engine_kind=Kind.GRAMMAR))

        assert verdict.accepted or not any(valid), schema
        if verdict.accepted:
            assert (verdict.engine.kind, pointers(verdict, "not_enforced")) == ("grammar", []), schema
            assert analyzer.allows_texts(verdict, texts) == valid, schema
