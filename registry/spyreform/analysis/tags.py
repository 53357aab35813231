"""Analyses a structural tag, and each JSON Schema in it."""

import re
from collections.abc import Iterator
from typing import Any

from spyreform.analysis.compiler import CompileRequest, CompileResult, CompileStatus
from spyreform.analysis.context import Analysis, AnalysisContext
from spyreform.analysis.forms import REFUSALS
from spyreform.analysis.masks import mask_findings
from spyreform.analysis.schemas import SchemaAnalysis
from spyreform.api.deployment import Backend
from spyreform.constraint import Kind
from spyreform.documents import compact_json, parse_document
from spyreform.findings import ConstraintError, Finding, FindingCode, warning
from spyreform.lowering import Feature
from spyreform.lowering.gaps import not_enforced
from spyreform.pointers import child, follow, parent, steps
from spyreform.schema.tags import invalid_tag, schema_pointers
from spyreform.validation import OutputValidator


def analyze_structural_tag(context: AnalysisContext) -> Analysis:
    """Each schema is tried alone: vLLM checks nothing inside a tag, and a random walk never opens one."""
    tag = parse_document(context.definition.constraint.text)
    _check_form(tag, context.backend)
    schemas = {pointer: _analysis_at(pointer, tag, context) for pointer in schema_pointers(tag)}
    validator = OutputValidator(context.definition.constraint)

    requests = [schema.form.request for schema in schemas.values()]
    findings = list(_about_triggers(tag, context.backend))
    for (pointer, schema), first in zip(schemas.items(), context.probe(requests), strict=True):
        result = _choose_form(schema, first, context)
        if Feature.SCHEMAS_IN_TAGS not in context.features:
            reason, fix = "Inside a structural tag it allows any JSON.", "Use xgrammar."
            findings.append(not_enforced(context.backend, pointer, reason, keyword="the schema", fix=fix))
        findings += schema.findings(result.samples)
        slow = mask_findings(result, reject=context.policy.reject_slow_masks)
        findings += (each.model_copy(update={"pointer": pointer}) for each in slow)
        element, key = follow(tag, parent(pointer)), steps(pointer)[-1]
        element[key] = schema.form.lowered.schema
        if schema.form.kind is Kind.GRAMMAR:
            del element[key]
            element.pop("style", None)
            element |= {"type": "grammar", "grammar": schema.form.request.text}
    text = compact_json(_with_grammars(tag))
    shared = max((schema.form.request.shared for schema in schemas.values()), default="")
    request = CompileRequest(kind=Kind.STRUCTURAL_TAG, text=text, shared=shared)
    return Analysis(context.compile(request), validator, findings)


def _analysis_at(pointer: str, tag: Any, context: AnalysisContext) -> SchemaAnalysis:
    is_json = follow(tag, parent(pointer)).get("style", "json") == "json"
    kind = None if is_json and context.backend is Backend.XGRAMMAR else Kind.JSON
    # In a tag, xgrammar allows any whitespace, and models are trained to write some there.
    return SchemaAnalysis(context, follow(tag, pointer), kind, compact=False, prefix=pointer)


def _choose_form(schema: SchemaAnalysis, result: CompileResult, context: AnalysisContext) -> CompileResult:
    """Only patterns are worth a compile of their own with the real tokenizer, to time their masks."""
    while result.outcome in REFUSALS and schema.choose_again(result):
        [result] = context.probe([schema.form.request])
    if result.outcome is CompileStatus.COMPILED and '"pattern' in compact_json(schema.form.lowered.schema):
        result = context.compiler.compile(schema.form.request, context.budget_seconds)
        while schema.choose_again(result):
            result = context.compiler.compile(schema.form.request, context.budget_seconds)
    return result


def _with_grammars(tag: dict[str, Any]) -> dict[str, Any]:
    """`structures` can hold only schemas. This is the `format` that xgrammar itself makes of them."""
    if not any("grammar" in each for each in tag.get("structures", ())):
        return tag
    tags = [
        {
            "type": "tag",
            "begin": each["begin"],
            "content": {"type": "grammar", "grammar": each["grammar"]}
            if "grammar" in each
            else {"type": "json_schema", "json_schema": each["schema"]},
            "end": each["end"],
        }
        for each in tag["structures"]
    ]
    triggered = {"type": "triggered_tags", "triggers": tag["triggers"], "tags": tags}
    return {"type": "structural_tag", "format": triggered}


def _check_form(tag: Any, backend: Backend) -> None:
    if not isinstance(tag, dict) or not tag.keys() & {"format", "structures"}:
        raise invalid_tag("The structural tag has neither `format` nor `structures`.")
    if backend is Backend.GUIDANCE and "structures" not in tag:
        raise ConstraintError(
            FindingCode.UNSUPPORTED_KIND,
            "guidance has no structural tags in the `format` form.",
            pointer="/format",
            fix="Write it with `structures` and `triggers`, or use xgrammar.",
        )


def _about_triggers(tag: dict[str, Any], backend: Backend) -> Iterator[Finding]:
    triggers = tag.get("triggers")
    for index, trigger in enumerate(triggers if isinstance(triggers, list) else []):
        if backend is Backend.GUIDANCE and re.fullmatch("<.*>", str(trigger)):
            yield warning(
                FindingCode.BACKEND_QUIRK,
                "guidance takes this trigger for a special token, and refuses it if the model lacks one.",
                "Unless it is one, leave the closing > out of the trigger.",
                child("/triggers", index),
            )
