"""Mistakes and monsters are turned away with a cause, and the compiler carries on."""

import pytest

from spyreform.analysis.compiler import CompileResult, CompileStatus
from spyreform.analysis.verdicts import Analyzer
from spyreform.api.deployment import Backend, Whitespace
from spyreform.constraint import Constraint, Kind
from spyreform.definition import Definition
from spyreform.verdict import Policy
from spyreform_sidecar.analysis.pool import LIMITS, AnalyzerPool, CompilerUnavailable
from tests.harness.analysis import errors
from tests.harness.manifests import closed_object, slow_to_compile
from tests.harness.memory import schema_that_takes

DRAFT_7 = {"$schema": "http://json-schema.org/draft-07/schema#"}


@pytest.mark.parametrize(
    ("schema", "code", "pointer", "advice"),
    [
        (closed_object(a={"type": "strng"}), "invalid_schema", "/properties/a/type", "Did you mean string?"),
        ("type: [string, null]", "invalid_schema", "/type", "in quotes"),
        ({"type": "array", "items": [{"type": "null"}]}, "invalid_schema", "/items", "prefixItems"),
        (closed_object(a={"$ref": "#/$defs/gone"}), "unresolved_reference", "/properties/a/$ref", "$defs"),
        (DRAFT_7 | {"pattern": r"^\{a}$"}, "invalid_schema", "/pattern", "plain bracket or brace"),
        ({"$ref": "other.json"}, "unresolved_reference", "/$ref", "nothing is ever fetched"),
        ({"$schema": "http://json-schema.org/draft-03/schema#"}, "unknown_draft", "/$schema", "2020-12"),
        ({"$ref": "#"}, "circular_reference", "/$ref", "definition"),
        (closed_object(a={"enum": []}), "unsatisfiable", "/properties/a", "empty enum"),
        ({"type": "integer", "minimum": 2, "maximum": 1}, "unsatisfiable", "", "crossed bounds"),
        ({"allOf": [{"type": "string"}, {"type": "null"}]}, "unsatisfiable", "", "clashing types"),
        (closed_object(next={"$ref": "#"}), "unsatisfiable", "", "optional"),
        (closed_object(next={"$ref": "#", "type": "null"}), "unsatisfiable", "/properties/next", "clashing"),
    ],
)
def test_a_broken_schema_is_rejected_with_its_place_and_a_fix(guidance, schema, code, pointer, advice):
    verdict = guidance.verdict(schema)
    assert (verdict.accepted, errors(verdict)) == (False, [(code, pointer)])
    assert advice in verdict.findings[0].fix


@pytest.mark.parametrize(
    ("spec", "code"),
    [
        ({"regex": "(a"}, "invalid_regex"),
        ({"grammar": "root ::= missing"}, "backend_refused"),
        ({"structuralTag": {"type": "structural_tag"}}, "invalid_structural_tag"),
    ],
)
def test_other_broken_constraints_are_rejected(analyzer, spec, code):
    assert errors(analyzer.verdict(**spec)) == [(code, "")]


@pytest.mark.slow
def test_a_compile_over_budget_is_stopped(xgrammar):
    verdict = xgrammar.verdict(slow_to_compile(6000), policy=Policy(compile_budget_seconds=1))
    assert errors(verdict) == [("compile_timeout", "")]
    assert xgrammar.verdict({"type": "boolean"}).accepted


@pytest.mark.parametrize(("slow", "accepted"), [({"json"}, True), ({"json", "grammar"}, False)])
def test_a_schema_that_runs_over_budget_is_tried_once_as_a_grammar(guidance, monkeypatch, slow, accepted):
    analyzer, tried = Analyzer(guidance.compiler, Backend.GUIDANCE, Whitespace.COMPACT), []
    compile_really = guidance.compiler.compile

    def compile_slowly(request, seconds):
        tried.append(request.kind)
        timed_out = CompileResult(outcome=CompileStatus.TIMEOUT)
        return timed_out if request.kind in slow else compile_really(request, seconds)

    monkeypatch.setattr(guidance.compiler, "compile", compile_slowly)
    definition = Definition(constraint=Constraint(kind=Kind.JSON, text='{"type": "boolean"}'))

    assert (analyzer.verdict(definition, Policy()).accepted, tried) == (accepted, ["json", "grammar"])


def test_a_schema_too_deep_to_analyse_is_rejected(guidance):
    chain = {f"d{number}": {"$ref": f"#/$defs/d{number + 1}", "minimum": number} for number in range(600)}
    verdict = guidance.verdict({"$ref": "#/$defs/d0", "$defs": chain | {"d600": {"type": "integer"}}})
    assert errors(verdict) == [("too_complex", "")]


@pytest.mark.slow
def test_a_schema_past_the_memory_limit_is_rejected_and_a_smaller_one_is_not(guidance):
    assert errors(guidance.verdict(schema_that_takes(LIMITS.memory_bytes * 3 // 2))) == [("too_complex", "")]
    assert guidance.verdict(schema_that_takes(LIMITS.memory_bytes // 20)).accepted


async def test_a_missing_compiler_is_no_verdict(tmp_path):
    async with AnalyzerPool(tmp_path / "nobody.sock") as analyzer:
        with pytest.raises(CompilerUnavailable):
            await analyzer.build()
