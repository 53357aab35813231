"""Runs a CRD's own CEL rules and its checks of list keys, as the API server does."""

import re
from collections.abc import Iterator
from functools import cache
from typing import Any, NamedTuple

from spyreform.api.crd import definitions
from spyreform.documents import compact_json
from spyreform.pointers import child, follow
from spyreform.rules import Expression
from spyreform.rules.answers import read_json
from spyreform.rules.schema_types import schema_type
from spyreform.rules.types import Type

_FIELD_PATH = re.compile(r"\w+(?:\.\w+)*")


class RuleViolation(NamedTuple):
    pointer: str
    """Points to the value that the rule is about."""
    field_pointer: str
    """Points to the first field of that value which the message names, or else to the value."""
    message: str


def violations(kind: str, resource: dict[str, Any]) -> Iterator[RuleViolation]:
    """The resource must already have the right fields and types, and no nulls."""
    schema = _schemas()[kind]
    return _walk(kind, "", schema, "", _with_defaults(schema, resource))


@cache
def _schemas() -> dict[str, dict[str, Any]]:
    specs = (each["spec"] for each in definitions())
    return {spec["names"]["kind"]: spec["versions"][0]["schema"]["openAPIV3Schema"] for spec in specs}


@cache
def _rules(kind: str, location: str) -> tuple[Type, list[tuple[Expression, str]]]:
    schema = follow(_schemas()[kind], location)
    self_type = schema_type(schema)
    rules = schema["x-kubernetes-validations"]
    return self_type, [(Expression(each["rule"], self_type), each["message"]) for each in rules]


def _with_defaults(schema: dict[str, Any], value: Any) -> Any:
    if isinstance(value, list) and "items" in schema:
        return [_with_defaults(schema["items"], item) for item in value]
    if isinstance(value, dict) and (fields := schema.get("properties")):
        filled = {name: field["default"] for name, field in fields.items() if "default" in field} | value
        return {name: _with_defaults(fields.get(name, {}), item) for name, item in filled.items()}
    return value


def _walk(
    kind: str, location: str, schema: dict[str, Any], pointer: str, value: Any
) -> Iterator[RuleViolation]:
    if "x-kubernetes-validations" in schema:
        self_type, rules = _rules(kind, location)
        typed = read_json(compact_json(value), self_type)
        for expression, message in rules:
            if expression.failure(typed):
                yield RuleViolation(pointer, _field_pointer(pointer, value, message), message)
    if keys := schema.get("x-kubernetes-list-map-keys"):
        yield from _repeats(pointer, value, keys)
    if isinstance(value, list) and "items" in schema:
        for index, item in enumerate(value):
            yield from _walk(kind, child(location, "items"), schema["items"], child(pointer, index), item)
    for name, field in schema.get("properties", {}).items():
        if name in value:
            yield from _walk(
                kind, child(location, "properties", name), field, child(pointer, name), value[name]
            )


def _repeats(pointer: str, items: list[dict[str, Any]], keys: list[str]) -> Iterator[RuleViolation]:
    seen = set()
    for index, item in enumerate(items):
        if (identity := " and ".join(f"{key} {item.get(key)!r}" for key in keys)) in seen:
            place = child(pointer, index)
            yield RuleViolation(
                place,
                child(place, keys[0]),
                f"an earlier item has the {identity}. Merge the two, or rename one",
            )
        seen.add(identity)


def _field_pointer(pointer: str, value: Any, message: str) -> str:
    if not pointer:
        return "/metadata/name"  # All that a CRD's rule can see outside the spec.
    for path in _FIELD_PATH.findall(message):
        try:
            follow(value, inner := child("", *path.split(".")))
        except LookupError:
            continue
        return pointer + inner
    return pointer
