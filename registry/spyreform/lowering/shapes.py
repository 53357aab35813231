"""A subschema without applicators: some types, and facts that values of those types must meet."""

import json
import math
from collections.abc import Collection, Hashable, Iterable, Mapping
from dataclasses import dataclass, field
from decimal import Decimal
from enum import Flag, auto
from functools import reduce
from operator import or_
from typing import Any

from spyreform.schema.keywords import Schema
from spyreform.schema.numbers import exact
from spyreform.schema.terms import ALWAYS, NEVER, Term, Terms, all_of
from spyreform.schema.validators import matches


class Types(Flag):
    NULL = auto()
    BOOLEAN = auto()
    INTEGER = auto()
    FRACTION = auto()
    STRING = auto()
    ARRAY = auto()
    OBJECT = auto()
    NONE = 0
    NUMBER = INTEGER | FRACTION
    ANY = NULL | BOOLEAN | NUMBER | STRING | ARRAY | OBJECT

    @classmethod
    def of(cls, value: Any) -> "Types":
        if type(value) in (float, Decimal):
            return cls.INTEGER if value == int(value) else cls.FRACTION
        return _TYPES[type(value)]

    @classmethod
    def union(cls, types: Iterable["Types"]) -> "Types":
        return reduce(or_, types, cls.NONE)


_TYPES = {
    type(None): Types.NULL,
    bool: Types.BOOLEAN,
    int: Types.INTEGER,
    str: Types.STRING,
    list: Types.ARRAY,
    dict: Types.OBJECT,
}


@dataclass(frozen=True)
class Members:
    """One schema's `properties`, `patternProperties` and `additionalProperties`."""

    named: Mapping[str, Term] = field(default_factory=dict)
    patterned: Mapping[str, Term] = field(default_factory=dict)
    others: Term | None = None

    def terms(self, name: str) -> Terms:
        terms = [self.named[name]] if name in self.named else []
        terms += [term for pattern, term in self.patterned.items() if matches(pattern, name)]
        return tuple(terms) or (self.others or ALWAYS,)


@dataclass(frozen=True)
class Items:
    """One schema's `prefixItems` and `items`."""

    leading: Terms = ()
    others: Term | None = None

    def term(self, index: int) -> Term:
        return self.leading[index] if index < len(self.leading) else self.others or ALWAYS


@dataclass(frozen=True, eq=False)
class Fact:
    """A keyword with its value. Some are not those of JSON Schema:

    `members` and `items` hold the classes above, `notEnum` and `notPattern` strings to avoid, and `hint` a
    format that is not validated. `excludes` and `includes` hold a term that the solver has yet to apply, and
    `contains` one that some item must meet.
    `opaque` stands for a rule that no other fact can express, and may hold a union that was too large to
    multiply out. `closedByBackend` and `alwaysTagged` mark rules that are not the author's.
    """

    keyword: str
    value: Any
    pointer: str
    """The author's keyword that it comes from."""
    types: Types
    """Values of other types meet it."""
    is_conditional: bool = False
    """Whether it comes from a condition, which has no say in the order of what is declared elsewhere."""


@dataclass(frozen=True)
class ValueShape:
    types: Types = Types.ANY
    facts: tuple[Fact, ...] = ()
    keep_open: bool = False
    """xgrammar reads the original as "anything", so its habit of closing objects would lose outputs."""

    def __and__(self, other: "ValueShape") -> "ValueShape":
        facts = tuple(dict.fromkeys(self.facts + other.facts))
        return ValueShape(self.types & other.types, facts, self.keep_open or other.keep_open)

    def only(self, types: Types) -> "ValueShape":
        types &= self.types
        return ValueShape(types, tuple(fact for fact in self.facts if fact.types & types), self.keep_open)

    def without(self, facts: Collection[Fact]) -> "ValueShape":
        return ValueShape(self.types, tuple(fact for fact in self.facts if fact not in facts), self.keep_open)

    def find(self, *keywords: str) -> list[Fact]:
        return [fact for fact in self.facts if fact.keyword in keywords]

    def pointers(self, *keywords: str) -> list[str]:
        return [fact.pointer for fact in self.find(*keywords)]

    def extent(self, what: str) -> tuple[int, float]:
        return extent(self.facts, what)

    def values(self) -> dict[Hashable, Any] | None:
        """What its enums have in common, if it has any."""
        if not (enums := [fact.value for fact in self.find("enum")]):
            return None
        return {
            key: value
            for key, value in enums[0].items()
            if Types.of(value) & self.types and all(key in other for other in enums[1:])
        }

    def required(self) -> list[str]:
        return list(dict.fromkeys(name for fact in self.find("required") for name in fact.value))

    def clauses(self) -> list[Fact]:
        """Its `members` facts, with those that come from a condition last."""
        return sorted(self.find("members"), key=lambda fact: fact.is_conditional)

    def declares_properties(self) -> bool:
        """With `properties`, and not only by what a negation or a dependency says of a name."""
        return any(fact.value.named and fact.pointer.endswith("/properties") for fact in self.find("members"))

    def names(self) -> list[str]:
        """In the order of generation: declared properties first, then those that are only required."""
        declared = [name for fact in self.clauses() for name in fact.value.named]
        return list(dict.fromkeys(declared + self.required()))

    def member(self, name: str) -> Terms:
        return all_of(*(term for fact in self.clauses() for term in fact.value.terms(name)))

    def item(self, index: int) -> Terms:
        return all_of(*(fact.value.term(index) for fact in self.find("items")))

    def leading_items(self) -> int:
        return max((len(fact.value.leading) for fact in self.find("items")), default=0)

    def is_closed(self) -> bool:
        return any(fact.value.others == NEVER and not fact.value.patterned for fact in self.find("members"))


def extent(facts: Collection[Fact], what: str) -> tuple[int, float]:
    """The bounds from a pair of keywords: `Items` reads `minItems` and `maxItems`."""
    least = max((int(fact.value) for fact in facts if fact.keyword == f"min{what}"), default=0)
    return least, min((int(fact.value) for fact in facts if fact.keyword == f"max{what}"), default=math.inf)


def extent_keywords(what: str, least: int, most: float) -> Schema:
    """The inverse of `extent`."""
    keywords: Schema = {f"min{what}": least} if least else {}
    if most < math.inf:
        # No answer is anywhere near as long as a bound that overflows a backend's integers.
        keywords[f"max{what}"] = min(most, 2**31 - 1)
    return keywords


def require(types: Types, pointer: str, **keywords: Any) -> ValueShape:
    """Values of these types that meet the keywords."""
    facts = (Fact(keyword, value, pointer, types) for keyword, value in keywords.items())
    return ValueShape(types, tuple(facts))


def condition(types: Types, pointer: str, **keywords: Any) -> ValueShape:
    """Any value, as long as it meets the keywords when it is of these types."""
    return ValueShape(Types.ANY, require(types, pointer, **keywords).facts)


def opaque(pointer: str, types: Types = Types.ANY) -> ValueShape:
    return condition(types, pointer, opaque=None)


def by_identity(values: list[Any]) -> dict[Hashable, Any]:
    """Keyed so that values are the same when JSON Schema says so: 1 is 1.0, but it is not true."""
    return {_identity(value): value for value in values}


def _identity(value: Any) -> Hashable:
    if isinstance(value, dict):
        return frozenset((name, _identity(member)) for name, member in value.items())
    if isinstance(value, list):
        return tuple(map(_identity, value))
    return exact(value) if Types.of(value) & Types.NUMBER else json.dumps(value)
