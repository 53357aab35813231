"""Rewrites a schema of any draft as OpenAPI 3.1 components, which are in draft 2020-12."""

from collections import deque
from typing import Any

from spyreform.documents import compact_json
from spyreform.pointers import child, follow, steps
from spyreform.schema.keywords import DYNAMIC_REFERENCES, SUBSCHEMA_KEYWORDS, SUBSCHEMA_MAP_KEYWORDS
from spyreform.schema.source import Source
from spyreform_cli.generate.names import TypeNames, pascal_case
from spyreform_cli.importing.rewrites.dialects import modernised

# Nothing else is copied: the document is read by generators, which act on their own extension keywords.
_ANNOTATIONS = {"title": str, "description": str, "deprecated": bool, "examples": list, "default": object}


def component(name: str) -> dict[str, str]:
    return {"$ref": f"#/components/schemas/{name}"}


def components(schema: Any, root_name: str, names: TypeNames) -> dict[str, Any]:
    """The schema under `root_name`, and a component for each subschema that is referred to."""
    return _Converter(schema, root_name, names).components()


class _Converter:
    def __init__(self, schema: Any, root_name: str, names: TypeNames) -> None:
        self._source = Source(schema)
        self._names = names
        self._named = {"": root_name}
        self._waiting = deque([""])

    def components(self) -> dict[str, Any]:
        found = {}
        while self._waiting:
            pointer = self._waiting.popleft()
            found[self._named[pointer]] = self._convert(pointer)
        return found

    def _convert(self, pointer: str) -> Any:
        if not isinstance(written := follow(self._source.root, pointer), dict):
            return written
        schema = {
            keyword: written[keyword]
            for keyword, kind in _ANNOTATIONS.items()
            if keyword in written
            and isinstance(written[keyword], kind)
            and not _has_reference(written[keyword])
        }
        further: list[dict[str, Any]] = []
        for keyword, value in self._source.assertions(pointer).items():
            if keyword == "$ref":
                schema |= self._reference(pointer, value)
            elif keyword in DYNAMIC_REFERENCES:
                further.append(self._reference(pointer, value))
            else:
                schema[keyword] = self._value(child(pointer, keyword), keyword, value)
        if further:
            schema["allOf"] = [*schema.get("allOf", []), *further]
        return modernised(schema)

    def _value(self, pointer: str, keyword: str, value: Any) -> Any:
        if keyword in SUBSCHEMA_MAP_KEYWORDS:
            return {name: self._convert(child(pointer, name)) for name in value}
        if keyword in SUBSCHEMA_KEYWORDS and isinstance(value, list):
            return [self._convert(child(pointer, index)) for index in range(len(value))]
        return self._convert(pointer) if keyword in SUBSCHEMA_KEYWORDS else value

    def _reference(self, pointer: str, reference: str) -> dict[str, str]:
        """One to a metaschema, which is built into the validator, is dropped."""
        if (target := self._source.resolve(pointer, reference)) is None:
            return {}
        if target not in self._named:
            part = pascal_case(steps(target)[-1]) or "Definition"
            self._named[target] = self._names.take(self._named[""] + part)
            self._waiting.append(target)
        return component(self._named[target])


def _has_reference(value: Any) -> bool:
    """Many tools follow a `$ref` even where it is only data."""
    return '"$ref":' in compact_json(value)
