"""Words the findings that reject a constraint."""

import re
from difflib import get_close_matches
from typing import Any

from spyreform.analysis.compiler import CompileResult, CompileStatus
from spyreform.analysis.lint import lint_regex
from spyreform.analysis.wrappers import is_wrapper_key, looks_like_schema, wrapped_schema, wrapper_around
from spyreform.findings import Finding, FindingCode, error
from spyreform.pointers import child, follow, steps
from spyreform.schema.keywords import TYPES, subschemas
from spyreform.schema.source import Source

_PYTHON_TYPES = {
    "dict": "object",
    "list": "array",
    "str": "string",
    "float": "number",
    "int": "integer",
    "bool": "boolean",
}
_SIMPLIFY = "Use fewer optional properties and enum values, and smaller counts in patterns and lengths."


TOO_COMPLEX = error(
    FindingCode.TOO_COMPLEX,
    "Analysing the constraint takes more time or memory than is allowed.",
    "Use fewer nested allOf, anyOf and oneOf, simplify its patterns, or split it.",
)


def failed_compile(result: CompileResult, backend: str, budget_seconds: int) -> Finding:
    # The first lines name the fault; some libraries go on to print the whole grammar, or their stack.
    cause = re.sub(r"\s+", " ", result.message.partition("<backtrace>")[0])[:300].rstrip(". ")
    match result.outcome:
        case CompileStatus.TIMEOUT:
            return error(
                FindingCode.COMPILE_TIMEOUT,
                f"{backend} does not compile it within the budget of {budget_seconds} s.",
                f"{_SIMPLIFY} Or raise structuredOutputs.compileBudgetSeconds.",
            )
        case CompileStatus.NEAR_ENGINE_LIMIT:
            return error(
                FindingCode.COMPILE_NEAR_ENGINE_LIMIT,
                f"With {backend}, it comes too close to vLLM's limit on compile time, which ends an engine.",
                "Use smaller counts in repetitions, or + in their place, or the guidance backend.",
            )
        case CompileStatus.CRASHED:
            return error(
                FindingCode.COMPILE_CRASHED, f"{backend} runs out of memory or crashes on it.", _SIMPLIFY
            )
        case CompileStatus.STUCK:
            return error(
                FindingCode.GRAMMAR_STUCK,
                f"{backend} compiles it, but gives up while decoding: {cause}.",
                "Make sure that every rule can end, and simplify its patterns.",
            )
    return error(
        FindingCode.BACKEND_REFUSED,
        f"{backend} refuses it: {cause}.",
        "Correct what it names, or use another backend.",
    )


def explain_invalid(finding: Finding, schema: Any) -> Finding:
    """Makes the validator's error about a schema more specific, and adds a fix."""
    if finding.code == FindingCode.UNRESOLVED_REFERENCE:
        return _locate_reference(finding, schema)
    if finding.code != FindingCode.INVALID_SCHEMA:
        return finding
    pointer = finding.pointer
    # A wrapper has a `type` or a `format` of its own, and tools come in a list.
    is_wrapper = pointer in ("", "/type", "/format") and not looks_like_schema(schema)
    if is_wrapper and (inner := wrapped_schema(schema, "")) and is_wrapper_key(steps(inner)[-1]):
        return wrapper_around(inner).as_error()
    try:
        value, keyword = follow(schema, pointer), steps(pointer)[-1]
    except LookupError:
        return finding.model_copy(update={"fix": "Write a schema such as {type: string}."})
    update = {"fix": _fix_for_value(keyword, value)}
    if keyword == "type" and not isinstance(value, dict):
        wrong = [name for name in (value if isinstance(value, list) else [value]) if name not in TYPES]
        update |= _about_type(wrong[0]) if wrong else {}
    return finding.model_copy(update=update)


def _about_type(name: Any) -> dict[str, str]:
    if name is None:
        return {
            "message": "A type is a name, and this is the value null.",
            "fix": 'Put it in quotes: "null".',
        }
    text = str(name)[:80]
    near = _PYTHON_TYPES.get(text) or next(iter(get_close_matches(text.lower(), TYPES)), None)
    fix = f"Did you mean {near}?" if near else f"Use one of {', '.join(TYPES)}."
    return {"message": f"{text!r} is not a type of JSON Schema.", "fix": fix}


def _fix_for_value(keyword: str, value: Any) -> str:
    match keyword, value:
        case "items", list():
            return "Use prefixItems for a tuple, or name draft 7 in $schema."
        case "exclusiveMinimum" | "exclusiveMaximum", bool():
            return "Give it the bound itself, or name draft 4 in $schema."
        case "required", bool():
            return "List the property's name in the `required` of the object around it."
        case "pattern", str():
            fix = "Write it in the syntax of ECMA-262, with a backslash before each plain bracket or brace."
            return next((each.fix for each in lint_regex(value, "")), fix)
    return "Correct the value, or name the schema's draft in $schema."


def _locate_reference(finding: Finding, schema: Any) -> Finding:
    source = Source(schema)
    for pointer, each in subschemas(schema):
        reference = each.get("$ref")
        if isinstance(reference, str) and source.resolve(pointer, reference) is None:
            return error(
                FindingCode.UNRESOLVED_REFERENCE,
                f"The reference {reference[:200]!r} leads nowhere in this schema.",
                "Correct it, or put its target under $defs: nothing is ever fetched.",
                child(pointer, "$ref"),
            )
    if "meta-schema" in finding.message:
        return error(
            FindingCode.UNKNOWN_DRAFT,
            "$schema names no draft that Spyreform knows.",
            "Name draft 4, 6, 7, 2019-09 or 2020-12, or remove it.",
            "/$schema",
        )
    return finding
