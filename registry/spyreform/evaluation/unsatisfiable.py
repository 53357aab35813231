"""Finds the cases that expect what their constraint never gives, such as a misspelt field or value.

An expectation is only part of an answer, so no validator can check it. What is in doubt passes.
"""

import json
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from decimal import Decimal
from typing import Any, NamedTuple

from spyreform.api.schema import Case
from spyreform.constraint import Constraint, Kind
from spyreform.documents import compact_json, strict_json
from spyreform.evaluation.differences import differences
from spyreform.evaluation.grader import CaseError, declared_names, expected_by
from spyreform.findings import FindingCode
from spyreform.pointers import child, follow
from spyreform.rules.answers import quoted_number
from spyreform.rules.hints import closest
from spyreform.rules.schema_types import answer_type
from spyreform.rules.types import Type
from spyreform.schema.keywords import COMBINATORS, listed_types, listed_values, subschemas
from spyreform.schema.source import Source
from spyreform.schema.terms import Term
from spyreform.schema.validators import shorten_message
from spyreform.validation import OutputValidator

_TYPO = 0.85
"""How alike two names must be for one to count as the other misspelt, where both could be written."""
_OPENING = (
    "additionalProperties",
    "unevaluatedProperties",
    "patternProperties",
    "propertyNames",
    "minProperties",
)


class _Conflict(NamedTuple):
    place: str
    """A pointer into the expectation."""
    fault: str
    near: str | None = None


def unsatisfiable_cases(
    cases: Sequence[Case], constraint: Constraint, *, writes_undeclared: bool
) -> list[CaseError]:
    """The cases must be readable. If the constraint is not, its own verdict says so.

    `writes_undeclared` says that the backend lets a model add fields to an object that does not forbid them.
    """
    expecting = [case for case in cases if case.expect is not None]
    found = []
    with suppress(ValueError, RecursionError):
        validator = OutputValidator(constraint)
        walk = _SchemaWalk(constraint, writes_undeclared) if constraint.kind is Kind.JSON else None
        choices = json.loads(constraint.text) if constraint.kind is Kind.CHOICE else []
        for case in expecting:
            expected = expected_by(case, constraint.kind)
            if walk:
                as_numbers = _unquoted(expected, answer_type(constraint))
                conflict = walk.conflict_with(as_numbers) and walk.conflict_with(expected)
            elif validator.accepts(expected) or validator.accepts(case.expect or ""):
                conflict = None
            else:
                conflict = _not_allowed("", expected, choices)
            if conflict:
                found.append(_error(case, conflict))
    return found


def _error(case: Case, conflict: _Conflict) -> CaseError:
    return CaseError(
        case,
        f"can never pass: {conflict.place or 'the answer'} {conflict.fault}.",
        f"Did you mean {compact_json(conflict.near)}?"
        if conflict.near
        else "Correct the case or the constraint.",
        "/expect",
        FindingCode.CASE_NEVER_PASSES,
    )


def _not_allowed(place: str, value: Any, allowed: Iterable[Any] = ()) -> _Conflict:
    near = (
        closest(value, (each for each in allowed if isinstance(each, str)))
        if isinstance(value, str)
        else None
    )
    return _Conflict(place, f"cannot be {shorten_message(compact_json(value))}", near)


def _unquoted(value: Any, value_type: Type) -> Any:
    """The answer 3.5 meets a case that expects "3.5", even if the pattern asks for two decimals."""
    if isinstance(value, dict):
        return {name: _unquoted(item, value_type.member(name)) for name, item in value.items()}
    if isinstance(value, list):
        return [_unquoted(item, value_type.member(index)) for index, item in enumerate(value)]
    if isinstance(value, str) and (number := quoted_number(value, value_type)) is not None:
        return Decimal(value) if number else 0  # A zero may have an exponent that no Decimal holds.
    return value


def _is_whole(value: Any) -> bool:
    """Whether only this very value meets the expectation."""
    return all(map(_is_whole, value)) if isinstance(value, list) else not isinstance(value, dict)


def _is_open(schema: dict[str, Any]) -> bool:
    """Whether it asks for properties that it does not name."""
    return any(schema.get(keyword) not in (None, False) for keyword in _OPENING)


class _SchemaWalk:
    def __init__(self, constraint: Constraint, writes_undeclared: bool) -> None:
        self._source = Source(strict_json.parse(constraint.text))
        self._declared = declared_names(constraint.text)
        is_any_open = any(_is_open(schema) for _, schema in subschemas(self._source.root))
        self._is_only_declared = not (writes_undeclared or is_any_open)
        self._known: dict[tuple[str, str], _Conflict | None] = {}

    def conflict_with(self, expected: Any) -> _Conflict | None:
        self._known.clear()
        return self._conflict("", expected, "")

    def _conflict(self, pointer: str, value: Any, place: str) -> _Conflict | None:
        if (key := (pointer, place)) not in self._known:
            self._known[key] = None  # Ends a cycle of references.
            self._known[key] = next(filter(None, self._conflicts(pointer, value, place)), None)
        return self._known[key]

    def _conflicts(self, pointer: str, value: Any, place: str) -> Iterator[_Conflict | None]:
        if follow(self._source.root, pointer) is False:
            yield _not_allowed(place, value)
        if _is_whole(value) and self._source.accepts(Term(pointer), value):
            return
        schema = self._source.assertions(pointer)
        yield from self._from_branches(pointer, value, place)
        listed = listed_values(schema)
        if listed is not None and all(any(differences(value, each)) for each in listed):
            yield _not_allowed(place, value, listed)
        if isinstance(value, dict | list):
            kind, types = "object" if isinstance(value, dict) else "array", listed_types(schema)
            if types and kind not in types:
                yield _Conflict(place, f"cannot be an {kind}")
        if isinstance(value, dict):
            for name, member in value.items():
                yield from self._to_member(pointer, schema, name, member, child(place, name))
        elif isinstance(value, list):
            yield from self._to_items(pointer, schema, value, place)
        if _is_whole(value):
            yield _not_allowed(place, value)

    def _from_branches(self, pointer: str, value: Any, place: str) -> Iterator[_Conflict]:
        for keyword in ("$ref", *COMBINATORS):
            branches = self._source.applied(pointer, keyword)
            conflicts = [found for each in branches if (found := self._conflict(each, value, place))]
            if conflicts and (keyword == "allOf" or len(conflicts) == len(branches)):
                # The branch that the case came nearest to is most likely the one that was meant.
                yield max(conflicts, key=lambda each: (each.place.count("/"), each.near is not None))

    def _to_member(
        self, pointer: str, schema: dict[str, Any], name: str, value: Any, place: str
    ) -> Iterator[_Conflict | None]:
        properties = schema.get("properties", {})
        applying = self._source.below([pointer], name)
        if applying in ([], [child(pointer, "additionalProperties")]):
            is_closed = schema.get("additionalProperties") is False
            is_unknown = properties and name not in self._declared and not _is_open(schema)
            if is_closed or (is_unknown and (self._is_only_declared or closest(name, properties, _TYPO))):
                yield _Conflict(place, "is not a field of the schema", closest(name, properties))
                return
        for each in applying:
            yield self._conflict(each, value, place)

    def _to_items(
        self, pointer: str, schema: dict[str, Any], items: list[Any], place: str
    ) -> Iterator[_Conflict | None]:
        if not schema.get("minItems", 0) <= len(items) <= schema.get("maxItems", len(items)):
            yield _Conflict(place, f"cannot be a list of {len(items)}")
        for index, item in enumerate(items):
            for each in self._source.below([pointer], index):
                yield self._conflict(each, item, child(place, index))
