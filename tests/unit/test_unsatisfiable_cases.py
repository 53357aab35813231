"""Expectations that no answer can meet."""

import json

import pytest

from spyreform.api.schema import Case
from spyreform.constraint import Constraint, Kind
from spyreform.evaluation.unsatisfiable import unsatisfiable_cases

LINE = {"type": "object", "properties": {"count": {"type": "integer", "minimum": 1}}, "required": ["count"]}
CLOSED = {"additionalProperties": False}
ORDER = {
    "type": "object",
    "properties": {
        "severity": {"enum": ["sev1", "sev2"]},
        "lines": {"type": "array", "items": {"$ref": "#/$defs/line"}, "maxItems": 2},
        "pet": {
            "anyOf": [
                {
                    "properties": {"kind": {"const": "cat"}, "lives": {"type": "integer"}},
                    "type": "object",
                    **CLOSED,
                },
                {"properties": {"kind": {"const": "dog"}}, "type": "object", **CLOSED},
                {"type": "null"},
            ]
        },
        "origin": {"const": {"x": 0, "y": 0}},
        "next": {"$ref": "#"},
    },
    "required": ["severity", "lines"],
    "$defs": {"line": LINE},
}
MAPS = {
    "allOf": [{"properties": {"a": {}}}, {"properties": {"b": {"type": "string"}}}],
    "patternProperties": {"^n": {"type": "number"}},
    "additionalProperties": {"type": "string"},
}


def faults(schema, expect, kind=Kind.JSON, writes_undeclared=True):
    constraint = Constraint(kind=kind, text=schema if isinstance(schema, str) else json.dumps(schema))
    found = unsatisfiable_cases(
        [Case(name="a", prompt="Go", expect=expect)], constraint, writes_undeclared=writes_undeclared
    )
    return "".join(str(each).removeprefix("The case 'a' can never pass: ") for each in found)


@pytest.mark.parametrize(
    ("schema", "expect", "fault"),
    [
        (ORDER, "severty: sev1", '/severty is not a field of the schema. Did you mean "severity"?'),
        (ORDER, "severity: SEV2", '/severity cannot be "SEV2". Did you mean "sev2"?'),
        (ORDER, "lines: [{count: 1}, {count: '2'}]", '/lines/1/count cannot be "2".'),
        (ORDER, "lines: [{}, {}, {}]", "/lines cannot be a list of 3."),
        (ORDER, "lines: {count: 1}", "/lines cannot be an object."),
        (ORDER, "next: {next: {lines: [{count: 0}]}}", "/next/next/lines/0/count cannot be 0."),
        (ORDER, "pet: {kind: dgo}", '/pet/kind cannot be "dgo".'),
        (ORDER, "pet: {kind: dog, lives: 9}", "/pet/"),
        (ORDER, "origin: {x: 1}", '/origin cannot be {"x":1}.'),
        (ORDER, "sev1", 'the answer cannot be "sev1".'),
        (MAPS, "n1: one", '/n1 cannot be "one".'),
        (MAPS, "z: 1", "/z cannot be 1."),
    ],
)
def test_the_place_and_the_nearest_spelling_are_named(schema, expect, fault):
    assert faults(schema, expect).startswith(fault)


@pytest.mark.parametrize(
    ("schema", "expect"),
    [
        (ORDER, "{}"),
        (ORDER, "lines: [{}, {count: 2.0}]"),
        (ORDER, "{pet: {lives: 9}, origin: {x: 0}, next: {pet: null}}"),
        (MAPS, "{a: x, b: y, n1: 2, z: w}"),
        ({"type": "object"}, "anything: 1"),
        ({"anyOf": [{"$ref": "#"}, {"type": "object"}]}, "a: 1"),
        ({"type": "thing"}, "a: 1"),
    ],
)
def test_part_of_a_valid_answer_is_let_through(schema, expect):
    assert faults(schema, expect) == ""


@pytest.mark.parametrize(
    ("price", "can_pass"), [("3.5", True), ("3.50", True), ("0e" + "9" * 30, True), ("-3.5", False)]
)
def test_a_number_in_quotes_may_be_met_by_another_spelling(price, can_pass):
    money = [{"type": "number", "minimum": 0}, {"type": "string", "pattern": r"^\d+\.\d\d$"}]
    schema = {"properties": {"prices": {"items": {"anyOf": money}}}}

    assert (faults(schema, json.dumps({"prices": [price]})) == "") is can_pass


def test_a_field_that_resembles_none_depends_on_the_backend():
    assert faults(ORDER, "colour: red") == ""
    assert faults(ORDER, "colour: red", writes_undeclared=False).startswith("/colour is not a field")
    assert faults(MAPS, "colour: red", writes_undeclared=False) == ""


def test_a_text_is_held_to_its_choice_or_regex():
    assert faults(["red", "green"], "gren", Kind.CHOICE).endswith('Did you mean "green"?')
    assert faults("[0-9]+", "x", Kind.REGEX).startswith('the answer cannot be "x".')
    assert faults("[0-9]+", "12\n", Kind.REGEX) == ""
