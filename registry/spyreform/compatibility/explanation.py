"""Explains why a schema refuses a counterexample, and points at the cause in the new schema."""

import json
from collections.abc import Iterable, Iterator
from typing import Any

from jsonschema_rs import ValidationError
from jsonschema_rs import ValidationErrorKind as ErrorKind

from spyreform.compatibility.locations import defining, nearest
from spyreform.compatibility.normalization import CLOSING_KEYWORDS, forbids_everything
from spyreform.compatibility.proof import InstancePath
from spyreform.compatibility.results import BreakingChange, Direction
from spyreform.documents import compact_json
from spyreform.pointers import child, follow, parent
from spyreform.schema.keywords import DYNAMIC_REFERENCES
from spyreform.schema.source import Source

MAX_QUOTE_LENGTH = 80

_TOLERATE = "If clients ignore fields that they do not know, set `tolerantClients: true`."
_CLOSE = (
    "An object without `additionalProperties: false` allows any value under a name that it does not declare."
)
_CLOSED = (ErrorKind.AdditionalProperties, ErrorKind.UnevaluatedProperties)
_RELATED_KEYWORDS = (
    ("enum", "const"),
    ("minimum", "exclusiveMinimum"),
    ("maximum", "exclusiveMaximum"),
    ("pattern", "format"),
)


class Explainer:
    def __init__(self, old: Source, new: Source, direction: Direction) -> None:
        self._new = new
        self._writer, self._reader = direction.roles(old, new)
        self._direction = direction
        self._subject = f"the {direction.reader} revision"

    def breaking_changes(
        self, example: Any, text: str, errors: Iterable[ValidationError]
    ) -> Iterator[BreakingChange]:
        for error in self._causes(errors):
            path = next(_paths(example, error.instance_path), ())
            if isinstance(error.kind, _CLOSED):
                names = error.kind.unexpected
            elif self._is_about_closing(error) and isinstance(
                container := follow(example, child("", *path)), dict
            ):
                names = list(container)[:1]  # An object that may have no properties at all.
            else:
                yield self._refused_value(error, path, example, text)
                continue
            yield from (self._unknown_field(error, (*path, name), example, text) for name in names)

    def _causes(self, errors: Iterable[ValidationError]) -> list[ValidationError]:
        """Replaces a union's error with those of its closest branch, which is probably the one meant."""
        causes = []
        for error in errors:
            if isinstance(error.kind, ErrorKind.AnyOf | ErrorKind.OneOfNotValid):
                depth = len(error.instance_path)
                branches = [self._causes(branch) for branch in error.kind.context]
                closest = min(branches, key=lambda branch: _distance(branch, depth), default=[])
                causes += [error] if _distance(closest, depth)[:2] != (0, 0) else closest
            elif not (self._direction.tolerant and self._is_about_closing(error)):
                causes.append(error)
        return causes

    def _is_about_closing(self, error: ValidationError) -> bool:
        pointer = self._pointer_in_reader(error)
        while pointer and not pointer.endswith(CLOSING_KEYWORDS):
            pointer = parent(pointer)
        return bool(pointer) and forbids_everything(follow(self._reader.root, pointer))

    def _unknown_field(
        self, error: ValidationError, path: InstancePath, example: Any, text: str
    ) -> BreakingChange:
        pointers, is_reached = nearest(self._writer, path, example)
        declared = is_reached and not pointers[0].endswith(CLOSING_KEYWORDS)
        pointer = self._pointer_in_reader(error)
        if self._direction.new_writes:
            containers = nearest(self._new, path[:-1], example)[0]
            pointer = next(iter(self._new.below(containers, path[-1])), defining(self._new, containers))
        field = _quoted_pointer(path)
        what = f"the field {field}" if declared else f"undeclared fields such as {field}"
        return BreakingChange(f"{self._subject} does not allow {what}", pointer, text, _TOLERATE)

    def _refused_value(
        self, error: ValidationError, path: InstancePath, example: Any, text: str
    ) -> BreakingChange:
        source = self._pointer_in_reader(error)
        keyword = source.rpartition("/")[2]
        pointers, declared = nearest(self._writer, path, example)
        where = _quoted_pointer(path) if path else "the output"
        if isinstance(error.kind, ErrorKind.Required):
            reason = f"requires {_quoted_pointer((*path, error.kind.property))}, which can be missing"
        elif isinstance(error.kind, ErrorKind.AnyOf | ErrorKind.OneOfNotValid):
            reason = f"has no alternative for {quote(error.instance)} as {where}"
            keyword = "anyOf"
        elif (value := follow(self._reader.root, source)) is False:
            reason = f"does not allow {where}"
        else:
            reason = f"holds {where} to `{keyword}: {quote(value)}`, and it can be {quote(error.instance)}"
        if self._direction.new_writes:
            source = self._with_keyword(pointers, keyword) if declared else defining(self._new, pointers)
        is_free_field = not declared and any(isinstance(step, str) for step in path[-1:])
        return BreakingChange(f"{self._subject} {reason}", source, text, _CLOSE if is_free_field else "")

    def _with_keyword(self, pointers: list[str], keyword: str) -> str:
        """The new schema's own version of the keyword, or else the subschema that lacks it."""
        keywords = next((each for each in _RELATED_KEYWORDS if keyword in each), ())
        for candidate in (keyword, *keywords):
            for pointer in pointers:
                if candidate in self._new.assertions(pointer) and candidate != "anyOf":
                    return child(pointer, candidate)
        return defining(self._new, pointers)

    def _pointer_in_reader(self, error: ValidationError) -> str:
        """The failing keyword's own pointer. An error gives the path through references instead."""
        pointer = ""
        for step in error.evaluation_path:
            try:
                value = follow(self._reader.root, child(pointer, step))
            except LookupError:
                break
            is_reference = step in ("$ref", *DYNAMIC_REFERENCES) and isinstance(value, str)
            target = self._reader.resolve(pointer, value) if is_reference else child(pointer, step)
            if target is None:
                break
            pointer = target
        return pointer


