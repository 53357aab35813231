"""Writing patterns out never leaves a schema worse off than reporting them would."""

import pytest

from spyreform.constraint import Kind
from spyreform.verdict import Policy
from tests.harness.analysis import pointers

pytestmark = pytest.mark.slow

INTEGER = {"type": "integer"}


def string(pattern, **keywords):
    return {"type": "string", "pattern": pattern, **keywords}


def closed_object(properties, **keywords):
    return {"type": "object", "properties": properties, "additionalProperties": False, **keywords}


def test_a_lookahead_is_written_out_with_its_counts(analyzer):
    verdict = analyzer.verdict(string(r"^(?!\s*$).{1,50}$"))

    assert verdict.enforcement == "Full"
    assert analyzer.allows(verdict, ["a", ' "', "a" * 51, " "]) == [True, True, False, False]


def test_a_schema_has_one_allowance_and_copies_of_a_pattern_use_it_once(xgrammar):
    def gaps(counts):
        fields = {f"f{n}": string(rf"^.{{{count}}}!$") for n, count in enumerate(counts)}
        return pointers(xgrammar.verdict(closed_object(fields)), "not_enforced")

    assert gaps([400] * 5) == []
    assert gaps([400, 401]) == ["/properties/f1/pattern"]


@pytest.mark.parametrize("keywords", [{"pattern": "^(?!.*--)[a-z-]+$"}, {"not": {"pattern": "--"}}])
def test_a_string_has_both_its_length_and_its_lookahead(analyzer, keywords):
    verdict = analyzer.verdict({"type": "string", "maxLength": 63, **keywords})

    assert verdict.enforcement == "Full"
    assert analyzer.allows(verdict, ["a" * 63, "a" * 64, "a--b"]) == [True, False, False]


@pytest.mark.parametrize(
    ("keywords", "gap"), [({"pattern": r"\S"}, "/pattern"), ({"format": "email"}, "/maxLength")]
)
def test_where_not_both_can_be_had_prose_keeps_its_end_and_a_format_its_form(xgrammar, keywords, gap):
    verdict = xgrammar.verdict({"type": "string", "maxLength": 2000, **keywords})
    assert pointers(verdict, "not_enforced") == [gap]


def test_a_union_of_many_overlapping_patterns_is_served(xgrammar):
    words = ["error", "warn", "info", "debug", "trace", "fatal", "notice", "panic", "alert", "crit", "emerg"]
    verdict = xgrammar.verdict({"oneOf": [string(word) for word in words]})

    assert pointers(verdict, "not_enforced") == ["/oneOf"]
    assert xgrammar.allows(verdict, ["an error", "nothing"]) == [True, False]


@pytest.mark.parametrize("length", [65, 200])
def test_a_long_declared_name_beside_a_pattern_is_served(analyzer, length):
    name = ("abcdefghij" * 20)[:length]
    verdict = analyzer.verdict(closed_object({name: INTEGER}, patternProperties={"^[a-z]+$": {}}))

    assert analyzer.allows(verdict, [{name: 1, "b": "x"}, {"B": 1}]) == [True, False]
    assert verdict.enforcement == "Partial" or analyzer.allows(verdict, [{name: "x"}]) == [False]


def test_counts_that_are_too_large_only_together_are_all_that_is_given_up(guidance):
    lists = {f"list{n}": {"type": "array", "items": {"const": n}, "maxItems": 20_000} for n in range(5)}
    others = {"few": {"type": "array", "maxItems": 1}, "code": string("^(?!0)[0-9]+$")}
    verdict = guidance.verdict(closed_object(lists | others), policy=Policy(engine_kind=Kind.JSON))

    assert pointers(verdict, "not_enforced") == [f"/properties/{name}/maxItems" for name in lists]
    values = [{"list0": [0], "few": [1], "code": "10"}, {"few": [1, 2]}, {"code": "01"}]
    assert guidance.allows(verdict, values) == [True, False, False]


def test_a_regex_is_not_written_out_to_where_the_engine_would_time_out(xgrammar):
    verdict = xgrammar.verdict(regex=r"(?!\s*$).{1,60}")

    assert pointers(verdict, "not_enforced") == [""]
    assert verdict.engine.text.count("{") == 1
