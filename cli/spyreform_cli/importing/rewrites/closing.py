"""Gives `additionalProperties: false` to each object that does not say whether it allows other properties."""

import copy
from collections import Counter
from collections.abc import Iterator
from itertools import permutations
from typing import Any

from spyreform.pointers import steps
from spyreform.schema.keywords import ASSERTIONS, DEFINITIONS, children, listed_types
from spyreform_cli.importing.rewrites.dialects import implied_type
from spyreform_cli.importing.subschemas import (
    TESTS,
    Schema,
    closure,
    conjuncts,
    listed_values,
    reached,
    targets,
)

_ALTERNATIVES = ("anyOf", "oneOf")
_SAME_VALUE = {"allOf", *_ALTERNATIVES, "then", "else", "dependencies", "dependentSchemas"}
_SPEAK_OF_OTHERS = {"additionalProperties", "unevaluatedProperties", "propertyNames"}


def close_objects(root: Any) -> int:
    """Returns how many it closed."""
    if not isinstance(root, dict):
        return 0
    _inline_shared_definitions(root)
    values = _Values(root)
    count = 0
    for schema, group in values.groups:
        if id(schema) not in values.shared:
            if "type" not in schema and len(group) == 1 and (type := implied_type(schema)):
                schema["type"] = type
            exclusions = values.exclusions(schema)
            if _close(schema, group):
                count += 1
                for index, names in exclusions.items():
                    schema["oneOf"][index] = _without(schema["oneOf"][index], names)
    return count


def _inline_shared_definitions(root: Schema) -> None:
    """A definition that is a whole value in one place can be closed only if no other place extends it."""
    groups = _Values(root).groups
    open_wholes = {
        id(each) for each, _ in groups if "properties" in each and not each.keys() & _SPEAK_OF_OTHERS
    }
    for _, group in groups:
        for part in (each for each in group if each.keys() & ASSERTIONS.keys() == {"$ref"}):
            if id(target := targets(root, part)[0]) in open_wholes and target is not root:
                del part["$ref"]
                part.update(copy.deepcopy(target) | part)


def _close(schema: Schema, group: list[Schema]) -> bool:
    declared = [name for each in group for name in each.get("properties", ())]
    patterns = [pattern for each in group for pattern in each.get("patternProperties", ())]
    names = list(dict.fromkeys([*declared, *(name for each in group for name in _demanded(each))]))
    is_empty_class = schema.get("properties") == {} and "title" in schema
    if not (declared or patterns or is_empty_class) or any(each.keys() & _SPEAK_OF_OTHERS for each in group):
        return False
    if not patterns and any(each.get("minProperties", 0) > len(names) for each in group):
        return False
    for keyword, keys in (("properties", names), ("patternProperties", patterns)):
        for key in keys:
            schema.setdefault(keyword, {}).setdefault(key, {})
    schema["additionalProperties"] = False
    return True


def _without(branch: Schema, names: list[str]) -> Schema:
    # Older drafts ignore what is beside $ref.
    holder: Schema = {"allOf": [branch]} if "$ref" in branch else branch
    return holder | {"properties": holder.get("properties", {}) | dict.fromkeys(names, False)}


def _demanded(schema: Schema) -> Iterator[str]:
    yield from schema.get("required", ())
    for keyword in ("dependentRequired", "dependencies"):
        for name, others in schema.get(keyword, {}).items():
            yield from [name, *others] if isinstance(others, list) else [name]
    if isinstance(condition := schema.get("if"), dict):
        yield from [*condition.get("properties", ()), *condition.get("required", ())]


