"""Negates a shape: lists the ways in which a value can fail to meet it."""

from collections.abc import Callable, Iterator
from itertools import pairwise
from typing import Any

from spyreform.lowering.shapes import Fact, Items, Members, Types, ValueShape, by_identity, require
from spyreform.patterns.parsing import parse_pattern
from spyreform.schema.numbers import exact
from spyreform.schema.terms import ALWAYS, NEVER, Term, Terms, all_of

_OPPOSITE_BOUNDS = {
    "minimum": "exclusiveMaximum",
    "maximum": "exclusiveMinimum",
    "exclusiveMinimum": "maximum",
    "exclusiveMaximum": "minimum",
}


class Negation:
    def __init__(self, shape: ValueShape, pointer: str, is_possible: Callable[[Terms], bool]) -> None:
        """`pointer` is the keyword that negates. The caller joins each failure with `shape`."""
        self._shape = shape
        self._pointer = pointer
        self._is_possible = is_possible

    def failures(self, other: ValueShape) -> Iterator[ValueShape]:
        other_types = self._shape.types & ~other.types
        if other_types & Types.NUMBER == Types.FRACTION:
            # No keyword says "a number that is not whole".
            yield self._require(Types.FRACTION, opaque=None)
            other_types &= ~Types.FRACTION
        yield ValueShape(other_types)
        common = other.types & self._shape.types
        facts = [fact for fact in other.facts if fact.types & common and not self._is_given(fact)]
        required = dict.fromkeys(name for fact in facts if fact.keyword == "required" for name in fact.value)
        wrong = set()
        for fact in facts:
            if fact.keyword != "members":
                yield from self._of_fact(fact)
                continue
            yield from self._of_undeclared(fact.value)
            for name, term in self._wrong_members(fact.value):
                # One shape stands for both a missing name and a wrong value, or they would multiply.
                failure = self._require(Types.OBJECT, members=Members({name: term}))
                yield failure if name in required else failure & self._require(Types.OBJECT, required=[name])
                wrong.add(name)
        for name in required:
            if name not in wrong:
                yield self._require(Types.OBJECT, members=Members({name: NEVER}))

    def _is_given(self, fact: Fact) -> bool:
        if fact.keyword == "opaque":
            return fact in self._shape.facts
        own = self._shape.find(fact.keyword)
        if fact.keyword == "enum":
            return any(each.value.keys() <= fact.value.keys() for each in own)
        return any(each.value == fact.value for each in own)

    def _of_fact(self, fact: Fact) -> Iterator[ValueShape]:
        keyword, value = fact.keyword, fact.value
        match keyword:
            case "enum":
                yield from self._of_enum(list(value.values()))
            case "notEnum":
                yield self._require(Types.STRING, enum=by_identity(value))
            case "pattern" if not parse_pattern(value).irregularities:
                yield self._require(Types.STRING, notPattern=value)
            case "notPattern":
                yield self._require(Types.STRING, pattern=value)
            case _ if keyword in _OPPOSITE_BOUNDS:
                yield self._require(Types.NUMBER, **{_OPPOSITE_BOUNDS[keyword]: value})
            case "minLength" | "minItems" | "minProperties":
                yield self._require(fact.types, **{keyword.replace("min", "max"): value - 1})
            case "maxLength" | "maxItems" | "maxProperties":
                yield self._require(fact.types, **{keyword.replace("max", "min"): value + 1})
            case "contains":
                yield self._require(Types.ARRAY, items=Items(others=self._not(value)))
            case "items":
                yield from self._of_items(value)
            case "excludes":
                yield self._require(Types.ANY, includes=value)
            case _ if keyword not in ("hint", "required"):
                yield self._require(fact.types, opaque=None)

    def _of_enum(self, values: list[Any]) -> Iterator[ValueShape]:
        def of_type(types: Types) -> list[Any]:
            return [value for value in values if Types.of(value) & types]

        untouched = Types.NONE
        for types in (Types.NULL, Types.BOOLEAN, Types.NUMBER, Types.STRING, Types.ARRAY, Types.OBJECT):
            if not (taken := of_type(types)):
                untouched |= types
            elif types is Types.BOOLEAN:
                yield self._require(
                    types, enum=by_identity([each for each in (True, False) if each not in taken])
                )
            elif types is Types.NUMBER:
                for below, above in pairwise([None, *sorted(taken, key=exact), None]):
                    bounds = {"exclusiveMinimum": below, "exclusiveMaximum": above}
                    yield self._require(
                        types, **{key: bound for key, bound in bounds.items() if bound is not None}
                    )
            elif types is Types.STRING:
                yield self._require(types, notEnum=taken)
            elif types is not Types.NULL:
                yield self._require(types, opaque=None)
        yield ValueShape(untouched)

    def _of_undeclared(self, members: Members) -> Iterator[ValueShape]:
        terms = (*members.patterned.values(), members.others)
        if not self._shape.is_closed() and any(term not in (None, ALWAYS) for term in terms):
            yield self._require(Types.OBJECT, opaque=None)

    def _wrong_members(self, members: Members) -> Iterator[tuple[str, Term]]:
        for name in self._shape.names() if self._shape.is_closed() else members.named:
            for term in members.terms(name):
                if self._may_fail(self._shape.member(name), term):
                    yield name, self._not(term)

    def _of_items(self, items: Items) -> Iterator[ValueShape]:
        count = max(len(items.leading), self._shape.leading_items())
        for index in range(count + 1):
            own, term = self._shape.item(index), items.term(index)
            if not self._may_fail(own, term):
                continue
            if index < count:
                failing = Items((ALWAYS,) * index + (self._not(term),))
                yield self._require(Types.ARRAY, minItems=index + 1, items=failing)
            elif not self._is_possible(all_of(*own, term)):
                yield self._require(Types.ARRAY, minItems=index + 1)
            elif count:
                yield self._require(Types.ARRAY, opaque=None)
            else:
                yield self._require(Types.ARRAY, contains=self._not(term))

    def _may_fail(self, own: Terms, term: Term) -> bool:
        return term not in own and self._is_possible(all_of(*own, self._not(term)))

    def _not(self, term: Term) -> Term:
        return term.opposite(self._pointer)

    def _require(self, types: Types, **keywords: Any) -> ValueShape:
        return require(types, self._pointer, **keywords)
