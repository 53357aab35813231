"""Rewrites schemas in the small part of JSON Schema that types can express, for the generators to read.

The outline is built anew, and only property names, listed values and descriptions are copied into it. So no
reference, default or extension keyword of the author's reaches a generator. It allows all that the schema
allows: bounds, patterns and formats are left to the sidecar, because Pydantic reads them differently.
"""

from collections import deque
from collections.abc import Iterable, Sequence
from typing import Any

from spyreform.documents import compact_json
from spyreform.findings import ConstraintError, FindingCode
from spyreform.pointers import follow, steps
from spyreform.schema.keywords import DEFINITIONS, TYPES
from spyreform.schema.source import Source
from spyreform_cli.errors import CliError
from spyreform_cli.generate.alternatives import (
    ITEM_KEYWORDS,
    MEMBER_KEYWORDS,
    Alternatives,
    Pointers,
    identity,
    type_of,
)
from spyreform_cli.generate.comments import comment_lines
from spyreform_cli.generate.names import TypeNames, pascal_case
from spyreform_cli.generate.schemas import RegisteredSchema

Schema = dict[str, Any]

MAX_MERGES = 2000
"""Subschemas can combine in exponentially many ways. Past this many, a combination is any value."""
MAX_INLINE_LENGTH = 1000
"""A longer type gets a name, so that it is written only once."""
MAX_NAME_LENGTH = 60


def outline(schemas: Sequence[RegisteredSchema], names: TypeNames) -> dict[str, Schema]:
    """Definitions by type name, which refer to each other under `#/$defs`. Raises CliError."""
    definitions: dict[str, Schema] = {}
    for schema in schemas:
        try:
            definitions |= _Outliner(schema.answer_schema(), names.roots[schema.key], names).definitions()
        except ConstraintError as error:
            raise CliError(f"{schema.origin}: {schema.key}: {error}") from error
        except RecursionError as error:
            raise CliError(
                f"{schema.origin}: {schema.key}: Its references are chained too deeply."
            ) from error
    return definitions


def reference_to(name: str) -> Schema:
    return {"$ref": f"#/$defs/{name}"}