class _Values:
    """Sorts subschemas into those that describe a whole value, and those that only add to that."""

    def __init__(self, root: Schema) -> None:
        self.groups: list[tuple[Schema, list[Schema]]] = []
        """Each subschema that describes a whole value, with all those that apply to the same value."""
        self.shared: set[int] = set()
        """The ids of the subschemas that only add to another, in at least one of their uses."""
        self._root = root
        self._seen: set[int] = set()
        waiting = [root]
        while waiting:
            if id(schema := waiting.pop()) not in self._seen:
                self._seen.add(id(schema))
                waiting += self._visit(schema)

    def exclusions(self, schema: Schema) -> dict[int, list[str]]:
        """For each branch of its `oneOf`, the names that it does not declare and another branch requires.

        Without them, no value fits two branches. If some still could, this is empty.
        """
        branches = schema.get("oneOf", [])
        if not all(isinstance(each, dict) for each in branches):
            return {}
        common = self._names({key: value for key, value in schema.items() if key != "oneOf"})
        found: dict[int, list[str]] = {}
        for (index, one), (_, other) in permutations(enumerate(branches), 2):
            required = self._required(other) | set(schema.get("required", ()))
            if not self._are_disjoint(one, other, required):
                if not (foreign := required - common - self._names(one)):
                    return {}
                found[index] = sorted({*found.get(index, ()), *foreign})
        return found

    def _visit(self, schema: Schema) -> list[Schema]:
        """Returns the subschemas that describe whole values inside this one, or in its stead."""
        if self._only_chooses(schema):
            return list(self._parts(schema))
        group = closure([schema], self._parts)
        self.groups.append((schema, group))
        self.shared.update(map(id, group[1:]))
        inner = [(steps(way), each) for member in group for way, each in children(member, "")]
        tests = [each for way, each in inner if way[0] in TESTS]
        inner = [(way, each) for way, each in inner if way[0] not in {*_SAME_VALUE, *TESTS, *DEFINITIONS}]
        # What several subschemas describe, none of them can close.
        uses = Counter(tuple(way) for way, each in inner if each.keys() & ASSERTIONS)
        joint = [each for way, each in inner if uses[tuple(way)] > 1]
        self.shared.update(map(id, reached(self._root, [*tests, *joint])))
        return [each for _, each in inner]

    def _parts(self, schema: Schema) -> Iterator[Schema]:
        yield from (each for each in targets(self._root, schema) if isinstance(each, dict))
        yield from (each for way, each in children(schema, "") if steps(way)[0] in _SAME_VALUE)

    def _only_chooses(self, schema: Schema) -> bool:
        """Whether a value follows one of its parts, and that part knows all of the value's properties."""
        keywords = schema.keys() & ASSERTIONS.keys() - {"type", "required"}
        if keywords not in ({"$ref"}, {"allOf"}, {"anyOf"}, {"oneOf"}) or len(schema.get("allOf", "-")) > 1:
            return False
        parts, required = list(self._parts(schema)), set(schema.get("required", ()))
        return all(required <= self._names(each) for each in parts if required) and (
            "oneOf" not in schema or all(self._rules_out(*pair, required) for pair in permutations(parts, 2))
        )

    def _names(self, schema: Schema) -> set[str]:
        return {
            name
            for each in closure([schema], self._parts)
            for name in (*each.get("properties", ()), *_demanded(each))
        }

    def _rules_out(self, one: Schema, other: Schema, required: set[str]) -> bool:
        """Whether no object with only the properties of one fits the other. Then closing admits nothing."""
        required = required | self._required(other)
        is_listed = listed_values(self._root, other) is not None
        return is_listed or not required <= self._names(one) or self._are_disjoint(one, other, required)

    def _required(self, schema: Schema) -> set[str]:
        return {name for each in conjuncts(self._root, schema) for name in each.get("required", ())}

    def _are_disjoint(self, one: Schema, other: Schema, required: set[str]) -> bool:
        """Whether no object fits both, judging by their types or the listed values of a required property."""
        parts = [*conjuncts(self._root, one), *conjuncts(self._root, other)]
        if any("object" not in listed_types(each) for each in parts if "type" in each):
            return True
        tags = ((self._tags(one, name), self._tags(other, name)) for name in required)
        return any(these and those and not any(each in those for each in these) for these, those in tags)

    def _tags(self, schema: Schema, name: str) -> list[Any]:
        """The values that a property can have, or none if they are not listed."""
        for part in conjuncts(self._root, schema):
            if listed := listed_values(self._root, part.get("properties", {}).get(name)):
                return listed
            for options in (part[keyword] for keyword in _ALTERNATIVES if keyword in part):
                if all(tags := [self._tags(each, name) for each in options]):
                    return [tag for each in tags for tag in each]
        return []
