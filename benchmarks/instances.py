"""The texts in which a model could write a valid instance, and instances that are harder to write."""

import json
from collections.abc import Iterator
from copy import deepcopy
from decimal import Decimal
from functools import lru_cache
from itertools import chain, repeat
from typing import Any

import jsonschema_rs

from spyreform.analysis.examples import spacings
from spyreform.documents import compact_json
from spyreform.lowering import Feature, Target, lower
from spyreform.pointers import follow
from spyreform.schema.source import Source
from spyreform.schema.validators import build_validator, matches

AWKWARD = '"\né'


def texts_of(value: Any, schema: Any, *, whole: bool = True) -> list[str]:
    """With its keys as given or as declared, and its numbers as given or plain.

    Unless it has to be `whole`, it may also lack the keys that its schema says nothing of.
    """
    texts = [compact_json(value)]
    for keeps_undeclared in (True,) if whole else (True, False):
        lowered = _lowered(json.dumps(schema), keeps_undeclared)
        ordered = in_declared_order(value, lowered, lowered, keeps_undeclared=keeps_undeclared)
        texts += [compact_json(ordered), _with_plain_numbers(ordered)]
    return list(dict.fromkeys(each for text in texts for each in spacings(text)))


@lru_cache(maxsize=2)
def _lowered(schema: str, is_open: bool) -> dict[str, Any]:
    features = frozenset(each for each in Feature if is_open or each is not Feature.OPEN_BY_DEFAULT)
    return lower(Source(json.loads(schema)), Target("", features)).schema


def in_declared_order(value: Any, schema: Any, root: dict[str, Any], *, keeps_undeclared: bool = True) -> Any:
    """The same value, with its keys in the order in which a lowered schema has them generated."""

    def ordered(inner: Any, inner_schema: Any) -> Any:
        return in_declared_order(inner, inner_schema, root, keeps_undeclared=keeps_undeclared)

    def fits(inner: Any, inner_schema: Any) -> bool:
        return jsonschema_rs.is_valid({"allOf": [inner_schema], "$defs": root.get("$defs", {})}, inner)

    if not isinstance(schema, dict):
        return value
    if "$ref" in schema:
        return ordered(value, follow(root, schema["$ref"][1:]))
    for option in schema.get("anyOf", ()):
        if fits(changed := ordered(value, option), option) and (changed == value or not keeps_undeclared):
            return changed
    if isinstance(value, list):
        schemas = chain(schema.get("prefixItems", ()), repeat(schema.get("items")))
        return [ordered(item, each) for item, each in zip(value, schemas, strict=False)]
    if not isinstance(value, dict):
        return value
    declared, patterned = schema.get("properties", {}), schema.get("patternProperties", {})
    is_open = keeps_undeclared or "additionalProperties" in schema or not (declared or patterned)
    members = {}
    for name in filter(value.__contains__, dict.fromkeys([*declared, *value])):
        found = (
            [declared[name]] if name in declared else [patterned[p] for p in patterned if matches(p, name)]
        )
        if found or is_open:
            members[name] = ordered(value[name], found[0] if found else schema.get("additionalProperties"))
    return members


def with_awkward_strings(value: Any, schema: Any) -> Any:
    """Puts a quote, a line break and an accent into each string, as far as the value stays valid."""
    is_valid, holder = build_validator(schema).is_valid, [deepcopy(value)]
    for container, key in _strings(holder):
        for character in AWKWARD:
            text = container[key]
            middle = len(text) // 2
            for changed in (text[:middle] + character + text[middle:], character + text[1:], text):
                container[key] = changed
                if is_valid(holder[0]):
                    break
    return holder[0]


def _strings(container: Any) -> Iterator[tuple[Any, Any]]:
    for key, member in container.items() if isinstance(container, dict) else enumerate(container):
        if isinstance(member, str):
            yield container, key
        elif isinstance(member, dict | list):
            yield from _strings(member)


def _with_plain_numbers(value: Any) -> str:
    if isinstance(value, dict):
        members = (f"{compact_json(name)}:{_with_plain_numbers(each)}" for name, each in value.items())
        return "{" + ",".join(members) + "}"
    if isinstance(value, list):
        return "[" + ",".join(map(_with_plain_numbers, value)) + "]"
    return f"{Decimal(str(value)).normalize():f}" if isinstance(value, float) else json.dumps(value)
