"""Gives `additionalProperties: false` to each object that does not say whether it allows other properties."""

import copy
from collections import Counter
from collections.abc import Iterator
from itertools import combinations, permutations
from typing import Any

from spyreform.pointers import steps
from spyreform.schema.keywords import ASSERTIONS, COMBINATORS, DEFINITIONS, children
from spyreform_cli.importing.rewrites.dialects import implied_type
from spyreform_cli.importing.rewrites.overlap import Overlaps
from spyreform_cli.importing.subschemas import CONDITIONS, Schema, closure, reached, targets

_SAME_VALUE = {*COMBINATORS, "then", "else", "dependencies", "dependentSchemas"}
_ABOUT_UNDECLARED = {"additionalProperties", "unevaluatedProperties", "propertyNames"}


def close_objects(root: Any) -> int:
    """Returns how many it closed."""
    if not isinstance(root, dict):
        return 0
    _inline_shared_definitions(root)
    values = _ValueGroups(root)
    wholes = [(schema, group) for schema, group in values.groups if id(schema) not in values.shared]
    # Before any change, since these are worked out from the schema as it was.
    exclusions = [values.exclusions(schema) for schema, _ in wholes]
    count = 0
    for (schema, group), excluded in zip(wholes, exclusions, strict=True):
        if "type" not in schema and len(group) == 1 and (type := implied_type(schema)):
            schema["type"] = type
        if _close(schema, group):
            count += 1
            for index, names in excluded.items():
                schema["oneOf"][index] = _without(schema["oneOf"][index], names)
    return count


def _inline_shared_definitions(root: Schema) -> None:
    """A definition that is a whole value in one place can be closed only if no other place extends it."""
    groups = _ValueGroups(root).groups
    open_wholes = {
        id(each) for each, _ in groups if "properties" in each and not each.keys() & _ABOUT_UNDECLARED
    }
    for _, group in groups:
        for part in (each for each in group if each.keys() & ASSERTIONS.keys() == {"$ref"}):
            if id(target := targets(root, part)[0]) in open_wholes and target is not root:
                del part["$ref"]
                part.update(copy.deepcopy(target) | part)


def _close(schema: Schema, group: list[Schema]) -> bool:
    declared = [name for each in group for name in each.get("properties", ())]
    patterns = [pattern for each in group for pattern in each.get("patternProperties", ())]
    names = list(dict.fromkeys([*declared, *(name for each in group for name in _required_names(each))]))
    is_empty_class = schema.get("properties") == {} and "title" in schema
    if not (declared or patterns or is_empty_class) or not _is_closable(group):
        return False
    if not patterns and any(each.get("minProperties", 0) > len(names) for each in group):
        return False
    for keyword, keys in (("properties", names), ("patternProperties", patterns)):
        for key in keys:
            schema.setdefault(keyword, {}).setdefault(key, {})
    schema["additionalProperties"] = False
    return True


def _is_closable(group: list[Schema]) -> bool:
    return not any(each.keys() & _ABOUT_UNDECLARED for each in group)


def _without(branch: Schema, names: list[str]) -> Schema:
    # Older drafts ignore what is beside $ref.
    holder: Schema = {"allOf": [branch]} if "$ref" in branch else branch
    return holder | {"properties": holder.get("properties", {}) | dict.fromkeys(names, False)}


def _required_names(schema: Schema) -> Iterator[str]:
    yield from schema.get("required", ())
    for keyword in ("dependentRequired", "dependencies"):
        for name, others in schema.get(keyword, {}).items():
            yield from [name, *others] if isinstance(others, list) else [name]
    if isinstance(condition := schema.get("if"), dict):
        yield from [*condition.get("properties", ()), *condition.get("required", ())]


class _ValueGroups:
    """Sorts subschemas into those that describe a whole value, and those that only add to that."""

    def __init__(self, root: Schema) -> None:
        self.groups: list[tuple[Schema, list[Schema]]] = []
        """Each subschema that describes a whole value, with all those that apply to the same value."""
        self.shared: set[int] = set()
        """The ids of the subschemas that only add to another, in at least one of their uses."""
        self._root = root
        self._overlaps = Overlaps(root)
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
            for required in self._overlaps.objects(schema, one, other):
                if not (foreign := required - common - self._names(one)):
                    return {}
                found[index] = sorted({*found.get(index, ()), *foreign})
        return found

    def _visit(self, schema: Schema) -> list[Schema]:
        """Returns the subschemas that describe whole values inside this one, or in its stead."""
        if self._is_pure_union(schema):
            return list(self._parts(schema))
        group = closure([schema], self._parts)
        self.groups.append((schema, group))
        self.shared.update(map(id, group[1:]))
        inner = [(steps(way), each) for member in group for way, each in children(member, "")]
        conditions = [each for way, each in inner if way[0] in CONDITIONS]
        inner = [
            (way, each) for way, each in inner if way[0] not in {*_SAME_VALUE, *CONDITIONS, *DEFINITIONS}
        ]
        # What several subschemas describe, none of them can close.
        uses = Counter(tuple(way) for way, each in inner if each.keys() & ASSERTIONS)
        joint = [each for way, each in inner if uses[tuple(way)] > 1]
        self.shared.update(map(id, reached(self._root, [*conditions, *joint, *self._overlapping(group)])))
        return [each for _, each in inner]

    def _overlapping(self, group: list[Schema]) -> Iterator[Schema]:
        """Branches of a `oneOf` that share objects. To close a part of one would let in what fits both."""
        for schema in group[1:] if _is_closable(group) and self.exclusions(group[0]) else group:
            branches = [each for each in schema.get("oneOf", ()) if isinstance(each, dict)]
            for pair in combinations(branches, 2):
                if self._overlaps.objects(schema, *pair):
                    yield from pair

    def _parts(self, schema: Schema) -> Iterator[Schema]:
        yield from (each for each in targets(self._root, schema) if isinstance(each, dict))
        yield from (each for way, each in children(schema, "") if steps(way)[0] in _SAME_VALUE)

    def _is_pure_union(self, schema: Schema) -> bool:
        """Whether a value follows one of its parts, and that part knows all of the value's properties."""
        keywords = schema.keys() & ASSERTIONS.keys() - {"type", "required"}
        if keywords not in ({"$ref"}, {"allOf"}, {"anyOf"}, {"oneOf"}) or len(schema.get("allOf", "-")) > 1:
            return False
        parts, required = list(self._parts(schema)), set(schema.get("required", ()))
        return all(required <= self._names(each) for each in parts if required) and (
            "oneOf" not in schema or all(self._rules_out(schema, *pair) for pair in permutations(parts, 2))
        )

    def _names(self, schema: Schema) -> set[str]:
        return {
            name
            for each in closure([schema], self._parts)
            for name in (*each.get("properties", ()), *_required_names(each))
        }

    def _rules_out(self, schema: Schema, one: Schema, other: Schema) -> bool:
        """Whether no object with only the properties of one fits the other. Then closing admits nothing."""
        overlaps = self._overlaps.objects(schema, one, other)
        return not overlaps or (
            self._will_be_closed(one) and not any(map(self._names(one).issuperset, overlaps))
        )

    def _will_be_closed(self, schema: Schema) -> bool:
        if self._is_pure_union(schema):
            return all(map(self._will_be_closed, self._parts(schema)))
        return schema.get("additionalProperties") is False or _is_closable(closure([schema], self._parts))
