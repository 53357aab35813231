"""Each keyword probe ends as enforced or reported. The probes' instances are model-labelled."""

import json
import re
from itertools import product
from pathlib import Path

import pytest

from spyreform.constraint import Kind
from spyreform.verdict import Policy
from tests.harness.analysis import pointers

ROWS = (Path(__file__).parents[2] / "data/keyword-probes.jsonl").read_bytes().splitlines()
PROBES = {row["name"]: row for row in map(json.loads, ROWS)}

GAPS = {
    "format regex": "/format",
    "uniqueItems": "/uniqueItems",
    "uniqueItems, type list": "/uniqueItems",
    "oneOf, overlapping": "/oneOf",
}
WARNINGS_OF_A_LOSS = {"narrower", "backend_quirk", "nullable"}


@pytest.mark.parametrize("name", PROBES)
def test_a_keyword_is_enforced_or_reported_with_its_pointer(analyzer, name):
    tests, gap = PROBES[name]["tests"], GAPS.get(name)

    verdict = analyzer.verdict(PROBES[name]["schema"])
    allowed = analyzer.allows(verdict, [test["data"] for test in tests])

    misjudged = {
        test["valid"] for test, is_allowed in zip(tests, allowed, strict=True) if is_allowed != test["valid"]
    }
    assert (verdict.enforcement, pointers(verdict, "not_enforced")) == (
        ("Partial", [gap]) if gap else ("Full", [])
    )
    assert (False in misjudged) == bool(gap)
    # That keys come in the declared order is a promise, and no loss.
    if True in misjudged and name != "keys in another order":
        assert WARNINGS_OF_A_LOSS & {finding.code for finding in verdict.findings}
    assert all(finding.fix for finding in verdict.findings)


@pytest.mark.parametrize(
    ("schema", "valid", "invalid"),
    [
        ({"type": "object", "properties": {"a": False}}, {"b": 1}, {"a": 1}),
        ({"minItems": 1}, "no array", []),
        ({"type": "string", "pattern": "^a(-[0-9]+)?$"}, "a-1", "a1"),
        ({"type": "integer", "multipleOf": 1024}, 2048, 2047),
        (
            {
                "$ref": "#/$defs/any",
                "properties": {"a": {"type": "null"}},
                "$defs": {"any": {"type": "object"}},
            },
            {"a": None, "undeclared": 1},
            {"a": 1},
        ),
    ],
)
def test_a_corner_that_a_backend_misreads_is_spelt_so_that_it_does_not(analyzer, schema, valid, invalid):
    verdict = analyzer.verdict(schema)
    assert verdict.enforcement == "Full"
    assert analyzer.allows(verdict, [valid, invalid]) == [True, False]


def test_a_count_of_properties_that_overflows_a_backend_is_served(analyzer):
    schema = {"type": "object", "additionalProperties": {"type": "null"}, "maxProperties": 2**53 - 1}
    verdict = analyzer.verdict(schema)

    assert verdict.enforcement == "Full"
    assert analyzer.allows(verdict, [{"a": None, "b": None}, {"a": 1}]) == [True, False]


def test_an_old_draft_does_not_let_an_enum_past_its_format(guidance):
    values = ["123e4567-e89b-12d3-a456-426614174000", "none"]
    schema = {"$schema": "http://json-schema.org/draft-04/schema#", "format": "uuid", "enum": values}
    assert guidance.allows(guidance.verdict(schema), values) == [True, False]


def test_a_length_is_kept_when_the_pattern_that_implies_it_is_given_up(xgrammar):
    verdict = xgrammar.verdict({"type": "string", "pattern": r"^(\S+\s+){0,999}\S+$", "minLength": 1})

    assert pointers(verdict, "not_enforced") == ["/pattern"]
    assert xgrammar.allows(verdict, ["a", ""]) == [True, False]


def test_a_divisor_too_large_for_a_grammar_is_a_gap_even_where_no_walk_goes(analyzer):
    items = [{"const": 0}] * 300 + [{"type": "integer", "multipleOf": 123456789}]
    verdict = analyzer.verdict({"type": "array", "prefixItems": items, "items": False})
    assert pointers(verdict, "not_enforced") == ["/prefixItems/300/multipleOf"]


def test_a_gap_is_reported_once_and_where_it_was_written(analyzer):
    tags = {"type": "array", "contains": {"const": 1}, "minContains": 2}
    uses = {"a": {"$ref": "#/$defs/x~1y"}, "b": {"$ref": "#/$defs/x~1y"}}
    verdict = analyzer.verdict(
        {"type": "object", "properties": uses, "required": ["a"], "$defs": {"x/y": tags}}
    )
    assert pointers(verdict, "not_enforced") == ["/$defs/x~1y/contains"]


def test_what_a_backend_refuses_only_in_combination_is_given_up(guidance):
    schema = {
        "dependentSchemas": {"a": {"contains": {"type": "array"}}},
        "patternProperties": {"^[a-c]+$": {"required": ["a", "b", "c"], "$ref": "#"}},
    }
    verdict = guidance.verdict(schema, policy=Policy(engine_kind=Kind.JSON))
    assert pointers(verdict, "not_enforced") == ["/patternProperties"]


@pytest.mark.parametrize(
    "pattern", ["^(b|b{1,2})$", "^a*(b|b(aa)?)$", "^(1bb+|a*){2,}a$", r"^\w(bb1{2,}|\wb+){3,}$"]
)
def test_a_pattern_that_xgrammar_miscompiles_as_written_allows_just_its_texts(analyzer, pattern):
    texts = ["".join(letters) for length in range(8) for letters in product("ab1", repeat=length)]
    verdict = analyzer.verdict({"type": "string", "pattern": pattern})

    assert verdict.enforcement == "Full"
    assert analyzer.allows(verdict, texts) == [bool(re.search(pattern, text)) for text in texts]
