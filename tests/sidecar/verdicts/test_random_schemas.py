"""The real grammar of a random schema allows what `jsonschema` does, and if it is Full, nothing else."""

from collections import Counter
from random import Random

import pytest
from jsonschema import Draft202012Validator

from benchmarks.instances import texts_of, with_awkward_strings
from spyreform.constraint import Kind
from spyreform.verdict import Policy
from tests.harness.analysis import errors, pointers
from tests.harness.random_schemas import (
    random_object,
    random_object_schema,
    random_schema,
    random_string,
    random_string_schema,
    random_value,
)

pytestmark = pytest.mark.slow

in_either_form = pytest.mark.parametrize(
    "policy", [Policy(), Policy(engine_kind=Kind.GRAMMAR)], ids=["chosen", "grammar"]
)


@in_either_form
def test_every_valid_value_has_a_text(analyzer, policy):
    written = 0
    for random in map(Random, range(80)):
        schema, values = random_schema(random), [random_value(random, depth=1) for _ in range(20)]
        verdict = analyzer.verdict(schema, policy=policy)
        if not verdict.accepted or any("no type" in each.message for each in verdict.findings):
            continue
        # Undeclared names are no loss, but without them the value may be another one's.
        is_closed = pointers(verdict, "narrower")
        for value in filter(Draft202012Validator(schema).is_valid, values):
            if not (is_closed and "{" in str(value)):
                for each in (value, with_awkward_strings(value, schema)):
                    assert any(analyzer.allows_texts(verdict, texts_of(each, schema))), (schema, each)
                    written += 1
    assert written > 300


@in_either_form
def test_full_means_that_no_invalid_value_is_allowed(analyzer, policy):
    seen = Counter()
    for seed in range(80):
        random = Random(seed)
        schema, values = random_schema(random), [random_value(random) for _ in range(60)]
        validity = list(map(Draft202012Validator(schema).is_valid, values))

        verdict = analyzer.verdict(schema, policy=policy)

        seen[verdict.enforcement] += 1
        if not verdict.accepted:
            assert ([code for code, _ in errors(verdict)], any(validity)) == (["unsatisfiable"], False), (
                schema
            )
        elif verdict.enforcement == "Full":
            for value, valid, allowed in zip(values, validity, analyzer.allows(verdict, values), strict=True):
                assert valid or not allowed, (schema, value)
                seen["allowed"] += allowed
    assert seen["Full"] > 30 and seen["allowed"] > 300


def one_member(random):
    # Two would have to come in the declared order.
    return dict(list(random_object(random).items())[:1])


def stated_object_schema(random):
    # Left unsaid, xgrammar would write no undeclared names.
    return random_object_schema(random) | {"additionalProperties": True}


@in_either_form
@pytest.mark.parametrize(
    ("make_schema", "make_value"), [(random_string_schema, random_string), (stated_object_schema, one_member)]
)
def test_patterns_that_are_written_out_allow_the_valid_values_and_no_others(
    analyzer, policy, make_schema, make_value
):
    full = 0
    for random in map(Random, range(80)):
        schema, values = make_schema(random), [make_value(random) for _ in range(60)]
        validity = list(map(Draft202012Validator(schema).is_valid, values))

        verdict = analyzer.verdict(schema, policy=policy)

        if verdict.enforcement == "Full":
            full += 1
            assert analyzer.allows(verdict, values) == validity, schema
        assert verdict.accepted or not any(validity), schema
    assert full > 50
