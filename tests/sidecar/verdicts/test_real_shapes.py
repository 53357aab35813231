"""Ways of writing a schema that are common in configuration files' schemas."""

from itertools import combinations

import pytest
from jsonschema import Draft202012Validator

from tests.harness.analysis import pointers

pytestmark = pytest.mark.slow

INTEGER = {"type": "integer"}


def closed_map(patterns):
    return {"type": "object", "patternProperties": patterns, "additionalProperties": False}


@pytest.mark.parametrize("required", [[], ["kind"]])
def test_many_conditions_on_one_tag_are_all_enforced(analyzer, required):
    cases = [
        {"if": {"properties": {"kind": {"const": f"k{n}"}}}, "then": {"properties": {"size": {"const": n}}}}
        for n in range(15)
    ]
    properties = {"kind": {"type": "string"}, "size": INTEGER}
    verdict = analyzer.verdict(
        {"type": "object", "properties": properties, "required": required, "allOf": cases}
    )

    assert verdict.enforcement == "Full"
    values = [{"kind": "k14", "size": 14}, {"kind": "other", "size": 3}, {"kind": "k14", "size": 3}]
    assert analyzer.allows(verdict, values) == [True, True, False]


def test_many_independent_conditions_are_a_gap_and_lose_nothing(analyzer):
    properties = {f"{letter}{n}": INTEGER for n in range(9) for letter in "ab"}
    needs = {f"a{n}": [f"b{n}"] for n in range(9)}
    verdict = analyzer.verdict({"type": "object", "properties": properties, "dependentRequired": needs})

    assert pointers(verdict, "not_enforced") == ["/dependentRequired"]
    assert analyzer.allows(verdict, [{"a8": 1, "b8": 1}, {"a0": 1}]) == [True, False]


def test_overlapping_patterns_with_one_schema_are_enforced(analyzer):
    verdict = analyzer.verdict(closed_map({"^x[a-z]$": INTEGER, "^[a-z]y$": INTEGER}))

    assert verdict.enforcement == "Full"
    values = [{"xa": 1, "xy": 2, "ay": 3}, {"aa": 1}, {"xy": "2"}]
    assert analyzer.allows(verdict, values) == [True, False, False]


def test_a_lookbehind_in_a_name_leaves_the_rest_of_its_pattern_enforced(analyzer):
    verdict = analyzer.verdict(closed_map({"^[ab]+(?<!b)$": INTEGER}))

    assert pointers(verdict, "not_enforced") == ["/patternProperties"]
    assert analyzer.allows(verdict, [{"ba": 1}, {"c": 1}]) == [True, False]


def test_a_gap_in_a_condition_is_not_blamed_on_what_the_condition_guards(analyzer):
    schema = {
        "type": "object",
        "properties": {"name": {"type": "string", "pattern": "^[ab]$"}, "size": {"enum": [1, 2]}},
        "required": ["name", "size"],
        "additionalProperties": False,
        "if": {"properties": {"name": {"pattern": "(?<=a)$"}}},
        "then": {"$ref": "#/$defs/small"},
        "$defs": {"small": {"properties": {"size": {"const": 1}}}},
    }
    gaps = pointers(analyzer.verdict(schema), "not_enforced")

    assert "/if" in gaps
    assert all(gap.startswith("/if") for gap in gaps)


def test_a_format_is_enforced_together_with_a_prefix(analyzer):
    verdict = analyzer.verdict({"type": "string", "format": "uri", "pattern": "^https?://"})

    assert verdict.enforcement == "Full"
    valid = ["http://a.example", "https://me@[::1]:8/a%20b?c=d&e#f"]
    invalid = ["ftp://a.example", "https://a b", "https://a/%zz"]
    assert analyzer.allows(verdict, valid + invalid) == [True, True, False, False, False]


def test_a_name_that_a_lookahead_sets_aside_keeps_its_own_schema(analyzer):
    schema = closed_map({"^(?!id$).+$": INTEGER}) | {"properties": {"id": {"type": "string"}}}
    assert analyzer.allows(analyzer.verdict(schema), [{"id": "a", "b": 1}]) == [True]


def test_several_exclusions_of_strings_are_all_enforced(analyzer):
    verdict = analyzer.verdict(
        {"type": "string", "allOf": [{"not": {"const": name}} for name in ("a", "ab")]}
    )

    assert verdict.enforcement == "Full"
    assert analyzer.allows(verdict, ["abc", "a", "ab"]) == [True, False, False]


def test_a_long_pattern_is_sent_once_and_enforced_everywhere(analyzer):
    code = {"type": "string", "pattern": f"^({'|'.join(f'code{number}' for number in range(50))})$"}
    properties = {"a": code, "b": code, "c": code | {"type": ["string", "null"]}}
    verdict = analyzer.verdict({"type": "object", "properties": properties, "additionalProperties": False})

    assert (verdict.enforcement, verdict.engine.text.count('"pattern"')) == ("Full", 1)
    values = [
        {"a": "code0", "b": "code49", "c": None},
        {"b": "code50"},
        {"c": ""},
    ]
    assert analyzer.allows(verdict, values) == [True, False, False]


def test_patterns_of_two_clauses_keep_the_names_that_match_both(analyzer):
    schema = {"allOf": [closed_map({"^a": INTEGER}), closed_map({"b$": INTEGER})]}
    assert analyzer.allows(analyzer.verdict(schema), [{"ab": 1}, {"ab": "1"}]) == [True, False]


