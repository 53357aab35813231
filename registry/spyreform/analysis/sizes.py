"""How short the output of a lowered schema can be."""

import math
from typing import Any

from spyreform.documents import compact_json
from spyreform.patterns.lengths import lengths
from spyreform.patterns.parsing import parse_pattern
from spyreform.schema.formats import FORMATS
from spyreform.schema.keywords import listed_values


def shortest_output(schema: dict[str, Any]) -> float:
    """In characters. It is infinite if the schema requires itself without end."""
    definitions = {f"#/$defs/{name}": each for name, each in schema.get("$defs", {}).items()}
    known = dict.fromkeys(definitions, math.inf)
    improved = True
    while improved:
        improved = False
        # A definition mostly refers to later ones.
        for reference in reversed(definitions):
            if (size := _shortest(definitions[reference], known)) < known[reference]:
                known[reference], improved = size, True
    return _shortest(schema, known)


def _shortest(schema: Any, known: dict[str, float]) -> float:
    if isinstance(schema, bool):
        return 1 if schema else math.inf
    if "$ref" in schema:
        return known[schema["$ref"]]
    if "anyOf" in schema:
        return min(_shortest(option, known) for option in schema["anyOf"])
    if values := listed_values(schema):
        return min(len(compact_json(value)) for value in values)
    if "required" in schema:
        return 1 + sum(
            len(name) + 4 + _shortest(schema["properties"][name], known) for name in schema["required"]
        )
    if (count := schema.get("minItems", 0)) or "contains" in schema:
        special = [schema["contains"]] if "contains" in schema else schema.get("prefixItems", [])[:count]
        others = count - len(special)
        rest = others * (1 + _shortest(schema.get("items", True), known)) if others > 0 else 0
        return float(1 + sum(1 + _shortest(item, known) for item in special) + rest)
    if schema.get("type") == "string":
        by_pattern = lengths(parse_pattern(schema["pattern"]).tree)[0] if "pattern" in schema else 0
        by_format = FORMATS[schema["format"]].shortest if "format" in schema else 0
        return float(2 + max(schema.get("minLength", 0), by_pattern, by_format))
    return 4 if schema.get("type") in ("null", "boolean") else 1
