"""What is refused before there is an answer, and what must not be."""

import pytest

from spyreform.constraint import Constraint, Kind
from spyreform.findings import ConstraintError
from spyreform.rules import Expression
from tests.harness.rules import INVOICE, failure, json_schema


def refusal(rule, schema=INVOICE):
    with pytest.raises(ConstraintError) as caught:
        Expression(rule, schema if isinstance(schema, Constraint) else json_schema(schema))
    return caught.value.finding


@pytest.mark.parametrize(
    ("rule", "column", "fix"),
    [
        ("self.total = 1", 12, "Write =="),
        ("self.total > 0 and true", 16, "Write &&"),
        ("self.total >", 13, "Put a value"),
        ("(self.total > 0", 16, "missing ')'"),
        ("self.note == 'a", 14, "Close the string"),
        (r"self.note.matches('\d')", 20, "Double the backslash"),
        ("self.note.matches('(?=a)')", 19, "RE2"),
        ("self.note.matches('(a{1000}){1000}')", 19, "RE2"),
        ("self.totl > 0", 6, "Did you mean total?"),
        ("has(self.customer)", 10, "Use one of lines, total"),
        ("self['totl'] > 0", 6, "Did you mean total?"),
        ("self.lines[0].prise > 0", 15, "Did you mean price?"),
        ("self.lines.filter(l, true).all(l, l.prise > 0)", 37, "Did you mean price?"),
        ("self.?lines.orValue([]).all(l, l.prise > 0)", 34, "Did you mean price?"),
        ("(self.lines + self.lines).all(l, l.prise > 0)", 36, "Did you mean price?"),
        ("[self.lines].flatten().all(l, l.prise > 0)", 33, "Did you mean price?"),
        ("[self, self.lines[0]].all(x, has(x.prise))", 36, "Did you mean price?"),
        ("true || self.lines.price > 0", 20, "map(x, x.price)"),
        ("self.lines.length > 0", 12, "size(x)"),
        ("total > 0", 1, "Write self.total"),
        ("oldSelf == self", 1, "The answer is self"),
        ("len(self.lines) > 0", 1, "size(x)"),
        ("round(self.total) > 0", 1, "math.round()"),
        ("self.note.startswith('a')", 11, "x.startsWith()"),
        ("self.note.substring() == ''", 11, "string.substring(int)"),
        ("self.lines.contains(1)", 12, "x in list"),
        ("self.lines.all(l > 0)", 12, "all(x, ...)"),
        ("self.lines.sum() > 0", 12, "map(x, ...)"),
        ("self.total", 6, "Compare it"),
        ("self.lines.map(l, l.price > 0)", 12, "Compare it"),
        ("self.total > 0 ? true : 1", 25, "Compare it"),
        ("self.lines.all(l, l.price)", 21, "Compare it"),
        ("self.total == '1'", 12, "Convert"),
        ("self.note < timestamp(0)", 11, "timestamp('"),
        ("self.issued + 30 > self.paid", 13, "duration('P30D')"),
        ("self.issued > '31/01/2024'", 15, "Correct the text"),
        ("self.paid.getHours('Europe/Berln') > 8", 20, "Correct the text"),
        ("quantity(self.note) < quantity('1GB')", 32, "Correct the text"),
        ("cidr('192.0.2.0').containsIP(self.note)", 6, "Correct the text"),
        ("0 < self.total < 5", 16, "a < b && b < c"),
        ("!self.note in ['a']", 1, "!(x in list)"),
        ("self.lines[-1].price > 0", 11, "size(list) - 1"),
        ("self.lines.map(l, l.count) == ['1']", 28, "Convert"),
        ("self.lines.map(l, l.count).indexOf('1') > 0", 28, "Convert"),
        ("sets.contains([self.note], [1])", 1, "Convert"),
        ("self.all(name, name > 0)", 21, "Convert"),
        ("1 in self", 3, "Convert"),
        ("self.issued + duration('1h') == '2025-01-01'", 30, "timestamp('"),
        ("self.lines.reduce(sum, l, 0, sum + l.price) > 0", 12, "sum()"),
        ("type(self.total) == 'double'", 18, "without quotes"),
        ("has(self.note) => self.total > 0", 16, "!a || b"),
        ("self?.note == 'a'", 5, ".?"),
        ("self.größe > 0", 8, "object['name']"),
        ("self.total > 0 # positive", 16, "//"),
        ("self.?total > 0", 13, "orValue"),
        ("self.paid - self.issued < duration('30d')", 36, "Correct the text"),
    ],
)
def test_a_bad_rule_has_its_position_and_a_fix(rule, column, fix):
    finding = refusal(rule)

    assert finding.code == "invalid_rule"
    assert f"line 1, column {column}" in finding.message
    assert fix in finding.fix


