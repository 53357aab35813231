"""No rule takes unbounded time or memory, and ordinary ones are far from the limit."""

import json
import tracemalloc

import pytest

from spyreform.rules import Expression, parse_answer
from spyreform.rules.expression import TOO_COSTLY
from spyreform.rules.meter import MAX_COST, Meter
from tests.harness.rules import ADDS_UP, INVOICE, failure, json_schema

ANSWER = json.dumps({"items": list(range(1000)), "text": "a" * 20_000})


def doubled(start, step, times, end):
    return f"[{start}]" + f".map(x, {step})" * times + f".all(x, {end})"


@pytest.mark.parametrize(
    "rule",
    [
        "self.items.all(a, self.items.all(b, self.items.all(c, true)))",
        "self.items.all(a, self.items.all(b, true)) || true",
        "self.items.all(a, self.items == self.items)",
        doubled("1", "[x, x]", 60, "x == x"),
        doubled("1", "[x, x]", 60, "size([x].distinct()) > 0"),
        doubled("1", "[x, x]", 60, "size('%s'.format([x])) > 0"),
        doubled("1", "[x, x]", 60, "size(x.flatten(99)) > 0"),
        "self.items.all(a, !self.text.matches('(a*)*b'))",
        "size(self.text.findAll('a*b|a')) > 0",
        "self.items.all(a, !'a'.matches('b{1000}' + string(a)))",
    ],
)
@pytest.mark.slow
def test_endless_work_runs_past_the_limit(rule):
    assert failure(rule, ANSWER) == TOO_COSTLY


@pytest.mark.parametrize(
    "rule",
    [
        doubled("'👍'", "x + x", 60, "size(x) > 0"),
        doubled("[1]", "x + x", 60, "size(x) > 0"),
        doubled("3", "x * x", 60, "x > 0"),
        doubled("0.3", "x * x", 60, "x > 0"),
        "size(self.text.replace('a', self.text)) > 0",
        "size(self.text.split('').join(self.text)) > 0",
        "size(lists.range(1000000000000)) > 0",
        "math.round(1.5, 1000000000) > 0",
        "double('1e' + '999999999') > 0",
    ],
)
def test_a_huge_value_is_never_made(rule):
    tracemalloc.start()
    try:
        reason = failure(rule, ANSWER)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()

    assert reason not in (None, "it is false")
    assert peak < 48 * 2**20


def test_a_pattern_that_would_backtrack_for_ever_just_fails():
    assert failure("self.matches('^(a+)+$')", json.dumps("a" * 50_000 + "!")) == "it is false"


def test_an_invoice_of_ten_thousand_lines_fits():
    answer = json.dumps({"lines": [{"price": 0.01, "count": 3}] * 10_000, "total": 300})

    assert failure(ADDS_UP.rule, answer, INVOICE) is None


def test_a_cost_does_not_depend_on_earlier_answers():
    constraint = json_schema({"type": "string"})
    expression = Expression("self.matches('^[a-c]+(only here)?$')", constraint)
    meters = [Meter(MAX_COST), Meter(MAX_COST)]

    for meter in meters:
        assert expression.metered_failure(parse_answer('"abcabc"', constraint), meter) is None

    assert meters[0].left == meters[1].left < MAX_COST
