"""Warnings about a JSON Schema that can be served, but may not do what its author wants."""

import re
from collections.abc import Iterator
from difflib import get_close_matches
from functools import lru_cache
from typing import Any

from spyreform.findings import Finding, FindingCode, warning
from spyreform.pointers import child
from spyreform.schema.formats import FORMATS, HINTS
from spyreform.schema.keywords import ANNOTATIONS, ASSERTIONS, subschemas
from spyreform.schema.source import Source

_KEYWORDS = {keyword.lower(): keyword for keyword in sorted({*ASSERTIONS, *ANNOTATIONS})}
_SHORT_FORMS = {"min": "minimum", "max": "maximum", "regex": "pattern", "ref": "$ref", "defs": "$defs"}
_BOUNDING_KEYWORDS = {"enum", "const", "allOf", "anyOf", "oneOf", "$ref"}
_IGNORED_EXTENSIONS = {
    "x-guidance": (
        "x-guidance is not passed on, since it can switch enforcement off.",
        "Set structuredOutputs.whitespace on the deployment.",
    ),
    "x-kubernetes-validations": (
        "The rules in x-kubernetes-validations are not run.",
        "Move them to spec.validations, where self is the whole answer.",
    ),
}

_FOREIGN_SYNTAX = [
    (re.compile(pattern), what, fix)
    for pattern, what, fix in [
        (r"\\[AZz]", "anchors from Python or PCRE", "Use ^ and $."),
        (r"\\[hHRKQG]", "an escape from PCRE", "Write the characters out in a class."),
        (r"\(\?P[<=]", "a Python named group", "Use a plain group."),
        (r"\(\?[a-zA-Z-]+[:)]", "inline flags", "Write both cases out, as in [Aa]."),
        (r"\(\?>|[*+?}]\+", "a possessive or atomic part", "Use a plain quantifier or group."),
        (r"\[:[a-z]+:\]", "a POSIX class", "Write the range out, as in [a-z]."),
        (r"\{,[0-9]+\}", "a count with no lower bound", "Write {0,n}."),
        (
            r"^/\^.*/[a-z]*$|^/.*\$/[a-z]*$|^/.*/[gimsu]{1,2}$",
            "JavaScript's slashes",
            "Remove the slashes and flags.",
        ),
    ]
]
_DOUBLED_BACKSLASH = re.compile(r"(?<!\\)\\\\[dws](?![a-z])")


def lint_schema(source: Source) -> Iterator[Finding]:
    if not source.assertions(""):
        yield warning(
            FindingCode.CONSTRAINS_NOTHING, "The schema allows any JSON.", "Give it a type and properties."
        )
    conditions: tuple[str, ...] = ()
    for pointer, schema in subschemas(source.root):
        assertions = source.assertions(pointer)
        # Nothing is generated from a subschema under `not` or `if`, so it needs no bound.
        if not f"{pointer}/".startswith(conditions):
            conditions += tuple(f"{child(pointer, each)}/" for each in ("not", "if") if each in schema)
            yield from _unbounded(assertions, pointer)
        for keyword in schema:
            yield from _keyword(schema, keyword, child(pointer, keyword), in_force=keyword in assertions)


def lint_regex(pattern: str, pointer: str) -> Iterator[Finding]:
    # Escaped signs and the insides of classes are plain characters, whatever they look like.
    syntax = re.sub(r"\\[^A-Za-z]|\\[pP]\{[^}]*\}|\[(?![^\]]*\[:)(?:\\.|[^\]\\])*\]", "_", pattern)
    for sign, what, fix in _FOREIGN_SYNTAX:
        if sign.search(syntax):
            message = f"The regex has {what}, which ECMA-262 does not."
            yield warning(FindingCode.REGEX_DIALECT, message, fix, pointer)
    if doubled := _DOUBLED_BACKSLASH.search(pattern):
        yield warning(
            FindingCode.REGEX_DIALECT,
            f"In the regex, {doubled[0]} means a backslash and then a letter.",
            "Double a backslash only inside double quotes.",
            pointer,
        )


def _unbounded(schema: dict[str, Any], pointer: str) -> Iterator[Finding]:
    types = schema.get("type", [])
    if schema.keys() & _BOUNDING_KEYWORDS:
        return
    if "string" in types and not schema.keys() & {"maxLength", "pattern", "format"}:
        yield warning(
            FindingCode.UNBOUNDED_STRING,
            "The model may write this string until it runs out of tokens.",
            "Set maxLength.",
            pointer,
        )
    is_tuple = "prefixItems" in schema or isinstance(schema.get("items"), list)
    if "array" in types and "maxItems" not in schema and not is_tuple:
        yield warning(
            FindingCode.UNBOUNDED_ARRAY,
            "The model may add items until it runs out of tokens.",
            "Set maxItems.",
            pointer,
        )


def _keyword(schema: dict[str, Any], keyword: str, pointer: str, *, in_force: bool) -> Iterator[Finding]:
    value = schema[keyword]
    if keyword in ASSERTIONS and not in_force:
        reason = "ignores keywords beside $ref" if "$ref" in schema else f"has no {keyword}"
        yield warning(
            FindingCode.IGNORED_KEYWORD,
            f"The draft that $schema names {reason}.",
            "Name draft 2020-12 in $schema, or remove $schema.",
            pointer,
        )
    elif keyword == "pattern":
        yield from lint_regex(value, pointer)
    elif keyword == "patternProperties":
        yield from (finding for pattern in value for finding in lint_regex(pattern, child(pointer, pattern)))
    elif keyword == "format" and "string" in schema.get("type", "string") and value not in FORMATS | HINTS:
        near = get_close_matches(value, FORMATS, n=1, cutoff=0.7)
        fix = f"Did you mean {near[0]}?" if near else "Use a pattern."
        yield warning(FindingCode.UNKNOWN_FORMAT, f"Nothing checks the format {value[:80]!r}.", fix, pointer)
    elif keyword in _IGNORED_EXTENSIONS:
        yield warning(FindingCode.IGNORED_KEYWORD, *_IGNORED_EXTENSIONS[keyword], pointer)
    elif keyword not in ASSERTIONS and keyword not in ANNOTATIONS and (meant := _nearest_keyword(keyword)):
        yield warning(
            FindingCode.UNKNOWN_KEYWORD,
            f"{keyword} is not a keyword, and has no effect.",
            f"Did you mean {meant}?",
            pointer,
        )


@lru_cache(maxsize=1024)
def _nearest_keyword(word: str) -> str | None:
    if word.startswith(("x-", "_")):
        return None
    word = word.lower().replace("_", "")
    near = get_close_matches(word, _KEYWORDS, n=1, cutoff=0.74 if len(word) <= 5 else 0.8)
    return _SHORT_FORMS.get(word) or (_KEYWORDS[near[0]] if near else None)
