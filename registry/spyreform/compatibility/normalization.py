"""Rewrites a schema in draft 2020-12, with only the keywords that the output validator applies.

Two revisions can then be compared whatever their drafts, annotations and names of definitions.
"""

from itertools import combinations
from typing import Any

from spyreform.compatibility.forms import Form, are_disjoint, form_of
from spyreform.pointers import child, follow
from spyreform.schema.drafts import Draft
from spyreform.schema.formats import FORMATS
from spyreform.schema.keywords import EXCLUSIVE_BOUNDS, SUBSCHEMA_KEYWORDS, SUBSCHEMA_MAP_KEYWORDS, subschemas
from spyreform.schema.source import Source

CLOSING_KEYWORDS = ("additionalProperties", "unevaluatedProperties")


class IncomparableError(Exception):
    """The schema has something that no form can hold. The text says what."""


def normalize(source: Source, pointer: str = "", *, tolerant: bool = False) -> Form:
    """With `tolerant`, the schema as read by a client that ignores unknown fields."""
    normalizer = _Normalizer(source)
    root = normalizer.reference(pointer, tolerant)
    while normalizer.pending:
        name, target, opened = normalizer.pending.pop()
        normalizer.definitions[name] = normalizer.schema(target, opened)
    return form_of({**root, "$defs": normalizer.definitions})


def forbids_everything(schema: Any) -> bool:
    return schema is False or schema in ({"not": {}}, {"not": True})


class _Normalizer:
    def __init__(self, source: Source) -> None:
        self._source = source
        self._names: dict[tuple[str, bool], str] = {}
        self.pending: list[tuple[str, str, bool]] = []
        self.definitions: dict[str, Any] = {}

    def reference(self, pointer: str, opened: bool) -> dict[str, str]:
        if (pointer, opened) not in self._names:
            self._names[pointer, opened] = name = str(len(self._names))
            self.pending.append((name, pointer, opened))
        return {"$ref": f"#/$defs/{self._names[pointer, opened]}"}

    def schema(self, pointer: str, opened: bool) -> Any:
        if isinstance(boolean := follow(self._source.root, pointer), bool):
            return boolean
        keywords = self._source.assertions(pointer)
        normalized: dict[str, Any] = {}
        for keyword in keywords:
            part = self._keyword(keywords, pointer, keyword, opened)
            if part.keys() & {*normalized, "allOf"}:
                normalized.setdefault("allOf", []).extend(part.get("allOf", [part]))
            else:
                normalized |= part
        return normalized

    def _keyword(self, keywords: dict[str, Any], pointer: str, keyword: str, opened: bool) -> dict[str, Any]:
        value, location = keywords[keyword], child(pointer, keyword)

        def branches() -> list[Any]:
            return [self.schema(each, opened) for each in self._source.applied(pointer, keyword)]

        match keyword:
            case "$dynamicRef" | "$recursiveRef" if self._has_inner_resources():
                raise IncomparableError(f"{keyword} leads to different places, depending on the way to it")
            case "$ref" | "$dynamicRef" | "$recursiveRef":
                target = self._source.resolve(pointer, value)
                return {"$ref": value} if target is None else self.reference(target, opened)
            case _ if opened and keyword in CLOSING_KEYWORDS and forbids_everything(value):
                return {}
            # These ask what a value is not, so opening an object inside them would allow less.
            case "not" | "if":
                return {keyword: self.schema(location, False)}
            case "contains" if "maxContains" in keywords:
                return {keyword: self.schema(location, False)}
            case "oneOf" if opened and self._are_exclusive(self._source.applied(pointer, keyword)):
                return {"anyOf": branches()}  # Once they are open, several branches may fit one output.
            case "allOf" | "anyOf" | "oneOf" | "prefixItems":
                return {keyword: branches()}
            case "items" if isinstance(value, list):
                return {"prefixItems": branches()} if value else {}
            case "additionalItems":
                is_tuple = isinstance(keywords.get("items"), list)
                return {"items": self.schema(location, opened)} if is_tuple else {}
            case _ if keyword in SUBSCHEMA_KEYWORDS:
                return {keyword: self.schema(location, opened)}
            case _ if keyword in SUBSCHEMA_MAP_KEYWORDS:
                named = {
                    name: {"required": each}
                    if isinstance(each, list)
                    else self.schema(child(location, name), opened)
                    for name, each in value.items()
                }
                return {"dependentSchemas" if keyword == "dependencies" else keyword: named}
            case "minimum" | "maximum" if keywords.get(exclusive := EXCLUSIVE_BOUNDS[keyword]) is True:
                return {exclusive: value}
            case "exclusiveMinimum" | "exclusiveMaximum" if isinstance(value, bool):
                return {}
            case "format" if value not in FORMATS:
                return {}
            case "contentEncoding" | "contentMediaType":
                # Only older drafts assert these. A form keeps an unknown format as a condition of its own.
                return (
                    {"format": f"{keyword} {value}"} if self._source.draft(pointer) <= Draft.DRAFT_7 else {}
                )
        return {keyword: value}

    def _are_exclusive(self, branches: list[str]) -> bool:
        forms = [normalize(self._source, each) for each in branches]
        return all(are_disjoint(*pair) for pair in combinations(forms, 2))

    def _has_inner_resources(self) -> bool:
        return any(pointer and "$id" in schema for pointer, schema in subschemas(self._source.root))
