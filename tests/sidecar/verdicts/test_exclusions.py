"""`contains`, and the unions whose branches overlap, allow just what `jsonschema` does."""

from itertools import product

import pytest
from jsonschema import Draft202012Validator

from tests.harness.analysis import pointers

NUMBERS = {"type": "array", "items": {"type": "integer"}}
ARRAYS = [list(each) for length in range(5) for each in product([1, 12, "a"], repeat=length)]


def assert_exact(analyzer, schema, values):
    verdict, validity = analyzer.verdict(schema), list(map(Draft202012Validator(schema).is_valid, values))

    assert (verdict.enforcement, set(validity)) == ("Full", {True, False})
    assert analyzer.allows(verdict, values) == validity


@pytest.mark.parametrize(
    "counts", [{}, {"minItems": 3}, {"maxItems": 1}, {"maxItems": 3}, {"minItems": 2, "maxItems": 3}]
)
def test_the_item_that_an_array_must_contain_can_be_anywhere(analyzer, counts):
    assert_exact(analyzer, NUMBERS | {"contains": {"const": 1}} | counts, ARRAYS)


@pytest.mark.parametrize(
    "schema",
    [
        {"type": "array", "not": {"contains": {"const": 1}}},
        {"type": "array", "not": {"items": {"type": "string"}}},
        {"oneOf": [NUMBERS, {"type": "array", "items": {"enum": [1, "a"]}}]},
    ],
)
def test_an_array_can_be_told_from_another_by_one_item(analyzer, schema):
    assert_exact(analyzer, schema, ARRAYS)


def test_the_item_that_is_wanted_keeps_the_properties_that_contains_does_not_name(analyzer):
    owner = {"properties": {"role": {"const": "owner"}}, "required": ["role"]}
    schema = {"type": "array", "items": {"type": "object"}, "contains": owner}
    assert_exact(analyzer, schema, [[{"role": role, "name": "Ada"}] for role in ("owner", "guest")])


@pytest.mark.parametrize(
    ("beside", "gap"),
    [
        ({"maxContains": 1}, "/contains"),
        ({"prefixItems": [{"const": 2}]}, "/contains"),
        ({"maxItems": 201}, "/contains"),
        ({"allOf": [{"contains": {"const": 2}}]}, "/allOf/0/contains"),
        ({"uniqueItems": True}, "/uniqueItems"),
    ],
)
def test_what_cannot_be_combined_with_contains_is_reported(guidance, beside, gap):
    schema = {"type": "array", "items": {"enum": [1, 2]}, "contains": {"const": 1}} | beside
    assert pointers(guidance.verdict(schema), "not_enforced") == [gap]


@pytest.mark.parametrize("wanted", [{"type": "string"}, {"$ref": "#"}])
def test_an_array_that_cannot_contain_what_it_must_is_rejected(guidance, wanted):
    schema = {"type": "array", "items": {"type": "array"}, "contains": wanted}
    assert pointers(guidance.verdict(schema), "unsatisfiable") == [""]


def test_many_open_branches_are_told_apart_by_the_name_that_each_requires(guidance):
    names = "abcdefg"
    branches = [{"properties": {name: {"type": "null"}}, "required": [name]} for name in names]
    values = [{"a": one, name: other} for name in names for one, other in product([None, 1], repeat=2)]
    declared = dict.fromkeys(names, True)
    assert_exact(guidance, {"type": "object", "properties": declared, "oneOf": branches}, values)
