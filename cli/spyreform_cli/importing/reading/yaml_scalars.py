"""Reads each unquoted scalar of a YAML schema as the type that the schema declares for it.

YAML 1.1 reads `NO` as false and `010` as 8, and YAML 1.2 reads `1.10` as 1.1. An author who lists these
under `type: string` means none of that.
"""

import re
from contextlib import suppress
from typing import Any

from spyreform.documents import DocumentError
from spyreform.documents.yaml_text import DocumentBuilder, read_yaml
from spyreform.schema.keywords import COMBINATORS, SUBSCHEMA_MAP_KEYWORDS, listed_types
from spyreform_cli.importing.notes import add_note
from spyreform_cli.importing.subschemas import NULLABLE, conjuncts

_BOOLEANS = dict.fromkeys(["y", "yes", "on"], True) | dict.fromkeys(["n", "no", "off"], False)
_GROUPED_DIGITS = re.compile(r"[-+]?[1-9][0-9]*(_[0-9]+)+(\.[0-9]+)?")
_BINARY = re.compile(r"[-+]?0b[01]+")
_OCTAL = re.compile(r"[-+]?0[0-7]+")
_YAML_1_1 = re.compile(r"^%YAML 1\.1|^[ -]*kind: *CustomResourceDefinition\b", re.MULTILINE)

_VALUES = ("const", "default", "example")
_LISTS_OF_VALUES = ("enum", "examples")
_TYPES_OF_KEYWORDS = {
    keyword: [type]
    for type, keywords in {
        "string": "title description pattern format required propertyName x-discriminator-value"
        " x-ms-discriminator-value",
        "boolean": "nullable x-nullable readOnly writeOnly deprecated uniqueItems additionalProperties"
        " additionalItems unevaluatedProperties storage x-kubernetes-int-or-string"
        " x-kubernetes-preserve-unknown-fields x-kubernetes-embedded-resource",
        "number": "minimum maximum multipleOf minLength maxLength minItems maxItems"
        " minProperties maxProperties",
    }.items()
    for keyword in keywords.split()
} | {keyword: ["number", "boolean"] for keyword in ("exclusiveMinimum", "exclusiveMaximum")}


class _Unquoted(str):
    value: Any
    """As YAML 1.2 reads it."""


class _SpellingBuilder(DocumentBuilder):
    # Room for the largest public APIs. Aliases still cannot expand without end.
    max_values, max_length = 2_000_000, 100_000_000

    def _plain(self, text: str) -> Any:
        scalar = _Unquoted(text)
        scalar.value = text
        # A hash such as 12e4567 is too large for a number.
        with suppress(DocumentError):
            scalar.value = super()._plain(text)
        return scalar


def read_with_declared_types(text: str) -> list[Any]:
    """The documents that are not empty. Raises DocumentError."""
    has_octals = bool(_YAML_1_1.search(text))
    spelt = (each.value for each in read_yaml(text, _SpellingBuilder))
    documents = (_ScalarResolver(each, has_octals=has_octals).schema(each, []) for each in spelt)
    return [each for each in documents if each is not None]


def _untyped(node: Any) -> Any:
    if isinstance(node, dict):
        return {key: _untyped(each) for key, each in node.items()}
    if isinstance(node, list):
        return list(map(_untyped, node))
    return node.value if isinstance(node, _Unquoted) else node


def _type_names(schema: dict[str, Any]) -> list[Any]:
    return ["null" if each is None else each for each in _untyped(listed_types(schema))]


class _ScalarResolver:
    def __init__(self, document: Any, *, has_octals: bool) -> None:
        self._document = document
        self._has_octals = has_octals

    def schema(self, node: Any, outer_types: list[Any]) -> Any:
        """Reads every mapping as a schema. One that is not a schema lacks the keywords, and is unaffected."""
        if isinstance(node, list):
            return [self.schema(each, outer_types) for each in node]
        if not isinstance(node, dict):
            return _untyped(node)
        types = self._types(node) or outer_types
        schema: dict[str, Any] = {}
        notes: list[str] = []
        for key, inner in node.items():
            if key in _VALUES or (key in _LISTS_OF_VALUES and isinstance(inner, list)):
                schema[key] = self._scalars(inner, types, notes if key in ("enum", "const") else [])
            elif key in (*SUBSCHEMA_MAP_KEYWORDS, "schemas") and isinstance(inner, dict):
                schema[key] = {name: self.schema(each, []) for name, each in inner.items()}
            elif key == "type" and inner and not isinstance(inner, dict):
                schema[key] = _type_names(node) if isinstance(inner, list) else _type_names(node)[0]
            elif key in _TYPES_OF_KEYWORDS and not isinstance(inner, dict):
                is_flag = key == "required" and not isinstance(inner, list)
                schema[key] = self._scalars(inner, [] if is_flag else _TYPES_OF_KEYWORDS[key], notes)
            else:
                inherited = ["string"] if key == "propertyNames" else types if key in COMBINATORS else []
                schema[key] = self.schema(inner, inherited)
        for note in notes:
            add_note(schema, note)
        return schema

    def _types(self, schema: dict[str, Any]) -> list[Any]:
        """Its own, or else those of what it refers to within the file."""
        parts = conjuncts(self._document, schema)
        if not (typed := next((each for each in parts if "type" in each), None)):
            return []
        flags = [each.get(flag) for each in parts for flag in NULLABLE]
        return _type_names(typed) + ["null"] * any(self._scalars(flags, ["boolean"], []))

    def _scalars(self, node: Any, types: list[Any], notes: list[str]) -> Any:
        if isinstance(node, list) and "array" not in types:
            return [self._scalars(each, types, notes) for each in node]
        if not isinstance(node, _Unquoted):
            return _untyped(node)
        text, value, takes_numbers = str(node), node.value, "number" in types or "integer" in types
        if takes_numbers and _OCTAL.fullmatch(text) and int(text, 8) != value:
            if self._has_octals:
                return int(text, 8)
            notes.append(
                f"{text} is read as {value}, and YAML 1.1 reads {int(text, 8)}. Write the one that is meant."
            )
        if "string" in types:
            is_declared = "boolean" in types if isinstance(value, bool) else takes_numbers
            if value is None:
                # NULL may be one of the words, but null is rather a slip for a nullable type.
                is_declared = "null" in types or text in ("", "~", "null")
            return value if is_declared else text
        if "boolean" in types and text.lower() in _BOOLEANS:
            return _BOOLEANS[text.lower()]
        if takes_numbers and (_GROUPED_DIGITS.fullmatch(text) or _BINARY.fullmatch(text)):
            return float(text) if "." in text else int(text, 0)
        return value