class _Outliner:
    """Builds the outline of one schema. A type of None allows no value, and {} allows any."""

    def __init__(self, schema: Any, root_name: str, names: TypeNames) -> None:
        self._source = Source(schema)
        self._alternatives = Alternatives(self._source)
        self._root_name = root_name
        self._names = names
        self._definitions: dict[str, Schema] = {}
        self._types: dict[Pointers, Schema | None] = {}
        self._aliases: dict[Pointers, str] = {}
        self._entered: dict[Pointers, str] = {}
        self._classes: dict[Pointers, str] = {}
        self._unfilled: deque[Pointers] = deque()
        self._merges = 0

    def definitions(self) -> dict[str, Schema]:
        if (root := self._alternatives.targets([""])) is not None:
            self._aliases[root] = self._root_name
        if self._type([""], self._root_name) is None:
            raise ConstraintError(FindingCode.UNSATISFIABLE, "No value is valid against it.")
        while self._unfilled:
            self._fill(self._unfilled.popleft())
        self._definitions.setdefault(self._root_name, {}).update(self._description([""]))
        return self._definitions

    def _type(self, pointers: Iterable[str], preferred: str) -> Schema | None:
        if (key := self._alternatives.targets(pointers)) is None:
            return None
        if not key:
            return {}
        if key in self._entered:
            # It holds itself, with no class between to refer to.
            return reference_to(self._alias(key, self._entered[key]))
        if key not in self._types:
            self._entered[key] = preferred = self._aliases.get(key) or self._authors_name(key) or preferred
            self._types[key] = self._new_type(key, preferred)
            del self._entered[key]
        return self._types[key]

    def _new_type(self, key: Pointers, preferred: str) -> Schema | None:
        if len(key) > 1 and self._merges > MAX_MERGES:
            return {}
        alternatives = [each for each in self._alternatives.of(key) if self._alternatives.values(each) != []]
        self._merges += len(alternatives) if len(key) > 1 else 0
        if self._is_one_class(alternatives):
            return self._class(alternatives[0], preferred, self._aliases.get(key))
        has_alias = key in self._aliases or self._authors_name(key)
        members = [
            member
            for alternative in alternatives
            for member in self._members(
                alternative, preferred, "Object" if has_alias else "", len(alternatives) > 1
            )
        ]
        if (union := _union(members)) is None:
            # Something inside may already refer to it.
            if key in self._aliases:
                self._definitions[self._aliases[key]] = {}
            return None
        if not (has_alias or key in self._aliases or len(compact_json(union)) > MAX_INLINE_LENGTH):
            return union
        self._definitions[name := self._alias(key, preferred)] = union | self._description(key)
        return reference_to(name)

    def _members(
        self, alternative: Pointers, preferred: str, suffix: str, has_siblings: bool
    ) -> list[Schema]:
        if (values := self._alternatives.values(alternative)) is not None:
            return [{"enum": [each]} if _is_literal(each) else _plain(type_of(each)) for each in values]
        members = []
        for name in self._alternatives.types(alternative):
            if name == "array":
                members.append(self._array(self._alternatives.having(alternative, ITEM_KEYWORDS), preferred))
            elif name != "object":
                members.append(_plain(name))
            elif self._is_class(alternative):
                tag = self._tag(alternative) if has_siblings else ""
                members.append(self._class(alternative, self._within(preferred, tag or suffix)))
            else:
                members.append(self._map(alternative, preferred))
        return members

    def _array(self, alternative: Pointers, preferred: str) -> Schema:
        leading = max(map(self._alternatives.leading_items, alternative), default=0)
        bounds = list(map(self._source.assertions, alternative))
        most = min((each["maxItems"] for each in bounds if "maxItems" in each), default=leading + 1)
        items: list[Schema] = []
        for index in range(int(min(leading + 1, most))):
            item = self._type(self._source.below(alternative, index), self._within(preferred, "Item"))
            if item is None:
                break
            items.append(item)
        if 0 < len(items) <= leading and any(each.get("minItems") == len(items) for each in bounds):
            return {"type": "array", "items": items, "minItems": len(items), "maxItems": len(items)}
        return {"type": "array", "items": _union(items) or {}}

    def _map(self, alternative: Pointers, preferred: str) -> Schema:
        choices = self._alternatives.of_other_properties(alternative)
        values = _union(self._type(each, self._within(preferred, "Value")) for each in choices)
        return {"type": "object", "additionalProperties": values or True}

    def _is_class(self, alternative: Pointers) -> bool:
        return self._alternatives.values(alternative) is None and (
            bool(self._property_names(alternative)) or self._is_closed(alternative)
        )

    def _is_one_class(self, alternatives: list[Pointers]) -> bool:
        return len({self._alternatives.having(each, MEMBER_KEYWORDS) for each in alternatives}) == 1 and all(
            self._is_class(each) and self._alternatives.types(each) == ["object"] for each in alternatives
        )

    def _is_closed(self, alternative: Pointers) -> bool:
        choices = self._alternatives.of_other_properties(alternative)
        return all(self._alternatives.targets(each) is None for each in choices)

    def _class(self, alternative: Pointers, preferred: str, name: str | None = None) -> Schema:
        key = self._alternatives.having(alternative, MEMBER_KEYWORDS)
        if key not in self._classes:
            self._classes[key] = name = name or self._names.take(self._own_name(key) or preferred)
            self._definitions[name] = self._description(key if len(key) == 1 else alternative)
            # Later, so that a long chain of definitions needs no deep stack.
            self._unfilled.append(key)
        return reference_to(self._classes[key])

    def _fill(self, key: Pointers) -> None:
        owner, properties = self._classes[key], {}
        required = {name for each in key for name in self._source.assertions(each).get("required", ())}
        for name in self._property_names(key):
            pointers = self._source.below(key, name)
            found = self._type(pointers, self._within(owner, pascal_case(name) or "Property"))
            if found is not None:
                # Pydantic fails on a union whose members differ in a property with an empty name.
                properties[name] = (found if name else {}) | self._description(pointers)
        self._definitions[owner] |= {
            "type": "object",
            "properties": properties,
            "required": [name for name in properties if name in required],
            "additionalProperties": not self._is_closed(key),
        }

    def _property_names(self, alternative: Pointers) -> list[str]:
        schemas = list(map(self._source.assertions, alternative))
        names = (
            name
            for keyword in ("properties", "required")
            for each in schemas
            for name in each.get(keyword, ())
        )
        return list(dict.fromkeys(names))

    def _tag(self, alternative: Pointers) -> str:
        """The value of the first property that has only one, which is how authors tell alternatives apart."""
        for name in self._property_names(alternative):
            pointers = self._alternatives.targets(self._source.below(alternative, name))
            match self._alternatives.values(pointers or ()):
                case [str(value)]:
                    return pascal_case(value)
        return ""

    def _alias(self, key: Pointers, preferred: str) -> str:
        if key not in self._aliases:
            self._aliases[key] = self._names.take(preferred)
        return self._aliases[key]

    def _own_name(self, key: Pointers) -> str | None:
        """A definition that also allows other values keeps its name for the union."""
        return self._authors_name(key) if self._alternatives.types(key) == ["object"] else None

    def _authors_name(self, key: Pointers) -> str | None:
        path = steps(key[0]) if len(key) == 1 else []
        if len(path) > 1 and path[-2] in DEFINITIONS and path[-3:-2] != ["properties"]:
            return self._within(self._root_name, pascal_case(path[-1]) or "Definition")
        return None

    def _within(self, owner: str, part: str) -> str:
        owner = owner if len(owner + part) <= MAX_NAME_LENGTH or not part else self._root_name
        return owner + part[:MAX_NAME_LENGTH]

    def _description(self, pointers: Iterable[str]) -> Schema:
        for pointer in pointers:
            match follow(self._source.root, pointer):
                case {"description": str(text)} if text.strip():
                    return {"description": "\n".join(comment_lines(text))}
        return {}


def _is_literal(value: Any) -> bool:
    """Python has no literal type for a fraction, and JavaScript none for an integer that it would round."""
    return isinstance(value, str) or (isinstance(value, int) and abs(value) < 2**53)


def _plain(name: str) -> Schema:
    contents: dict[str, Schema] = {"array": {"items": {}}, "object": {"additionalProperties": True}}
    return {"type": name, **contents.get(name, {})}


def _union(types: Iterable[Schema | None]) -> Schema | None:
    """Flat, with the literals together, and without a member that another includes."""
    flat = [member for each in types if each is not None for member in each.get("anyOf", [each])]
    whole = {name for name in TYPES if _plain(name) in flat}
    if {} in flat or whole >= {*TYPES} - {"integer"}:
        return {}
    covered = whole | {"integer"} if "number" in whole else whole
    literals = {identity(value): value for each in flat for value in each.get("enum", ())}
    values = [value for value in literals.values() if type_of(value) not in covered]
    shaped = {
        compact_json(each): each for each in flat if "enum" not in each and each.get("type") not in covered
    }
    members = [
        *shaped.values(),
        *([{"enum": values}] if values else []),
        *(_plain(name) for name in TYPES if name in whole and not (name == "integer" and "number" in whole)),
    ]
    return {"anyOf": members} if len(members) > 1 else members[0] if members else None
