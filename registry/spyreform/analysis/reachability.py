"""Finds the subschemas that can apply to an output, which leaves out unreferenced definitions."""

from collections import defaultdict, deque
from collections.abc import Iterator

from spyreform.pointers import steps
from spyreform.schema.keywords import children
from spyreform.schema.source import Source

_SAME_VALUE = {"allOf", "anyOf", "oneOf", "if", "then", "else", "dependencies", "dependentSchemas"}


def reachable_groups(source: Source) -> Iterator[list[str]]:
    """Pointers, grouped by the value that they describe. Each is in at least one group."""
    pending, seen = deque([[""]]), {""}
    while pending:
        group = pending.popleft()
        members, inner = set(group), defaultdict(list)
        # All the plain uses of a definition share its group, which may be large.
        is_plain_use = len(group) == 1 and source.assertions(group[0]).keys() == {"$ref"}
        for pointer in group:
            for step, location in _applied(source, pointer):
                if step or is_plain_use:
                    inner[step].append(location)
                elif location not in members:
                    members.add(location)
                    group.append(location)
        yield group
        for locations in inner.values():
            if not seen.issuperset(locations):
                seen.update(locations)
                pending.append(locations)


def _applied(source: Source, pointer: str) -> Iterator[tuple[str, str]]:
    """Each subschema that this one applies, as the path to its value (empty if the same) and its pointer."""
    if (target := source.target(pointer)) is not None:
        yield "", target
    for way, _ in children(source.assertions(pointer), ""):
        yield "" if steps(way)[0] in _SAME_VALUE else way, pointer + way
