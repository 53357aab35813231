"""Lowering keeps a schema's meaning, with `jsonschema` as the oracle."""

from collections import Counter
from random import Random

import pytest
from jsonschema import Draft202012Validator, validators

from spyreform.findings import ConstraintError
from spyreform.lowering import Feature, Target, lower
from spyreform.pointers import follow, parent, steps
from spyreform.schema.source import Source
from tests.harness.random_schemas import (
    random_object,
    random_object_schema,
    random_schema,
    random_string,
    random_string_schema,
    random_value,
)

pytestmark = pytest.mark.slow

EVERY_FEATURE = frozenset(Feature)
BOTH = [False, True]


def some_features(random):
    # The oracle reads an object as open by default, so the backend must too.
    return frozenset(each for each in Feature if random.random() < 0.7) | {Feature.OPEN_BY_DEFAULT}


def some_features_with_names_first(random):
    # The oracle also holds a declared name to the patterns that it matches.
    return some_features(random) | {Feature.NAMES_BEFORE_PATTERNS}


def breaks_a_gap(root, gaps, value):
    """Whether the value fails one of the very keywords that are reported, wherever that applies to it."""
    reported = {(id(follow(root, parent(gap))), steps(gap)[-1]) for gap in gaps}
    # Patterns decide which names are additional.
    reported |= {(at, "additionalProperties") for at, keyword in reported if keyword == "patternProperties"}
    broken = []

    def watched(keyword, check):
        def watching(validator, given, instance, schema):
            errors = list(check(validator, given, instance, schema) or ())
            broken.extend(errors if (id(schema), keyword) in reported else ())
            return errors

        return watching

    checks = {keyword: watched(keyword, check) for keyword, check in Draft202012Validator.VALIDATORS.items()}
    list(validators.extend(Draft202012Validator, checks)(root).iter_errors(value))
    return bool(broken)


def test_a_gap_excuses_only_its_own_keyword():
    schema = {"minLength": 2, "pattern": "^a"}
    assert [breaks_a_gap(schema, ["/pattern"], value) for value in ("bb", "a")] == [True, False]


@pytest.mark.parametrize(
    ("make_schema", "make_value", "features", "gaps"),
    [
        pytest.param(random_schema, random_value, lambda _: EVERY_FEATURE, BOTH, id="any-all"),
        pytest.param(random_schema, random_value, some_features, BOTH, id="any-some"),
        pytest.param(random_object_schema, random_object, lambda _: EVERY_FEATURE, [False], id="objects-all"),
        pytest.param(
            random_object_schema, random_object, some_features_with_names_first, BOTH, id="objects-some"
        ),
        pytest.param(random_string_schema, random_string, some_features, BOTH, id="strings-some"),
    ],
)
def test_no_valid_value_is_lost_and_no_invalid_one_is_gained_without_a_gap(
    make_schema, make_value, features, gaps
):
    seen = Counter()
    for seed in range(600):
        random = Random(seed)
        schema, values = make_schema(random), [make_value(random) for _ in range(60)]
        try:
            result = lower(Source(schema), Target("test", features(random)))
            lowered, reported = result.schema, result.gaps
        except ConstraintError:
            lowered, reported = False, {}
        before, after = Draft202012Validator(schema), Draft202012Validator(lowered)

        for value in values:
            valid, allowed = before.is_valid(value), after.is_valid(value)
            assert allowed == valid or (allowed and breaks_a_gap(schema, reported, value)), (
                str(schema),
                list(reported),
                value,
            )
            seen[valid, bool(reported)] += 1
        for pointer in reported:
            follow(schema, pointer)
    assert min(seen[valid, has_gaps] for valid in (True, False) for has_gaps in gaps) > 500


def test_merged_properties_keep_the_order_in_which_they_were_written():
    def having(*names):
        return {"type": "object", "properties": {name: {"type": "null"} for name in names}}

    schema = {
        "allOf": [{"$ref": "#/$defs/base"}, having("a", "z")],
        **having("m"),
        "$defs": {"base": having("z", "y")},
    }
    assert list(lower(Source(schema), Target("test", EVERY_FEATURE)).schema["properties"]) == [
        "z",
        "y",
        "a",
        "m",
    ]


@pytest.mark.parametrize("wrap", [lambda condition: condition, lambda condition: {"allOf": [condition, {}]}])
@pytest.mark.parametrize(
    "condition",
    [
        {"if": {"properties": {"verdict": {"const": 1}}}, "then": {"properties": {"extra": {}}}},
        {"dependentSchemas": {"verdict": {"properties": {"extra": {}, "verdict": {"const": 1}}}}},
    ],
)
def test_a_condition_that_is_written_first_does_not_reorder_the_properties(condition, wrap):
    schema = wrap(condition) | {"type": "object", "properties": {"reasons": {}, "verdict": {}}}
    cases = lower(Source(schema), Target("test", EVERY_FEATURE)).schema["anyOf"]

    assert [list(case["properties"]) for case in cases if "extra" in case["properties"]] == [
        ["reasons", "verdict", "extra"]
    ]
    assert {next(iter(case["properties"])) for case in cases} == {"reasons"}
