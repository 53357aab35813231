"""Bounds what a model could go on writing until it runs out of tokens."""

from typing import Any

from spyreform.schema.keywords import subschemas
from spyreform_cli.importing.subschemas import TESTS, has_type, reached

DEFAULT_MAX_LENGTH = 10_000
DEFAULT_MAX_ITEMS = 1_000

_BOUNDED = {"enum", "const", "allOf", "anyOf", "oneOf", "$ref"}
_MEASURES = {"string": ("Length", {"pattern", "format"}), "array": ("Items", {"prefixItems"})}


def add_bounds(root: Any, type: str, bound: int) -> int:
    """To each string, or each array, that has none. Returns how many there were."""
    measure, bounding = _MEASURES[type]
    schemas = [each for _, each in subschemas(root)]
    tests = [each[keyword] for each in schemas for keyword in TESTS if isinstance(each.get(keyword), dict)]
    tested = set(map(id, reached(root, tests)))
    unbounded = [
        each
        for each in schemas
        if has_type(each, type)
        and not each.keys() & {f"max{measure}", *bounding, *_BOUNDED}
        and not isinstance(each.get("items"), list)
        and id(each) not in tested
    ]
    for each in unbounded:
        each[f"max{measure}"] = max(bound, each.get(f"min{measure}", 0))
    return len(unbounded)