@pytest.mark.parametrize(
    "names", [{"propertyNames": {"maxLength": 5}}, closed_map({"[0-9]": True})], ids=["rule", "pattern"]
)
def test_a_rule_for_names_leaves_a_declared_property_its_own_schema(analyzer, names):
    declared = {"type": "object", "properties": {"a1": {"type": "string"}}, "additionalProperties": INTEGER}
    verdict = analyzer.verdict({"allOf": [declared, names]})

    assert analyzer.allows(verdict, [{"a1": "x"}, {"a1": "x", "b2": 1}]) == [True, True]


@pytest.mark.parametrize("rest", [True, {"type": "string"}])
def test_names_that_match_no_pattern_stay_allowed_where_the_schema_says_so(analyzer, rest):
    verdict = analyzer.verdict(closed_map({"^a": INTEGER}) | {"additionalProperties": rest})
    assert analyzer.allows(verdict, [{"a": 1, "b": "x"}]) == [True]


@pytest.mark.parametrize(
    ("schema", "valid", "invalid"),
    [
        ({"type": "string", "pattern": r"^(?!\s*$).+"}, [" a", "é"], ["", "  "]),
        ({"type": "string", "pattern": r"^(?!^[-+.]*$)[+-]?0*\d*\.?\d*$"}, ["-.5", "1."], ["-.", "1a"]),
        ({"type": "string", "pattern": "^([a-z]+($|/))*$"}, ["a/b", "a/"], ["a//b"]),
        ({"type": "string", "not": {"pattern": "^/"}, "minLength": 1}, ["a/"], ["", "/a"]),
        ({"type": "string", "format": "uri-reference", "minLength": 1}, ["#a"], ["", "a b"]),
        (
            {"type": "string", "format": "date-time", "pattern": "Z$"},
            ["2030-01-02T10:00:00Z"],
            ["2030-01-02T10:00:00+01:00", "Z"],
        ),
        (
            closed_map({"^x-": INTEGER}) | {"additionalProperties": True},
            [{"x": "a", "x-a": 1, "é": []}],
            [{"x-a": "a"}],
        ),
        (
            closed_map({"^[a-z]+$": INTEGER}) | {"properties": {"id": {"minimum": 1}}},
            [{"id": 1, "i": 0}],
            [{"id": 0}],
        ),
        (
            closed_map({"^a": INTEGER, "b$": {"minimum": 1}}),
            [{"a": 0, "b": "x", "ab": 1}],
            [{"ab": 0}, {"ab": "x"}],
        ),
    ],
)
def test_what_no_backend_keyword_says_is_enforced_as_a_plain_pattern(analyzer, schema, valid, invalid):
    verdict = analyzer.verdict(schema)

    assert verdict.enforcement == "Full"
    assert analyzer.allows(verdict, valid + invalid) == [True] * len(valid) + [False] * len(invalid)


@pytest.mark.parametrize("is_open", [True, False])
@pytest.mark.parametrize("required", [[], ["b"]])
@pytest.mark.parametrize(
    "counts", [{"minProperties": 2}, {"maxProperties": 2}, {"minProperties": 1, "maxProperties": 1}]
)
def test_optional_properties_are_counted(analyzer, counts, required, is_open):
    properties = dict.fromkeys("abc", INTEGER)
    schema = {
        "type": "object",
        "properties": properties,
        "required": required,
        "additionalProperties": is_open,
        **counts,
    }
    values = [dict.fromkeys(names, 1) for count in range(5) for names in combinations("abcyz", count)]

    verdict = analyzer.verdict(schema)

    assert verdict.enforcement == "Full"
    assert analyzer.allows(verdict, values) == list(map(Draft202012Validator(schema).is_valid, values))


def test_bytes_that_are_not_text_are_no_evidence_against_a_length(xgrammar):
    verdict = xgrammar.verdict({"type": "object", "propertyNames": {"maxLength": 2}, "minProperties": 2})
    assert verdict.enforcement == "Full"


def test_branches_with_names_of_their_own_are_told_apart_by_those(xgrammar):
    branches = [{"type": "object", "properties": {name: INTEGER}, "required": [name]} for name in "abcde"]
    verdict = xgrammar.verdict({"oneOf": branches})

    assert (verdict.enforcement, pointers(verdict, "narrower")) == ("Full", [""])
    assert xgrammar.allows(verdict, [{"a": 1}, {"e": 1}, {"a": 1, "b": 1}, {}]) == [True, True, False, False]


def test_a_union_that_is_excluded_keeps_its_objects_without_a_tag(guidance):
    def branch(tag, name):
        return {"type": "object", "properties": {"kind": {"const": tag}}, "required": [name]}

    union = {"oneOf": [branch("a", "x"), branch("b", "y")], "discriminator": {"propertyName": "kind"}}
    verdict = guidance.verdict(
        {"type": "object", "properties": {"x": {}}, "additionalProperties": False, "not": union}
    )

    assert guidance.allows(verdict, [{}, {"x": 1}]) == [True, False]


def test_a_large_union_whose_tags_are_not_required_is_enforced_and_says_what_it_leaves_out(analyzer):
    def branch(n):
        return {
            "type": "object",
            "properties": {"kind": {"const": n}, **{f"{name}{n}": INTEGER for name in "abcde"}},
        }

    union = {"oneOf": list(map(branch, range(80))), "discriminator": {"propertyName": "kind"}}
    verdict = analyzer.verdict({"type": "object", "properties": {"it": union}, "required": ["it"]})

    assert verdict.enforcement == "Full"
    assert "/properties/it/discriminator" in pointers(verdict, "narrower")
    assert analyzer.allows(verdict, [{"it": {"kind": 79, "a79": 1}}, {"it": {"a79": 1}}]) == [True, False]
