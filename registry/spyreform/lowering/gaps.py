"""The finding for a keyword that a backend does not enforce while decoding."""

from spyreform.findings import Finding, FindingCode, warning
from spyreform.pointers import steps

_FIXES = {
    "uniqueItems": "Remove it, or list up to nine possible items with enum.",
    "contains": "Use one contains, without minContains, maxContains or prefixItems.",
    "oneOf": "Use anyOf, or give every branch a required property with a const of its own.",
    "not": "Say what is allowed instead, with enum, pattern or anyOf.",
    "if": "Write the cases out with anyOf, each with a const for the property that decides.",
    "anyOf": "Combine fewer unions with each other.",
    "allOf": "Combine fewer unions with each other.",
    "multipleOf": "Use a smaller or rounder divisor, or list the values with enum.",
    "pattern": "Use one pattern with only characters, classes, groups and repetition.",
    "format": "Use a pattern alone instead.",
    "minLength": "Use a smaller length, or a simpler pattern beside it.",
    "maxLength": "Use a smaller length, or a simpler pattern beside it.",
    "patternProperties": "Use patterns that match neither the same names nor a declared property.",
    "propertyNames": "Use an enum or a short pattern, or declare no properties beside it.",
    "minProperties": "Use required.",
    "maxProperties": "Declare no more properties than are allowed, and set additionalProperties: false.",
    "unevaluatedProperties": "Set additionalProperties in each branch instead.",
    "$dynamicRef": "Use $ref.",
    "$recursiveRef": "Use $ref.",
}


def not_enforced(
    backend: str, pointer: str, reason: str = "", *, keyword: str = "", fix: str = ""
) -> Finding:
    keyword = keyword or next(reversed(steps(pointer)), "the schema")
    message = f"{backend} does not enforce {keyword} here while decoding. {reason}".strip()
    fix = fix or _FIXES.get(keyword, "Remove it, or use a backend that enforces it.")
    return warning(FindingCode.NOT_ENFORCED, message, fix, pointer)