def test_a_position_counts_lines():
    assert "line 2, column 8 (`totl > 0`)" in refusal("true &&\n  self.totl > 0\n").message


def test_a_name_with_a_dash_is_not_taken_for_a_misspelling():
    assert "['unit-price']" in refusal("self.unit-price > 0", has("unit-price")).fix


def test_a_date_plus_a_duration_is_not_text():
    day, span = ({"type": "string", "format": each} for each in ("date", "duration"))
    schema = {"properties": {"day": day, "span": span}}

    assert "timestamp('" in refusal("self.day + self.span == '2025-01-01'", schema).fix


def test_a_text_has_no_fields():
    assert "the answer's text" in refusal("self.total > 0", Constraint(kind=Kind.REGEX, text="a")).fix


@pytest.mark.parametrize(
    "rule", ["(" * 2000 + "true" + ")" * 2000, "!" * 4000 + "true", "1" + "+1" * 2000 + ">0", "1e99999 > 0"]
)
def test_an_extreme_rule_is_refused_and_does_not_crash(rule):
    assert refusal(rule).code == "invalid_rule"


def test_a_long_list_of_alternatives_is_not_deep():
    assert failure(" || ".join(f"self == {number}" for number in range(250)), "249") is None


def has(name):
    return {"properties": {name: {"type": "integer"}}}


@pytest.mark.parametrize(
    "schema",
    [
        True,
        {"type": "object"},
        {"allOf": [has("b"), has("a")]},
        {"oneOf": [has("b"), has("a"), {"type": "null"}]},
        has("b") | {"if": {"required": ["b"]}, "then": has("a")},
        has("b") | {"dependentSchemas": {"b": has("a")}},
        has("b") | {"required": ["a"]},
        has("b") | {"additionalProperties": {"type": "integer"}},
        has("b") | {"patternProperties": {"^a": {}}},
        {"$ref": "#here", "$defs": {"x": {"$anchor": "here"} | has("a")}},
        {"enum": [{"a": 1}]},
        {"anyOf": [{"properties": {"a": {"type": "string"}}}, has("a")]},
    ],
)
def test_a_field_is_known_wherever_the_schema_allows_for_it(schema):
    assert failure("self.a + 1 == 2", '{"a": 1}', schema) is None


def test_a_recursive_schema_is_checked_at_any_depth():
    tree = {"properties": {"name": {"type": "string"}, "kids": {"type": "array", "items": {"$ref": "#"}}}}

    assert "name" in refusal("self.kids[0].kids.all(k, k.kids[0].nme == '')", tree).fix


def test_each_item_of_a_tuple_has_its_own_type():
    pair = {"type": "array", "prefixItems": [{"type": "string"}, {"type": "integer"}]}

    assert failure("self[1] / 2 == size(self[0])", '["a", 3]', pair) is None
    assert "cannot compare" in refusal("self[0] > 1", pair).message


def test_unions_with_too_many_combinations_are_given_up_on():
    def to(*numbers):
        return {"anyOf": [{"$ref": f"#/$defs/{number}"} for number in numbers]}

    states = {str(n): {"properties": {"a": to(n + 1), "b": to(n + 1)}} for n in range(1, 40)}
    states |= {"0": {"properties": {"a": to(0, 1), "b": to(0)}}, "40": {}}

    assert failure("!has(self.a)", "{}", to(0) | {"$defs": states}) is None
