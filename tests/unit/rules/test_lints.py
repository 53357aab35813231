"""What `check` warns of in a valid rule, and the good rules that it must leave alone."""

import pytest

from spyreform.api.schema import Validation
from spyreform.rules.lints import lints
from spyreform.rules.rule_set import MAX_WARNINGS, RuleSet
from spyreform.rules.schema_types import schema_type
from tests.harness.rules import json_schema

NUMBER, NULLABLE = {"type": "number"}, {"type": ["number", "null"]}
REQUIRED = {
    "total": NUMBER,
    "fee": NULLABLE,
    "fees": {"type": "array", "items": NULLABLE},
    "urgent": {"type": ["boolean", "null"]},
    "amount": {"anyOf": [NUMBER, {"type": "string"}]},
    "amounts": {"type": "array", "items": {"type": ["number", "string"]}},
    "cents": {"type": "string", "pattern": "^[0-9]+$"},
    "status": {"anyOf": [{"$ref": "#/$defs/status"}, {"type": "null"}]},
    "history": {"type": "array", "items": {"$ref": "#/$defs/status"}},
    "source": {"anyOf": [{"const": "web"}, {"type": "string"}]},
    "lines": {"type": "array", "items": {"$ref": "#"}},
    "parent": {"anyOf": [{"$ref": "#"}, {"type": "null"}]},
    "labels": {"type": "object", "additionalProperties": {"type": "string"}},
    "extra": {},
}
ORDER = schema_type(
    {
        "type": "object",
        "properties": REQUIRED | {"tip": NULLABLE, "unit-price": NUMBER},
        "required": list(REQUIRED),
        "$defs": {"status": {"enum": ["open", "paid"]}},
    }
)


@pytest.mark.parametrize(
    ("rule", "column", "problem", "fix"),
    [
        ("self.total - self.fee > 0", 19, "self.fee is null", "self.?fee.orValue("),
        ("self.total > 0 && !(self.fee < 0)", 26, "self.fee is null", "has(self.fee)"),
        ("self.tip == null || self.tip > 0", 6, "self.tip is missing", "has(self.tip)"),
        ("self['unit-price'] > 0", 5, "self['unit-price'] is missing", "`in`"),
        ("self.urgent ? self.total > 9 : true", 6, "self.urgent is null", "forbid null"),
        ("self.parent.total > 0", 6, "self.parent is null", "has(self.parent)"),
        ("self.amount == self.total * 2", 6, "self.amount is of type string", "type(self.amount)"),
        ("self.fees.all(f, f > 0)", 18, "f is null", "f != null"),
        ("self.fees.sum() > 0", 6, "self.fees[*] is null", "filter("),
        ("self.lines.map(l, l.fee).sum() > 0", 21, "l.fee is null", "l.?fee.orValue("),
        ("!self.lines.exists(l, l.fee < 0)", 25, "l.fee is null", "has(l.fee)"),
        ("self.fees[0] > 0", 10, "self.fees[0] is null", "!= null"),
        ("cel.bind(t, self.total, t > self.fee)", 34, "self.fee is null", "has(self.fee)"),
        ("self.cents + self.cents == '2'", 12, "as text", "double(x)"),
        ("self.status != 'payed' || self.total > 0", 16, "no value 'payed'", "'paid'"),
        ("self.status in ['open', 'void']", 25, "no value 'void'", "open, paid"),
        ("'Open' in self.history", 1, "no value 'Open'", "'open'"),
        ("'unit_price' in self", 1, "no field 'unit_price'", "'unit-price'"),
    ],
)
def test_a_doubtful_rule_has_its_position_and_a_fix(rule, column, problem, fix):
    [lint] = lints(rule, ORDER)

    assert lint.at + 1 == column
    assert problem in lint.problem
    assert fix in lint.fix


@pytest.mark.parametrize(
    "rule",
    [
        "!has(self.tip) || self.tip > 0",
        "has(self.tip) && self.tip > 0",
        "self.fee != null && self.fee > 0",
        "self.fee > 0 || self.fee == null",
        "'unit-price' in self && self['unit-price'] > 0",
        "self.total > self.?tip.orValue(0) + self.?parent.total.orValue(0)",
        "self.status != 'paid' || self.fee > 0",
        "!(self.status == 'paid' && self.fee < 0)",
        "self.status == 'paid' ? self.tip > 0 : true",
        "type(self.amount) == double && self.amount > 0",
        "self.amount == 'unknown' || self.amount > 0",
        "double(self.amount) > 0",
        "!(self.amount == self.total)",
        "self.amount == self.total ? self.total > 0 : true",
        "self.total in self.amounts && self.amounts.indexOf(self.total) == 0",
        "self.?tip.optMap(t, t > 0).orValue(true)",
        "self[?'unit-price'].hasValue() && self['unit-price'] > 0",
        "cel.bind(t, self.?tip.orValue(0), t > 0)",
        "has(self.fee) && cel.bind(f, self.fee, f > 0)",
        "cel.bind(known, self.fees.filter(f, f != null), known.sum() > 0)",
        "self.lines.map(l, l.?fee.orValue(0)).all(f, f >= 0)",
        "self.extra[1e-4500] > 0",
        pytest.param(f"self.extra[0x{'f' * 4000}] > 0", id="a huge index"),
        "self.fees.exists(f, f > 0)",
        "self.fees.filter(f, f != null).sum() > 0",
        "self.lines.filter(l, l.status == 'paid').map(l, l.fee).sum() > 0",
        "self.lines.map(l, has(l.tip), l.tip).sum() > 0",
        "self.source == 'phone' && self.extra > 0 && self.extra.all(k, size(k) > 0)",
        "'team' in self.labels && self.labels.all(k, k.startsWith('a'))",
    ],
)
def test_a_rule_that_allows_for_every_answer_has_no_warning(rule):
    assert list(lints(rule, ORDER)) == []


def test_many_misspelt_values_give_few_warnings():
    rules = [Validation(name=f"rule-{n}", rule=f"self in {list('abcdefgh')}") for n in range(64)]

    assert len(list(RuleSet(rules, json_schema({"enum": ["open"]})).warnings())) == MAX_WARNINGS
