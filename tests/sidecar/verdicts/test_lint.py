"""Warnings: each names its place and a fix, and none keeps a schema from being served."""

import pytest

from spyreform.analysis.verdicts import SLOW_CPU_SECONDS, Analyzer
from spyreform.api.deployment import Backend, Whitespace
from spyreform.constraint import Constraint, Kind
from spyreform.definition import Definition
from spyreform.verdict import Policy
from tests.harness.analysis import pointers
from tests.harness.manifests import closed_object

BOOLEAN = {"type": "boolean"}
DRAFT_7 = {"$schema": "http://json-schema.org/draft-07/schema#"}
BESIDE_A_REFERENCE = {"$ref": "#/definitions/a", "definitions": {"a": BOOLEAN}} | BOOLEAN


def string(**keywords):
    return {"type": "string", **keywords}


@pytest.mark.parametrize(
    ("schema", "code", "pointer", "fix"),
    [
        (closed_object(a=string()), "unbounded_string", "/properties/a", "maxLength"),
        ({"type": "array", "items": BOOLEAN}, "unbounded_array", "", "maxItems"),
        ({"title": "Anything"}, "constrains_nothing", "", "type"),
        (BOOLEAN | {"desription": "Any."}, "unknown_keyword", "/desription", "description"),
        (string(format="url"), "unknown_format", "/format", "pattern"),
        (string(pattern=r"^(?P<year>[0-9]{4})$"), "regex_dialect", "/pattern", "plain group"),
        (string(pattern="/[a-z]+/i"), "regex_dialect", "/pattern", "slashes"),
        (string(pattern=r"^C:\\d$"), "regex_dialect", "/pattern", "Double a backslash"),
        (DRAFT_7 | BESIDE_A_REFERENCE, "ignored_keyword", "/type", "2020-12"),
        (BOOLEAN | {"x-guidance": {"lenient": True}}, "ignored_keyword", "/x-guidance", "whitespace"),
        (
            BOOLEAN | {"x-kubernetes-validations": [{"rule": "self"}]},
            "ignored_keyword",
            "/x-kubernetes-validations",
            "spec.validations",
        ),
        (
            {"type": "object", "properties": {"a": {"enum": []}}},
            "unsatisfiable",
            "/properties/a",
            "empty enum",
        ),
    ],
)
def test_a_doubtful_schema_is_served_with_a_warning(guidance, schema, code, pointer, fix):
    verdict = guidance.verdict(schema, policy=Policy(reject_mistakes=True))
    [finding] = [finding for finding in verdict.findings if finding.code == code]
    assert (verdict.accepted, finding.severity, finding.pointer) == (True, "warning", pointer)
    assert fix in finding.fix
    assert "x-guidance" not in verdict.engine.text


def test_a_string_that_is_only_tested_for_needs_no_bound(guidance):
    schema = closed_object(nothing=string(), a={"enum": [1, "a"], "not": string()})

    findings = guidance.verdict(schema).findings

    assert [each.pointer for each in findings if each.code == "unbounded_string"] == ["/properties/nothing"]


@pytest.mark.parametrize(
    ("spec", "place", "pointer"),
    [
        ({"jsonSchema": closed_object(a=string(pattern="/^a$/"))}, "/properties/a", "/properties/a/pattern"),
        ({"regex": "/^a$/"}, "", ""),
    ],
)
def test_a_pattern_that_its_dialect_makes_impossible_is_rejected_with_that_cause(
    guidance, spec, place, pointer
):
    findings = [(each.severity, each.code, each.pointer) for each in guidance.verdict(**spec).findings]
    assert findings == [("error", "unsatisfiable", place), ("warning", "regex_dialect", pointer)]


def test_a_careful_schema_gets_no_warning(analyzer):
    schema = closed_object(
        nullable={"enum": ["a", "b"], "x-order": 1},
        requierd={"type": "array", "items": string(pattern=r"^[(?i)]\+[a-z]{1,8}$"), "maxItems": 3},
        day=string(format="date", description="A day.", examples=[{"tpye": "string"}]),
    )
    assert analyzer.verdict(schema, generation={"maxTokens": 100}).findings == []


def test_a_regex_in_another_dialect_is_named(analyzer):
    assert pointers(analyzer.verdict(regex="(?P<code>[a-z]{3})"), "regex_dialect") == [""]


@pytest.mark.parametrize(
    "spec",
    [
        {"jsonSchema": closed_object(a=string(minLength=90, maxLength=100))},
        {"jsonSchema": string(), "examples": {"valid": ['"' + "a" * 90 + '"']}},
        {"regex": "[a-z]{90}"},
        {"choice": ["a", "b" * 90]},
    ],
)
def test_max_tokens_must_leave_room_for_an_answer(guidance, spec):
    assert pointers(guidance.verdict(**spec, generation={"maxTokens": 10}), "max_tokens_too_small")
    assert not pointers(guidance.verdict(**spec, generation={"maxTokens": 200}), "max_tokens_too_small")


def test_a_slow_compile_is_named(guidance):
    class OnASlowMachine:
        probe = guidance.compiler.probe

        def compile(self, *arguments):
            result = guidance.compiler.compile(*arguments)
            return result.model_copy(update={"cpu_seconds": result.cpu_seconds + SLOW_CPU_SECONDS})

    analyzer = Analyzer(OnASlowMachine(), Backend.GUIDANCE, Whitespace.COMPACT)
    verdict = analyzer.verdict(Definition(constraint=Constraint(kind=Kind.REGEX, text="a")), Policy())
    assert [finding.code for finding in verdict.findings] == ["slow_compile"]


def test_a_large_count_is_named_although_bytes_compile_it_quickly(xgrammar):
    assert pointers(xgrammar.verdict(regex=r"[\w\s.,]{1,2000}x[\w\s]{16}"), "slow_compile")


def test_a_grammar_that_cannot_end_is_named(xgrammar):
    assert pointers(xgrammar.verdict(grammar='root ::= "a" root'), "never_ends") == [""]
