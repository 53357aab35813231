"""Multiplies out `$ref`, `allOf`, `anyOf` and `oneOf`, and finds the values that each alternative allows.

Whatever is passed over here, such as `not` and `if`, can only forbid values. So nothing valid is lost.
"""

from collections.abc import Iterable
from decimal import Decimal
from functools import cache, reduce
from itertools import chain
from typing import Any

from spyreform.lowering.expansion import MAX_ALTERNATIVES
from spyreform.pointers import child
from spyreform.schema.keywords import COMBINATORS, TYPES, item_keywords, listed_types
from spyreform.schema.source import Source, circular_reference
from spyreform.schema.terms import ALWAYS, NEVER, all_of

Pointers = tuple[str, ...]
"""Subschemas that all apply to one value."""

MEMBER_KEYWORDS = frozenset({"properties", "patternProperties", "additionalProperties", "required"})
ITEM_KEYWORDS = frozenset({"prefixItems", "items", "minItems", "maxItems"})
_TYPING_KEYWORDS = {"type", "enum", "const", "prefixItems", "items", *MEMBER_KEYWORDS} - {"required"}


class Alternatives:
    def __init__(self, source: Source) -> None:
        self._source = source
        self._entered: set[str] = set()
        self._of_one = cache(self._expand)

    def targets(self, pointers: Iterable[str]) -> Pointers | None:
        """Sees through plain references, and drops what allows everything. None if nothing is allowed."""
        terms = all_of(*map(self._source.term, pointers))
        return None if NEVER in terms else tuple(term.pointer for term in terms)

    def of(self, pointers: Pointers) -> list[Pointers]:
        """A valid value meets the plain keywords of every subschema in at least one of these."""
        found: list[Pointers] = [()]
        for pointer in pointers:
            found = self._multiply(found, self._of_one(pointer))
        return found

    def having(self, pointers: Pointers, keywords: Iterable[str]) -> Pointers:
        return tuple(each for each in pointers if self._source.assertions(each).keys() & keywords)

    def types(self, alternative: Pointers) -> list[str]:
        allowed = set(TYPES)
        for pointer in self.having(alternative, ["type"]):
            listed = listed_types(self._source.assertions(pointer))
            allowed &= {*listed, "integer"} if "number" in listed else {*listed}
        return [each for each in TYPES if each in allowed]

    def values(self, alternative: Pointers) -> list[Any] | None:
        """What `enum` and `const` leave, or None if there is neither."""
        lists = [
            [_whole(value) for value in (keywords["enum"] if keyword == "enum" else [keywords["const"]])]
            for keywords in map(self._source.assertions, alternative)
            for keyword in ("enum", "const")
            if keyword in keywords
        ]
        if not lists:
            return None
        types, others = self.types(alternative), [set(map(identity, each)) for each in lists[1:]]
        return [
            value
            for value in lists[0]
            if type_of(value) in types and all(identity(value) in each for each in others)
        ]

    def of_other_properties(self, alternative: Pointers) -> list[list[str]]:
        """A property that is not declared meets one of these."""
        closing = self.having(alternative, ["additionalProperties"])
        patterned = self.having(closing, ["patternProperties"])
        common = [child(each, "additionalProperties") for each in closing if each not in patterned]
        if not patterned:
            return [common]
        first = patterned[0]
        patterns = self._source.assertions(first)["patternProperties"]
        choices = [child(first, "patternProperties", each) for each in patterns]
        return [[*common, each] for each in (*choices, child(first, "additionalProperties"))]

    def leading_items(self, pointer: str) -> int:
        keywords = self._source.assertions(pointer)
        return len(keywords.get(item_keywords(keywords)[0], ()))

    def _expand(self, pointer: str) -> list[Pointers]:
        if (term := self._source.term(pointer)) in (ALWAYS, NEVER):
            return [()] if term == ALWAYS else []
        if term.pointer != pointer:
            return self._of_one(term.pointer)
        if pointer in self._entered:
            raise circular_reference(pointer)
        self._entered.add(pointer)
        found: list[Pointers] = [(pointer,)]
        for keyword, value in self._source.assertions(pointer).items():
            if keyword == "$ref" and (target := self._source.resolve(pointer, value)) is not None:
                found = self._multiply(found, self._of_one(target))
            elif keyword in COMBINATORS:
                parts = [self._of_one(child(pointer, keyword, index)) for index in range(len(value))]
                found = reduce(self._multiply, parts if keyword == "allOf" else [[*chain(*parts)]], found)
        return found

    def _multiply(self, left: list[Pointers], right: list[Pointers]) -> list[Pointers]:
        is_too_many = len(left) * len(right) > max(MAX_ALTERNATIVES, len(left), len(right))
        # A choice of patterns, or of what is required, would give several types that look the same.
        adds_no_type = len(right) > 1 and not any(self.having(each, _TYPING_KEYWORDS) for each in right)
        if is_too_many or adds_no_type:
            return left
        product = (tuple(dict.fromkeys(one + other)) for one in left for other in right)
        return [each for each in dict.fromkeys(product) if self.types(each)]


def type_of(value: Any) -> str:
    names = {
        dict: "object",
        list: "array",
        str: "string",
        int: "integer",
        bool: "boolean",
        type(None): "null",
    }
    return names.get(type(value), "number")


def identity(value: Any) -> tuple[str, Any]:
    """Tells `true` from 1. Values that no literal type can hold count as equal."""
    return type_of(value), value if isinstance(value, str | int) else None


def _whole(value: Any) -> Any:
    return int(Decimal(str(value))) if isinstance(value, float | Decimal) and value == int(value) else value
