"""Compares structural tags that have the same framing, by the schemas and the alternatives inside."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from spyreform.compatibility.ordering import reordered
from spyreform.compatibility.results import BreakingChange, Direction, Incompatibility, Unproven
from spyreform.compatibility.schemas import compare_schemas
from spyreform.pointers import child, follow, parent
from spyreform.schema.source import Source
from spyreform.schema.tags import SCHEMA_KEYS, schema_pointers
from spyreform.validation.tags import TagCheck

_REFRAMED = "the text around the schemas of a structural tag is only compared for equality"


def compare_tags(old: Any, new: Any, direction: Direction) -> list[Incompatibility]:
    writer, reader = map(TagCheck, direction.roles(old, new))
    # An example breaks a client only if, in its frame, it is a whole output and no other tag fits.
    return [
        each
        if isinstance(each, Unproven) or (each.example and not writer(each.example) and reader(each.example))
        else Unproven(each.reason, each.pointer)
        for each in _incompatibilities(old, new, "", direction)
    ]


def reordered_in_tags(old: Any, new: Any) -> Iterator[str]:
    """Pairs each new schema with the old one that follows the same `begin` texts."""
    former = {_opening(old, pointer): follow(old, pointer) for pointer in schema_pointers(old)}
    for pointer in schema_pointers(new):
        if (opening := _opening(new, pointer)) in former:
            sources = Source(former[opening]), Source(follow(new, pointer))
            yield from (pointer + each for each in reordered(*sources))


def _opening(tag: Any, pointer: str) -> tuple[str, ...]:
    """The `begin` of each element around the pointer."""
    if not pointer:
        return ()
    around = follow(tag, parent(pointer))
    return _opening(tag, parent(pointer)) + ((str(around.get("begin")),) if isinstance(around, dict) else ())


def _incompatibilities(old: Any, new: Any, pointer: str, direction: Direction) -> Iterator[Incompatibility]:
    if isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        for index, pair in enumerate(zip(old, new, strict=True)):
            yield from _incompatibilities(*pair, child(pointer, index), direction)
    elif isinstance(old, dict) and isinstance(new, dict) and old.keys() == new.keys():
        for key in new:
            yield from (
                _framed(each, new) for each in _of_member(old, new, key, child(pointer, key), direction)
            )
    elif old != new:
        yield Unproven(_REFRAMED, pointer)


def _of_member(old: Any, new: Any, key: str, pointer: str, direction: Direction) -> Iterator[Incompatibility]:
    if key in SCHEMA_KEYS:
        for each in compare_schemas(Source(old[key]), Source(new[key]), direction):
            yield replace(each, pointer=pointer + each.pointer)
    elif key in ("structures", "tags") or (key == "elements" and new.get("type") == "or"):
        yield from _of_alternatives(old[key], new[key], pointer, direction)
    else:
        yield from _incompatibilities(old[key], new[key], pointer, direction)


def _of_alternatives(
    old: list[Any], new: list[Any], pointer: str, direction: Direction
) -> Iterator[Incompatibility]:
    """Each of the writer's must fit one of the reader's, in any order."""
    written, read = direction.roles([*enumerate(old)], [*enumerate(new)])
    for own in written:
        attempts = []
        for other in read:
            (_, before), (index, after) = (other, own) if direction.new_writes else (own, other)
            if before.get("begin") == after.get("begin"):
                attempts.append(list(_incompatibilities(before, after, child(pointer, index), direction)))
        location = child(pointer, own[0]) if direction.new_writes else pointer
        yield from min(attempts, key=len, default=[_unmatched(own[1], location, direction)])


def _unmatched(tag: dict[str, Any], pointer: str, direction: Direction) -> Incompatibility:
    """A tag that the reader lacks. Any output of its schema is a counterexample."""
    reason = f"the {direction.reader} revision has no such tag"
    content = tag.get("content", {})
    schema = tag.get("schema", content.get("json_schema", False))
    found = compare_schemas(Source(False), Source(schema), Direction(new_writes=True, tolerant=False))
    example = next((each.example for each in found if isinstance(each, BreakingChange)), None)
    return _framed(BreakingChange(reason, pointer, example), tag)


def _framed(incompatibility: Incompatibility, node: dict[str, Any]) -> Incompatibility:
    match incompatibility, node:
        case BreakingChange(example=example), {"begin": str(begin), "end": str(end)} if example:
            return replace(incompatibility, example=begin + example + end)
    return incompatibility