def _paths(value: Any, reported: list[str | int]) -> Iterator[InstancePath]:
    """What the validator may mean by a path: it gives the key "0" as a number, and omits the key ""."""
    if not reported:
        yield ()
    elif isinstance(value, dict) and (name := str(reported[0])) in value:
        yield from ((name, *rest) for rest in _paths(value[name], reported[1:]))
    elif isinstance(value, list) and isinstance(index := reported[0], int) and index < len(value):
        yield from ((index, *rest) for rest in _paths(value[index], reported[1:]))
    if isinstance(value, dict) and "" in value:
        yield from (("", *rest) for rest in _paths(value[""], reported))


def _distance(errors: list[ValidationError], depth: int) -> tuple[int, int, int]:
    """A wrong type is further off than a wrong tag, and that is further off than all other faults."""
    wrong_type = any(
        len(each.instance_path) == depth and isinstance(each.kind, ErrorKind.Type) for each in errors
    )
    wrong_tag = any(len(each.instance_path) == depth + 1 and _is_tag(each) for each in errors)
    return wrong_type, wrong_tag, len(errors)


def _is_tag(error: ValidationError) -> bool:
    kind = error.kind
    return (
        len(kind.options) == 1 if isinstance(kind, ErrorKind.Enum) else isinstance(kind, ErrorKind.Constant)
    )


def _quoted_pointer(path: Iterable[str | int]) -> str:
    return shorten(json.dumps(child("", *path), ensure_ascii=False)[1:-1], 2 * MAX_QUOTE_LENGTH)


def quote(value: Any) -> str:
    return shorten(compact_json(value), MAX_QUOTE_LENGTH)


def shorten(text: str, length: int) -> str:
    return text if len(text) <= length else f"{text[: length - 1]}…"
