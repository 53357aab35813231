"""Turns a subschema into alternative shapes, by multiplying out its applicators.

Keywords are taken in the author's order, which makes that the order of merged properties.
"""

from collections.abc import Iterator
from dataclasses import replace
from functools import reduce
from operator import and_
from typing import Any

from spyreform.lowering.shapes import Items, Members, Types, ValueShape, by_identity, condition, opaque
from spyreform.pointers import child
from spyreform.schema.drafts import Draft
from spyreform.schema.formats import FORMATS, HINTS
from spyreform.schema.keywords import DYNAMIC_REFERENCES, EXCLUSIVE_BOUNDS, item_keywords, listed_types
from spyreform.schema.source import Source, circular_reference
from spyreform.schema.terms import ALWAYS, NEVER, Term

MAX_ALTERNATIVES = 64
"""The most shapes that a product of unions may have. A union that the author wrote out may have more."""

_PLAIN_KEYWORDS = {
    **dict.fromkeys(
        ["minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf"], Types.NUMBER
    ),
    **dict.fromkeys(["minLength", "maxLength", "pattern"], Types.STRING),
    **dict.fromkeys(["minItems", "maxItems", "uniqueItems"], Types.ARRAY),
    **dict.fromkeys(["minProperties", "maxProperties", "required"], Types.OBJECT),
}
_MEMBER_KEYWORDS = ("properties", "patternProperties", "additionalProperties")
_ITEM_KEYWORDS = ("prefixItems", "items")
_CHECKED_CONTENT = {"base64", "base64url", "base32", "base32hex", "base16", "application/json"}
_CONDITIONAL_KEYWORDS = {"anyOf", "if", "dependentSchemas", "dependencies", *DYNAMIC_REFERENCES}

Union = list[ValueShape]
_ANYTHING = [ValueShape()]


def multiply(left: Union, right: Union, pointer: str) -> Union:
    """The shapes that meet both. If those are too many, `right`, written at `pointer`, is put off."""
    if left == _ANYTHING:
        return [shape for shape in right if shape.types]
    if len(left) * len(right) <= MAX_ALTERNATIVES**2 or 1 in (len(left), len(right)):
        product = [one & other for one in left for other in right if one.types & other.types]
        if len(product) <= max(MAX_ALTERNATIVES, len(left), len(right)):
            return product
    postponed = condition(Types.ANY, pointer, opaque=right)
    return [shape & postponed for shape in left]


class Expansion:
    def __init__(self, source: Source) -> None:
        self._source = source
        self._unions: dict[Term, Union | None] = {ALWAYS: [ValueShape()], NEVER: []}

    def union(self, term: Term) -> Union:
        if term not in self._unions:
            self._unions[term] = None
            self._unions[term] = (
                [_excluding(Term(term.pointer), term.negated_by)]
                if term.negated
                else self._expand(term.pointer)
            )
        if (union := self._unions[term]) is None:
            raise circular_reference(term.pointer)
        return union

    def partial(self, pointer: str, keywords: tuple[str, ...]) -> ValueShape:
        """What a subschema demands with only these keywords, none of which may hold a subschema."""
        schema = self._source.assertions(pointer)
        shapes = (self._assertion(schema, pointer, each) for each in keywords if each in schema)
        return reduce(and_, filter(None, shapes), ValueShape())

    def _expand(self, pointer: str) -> Union:
        schema = self._source.assertions(pointer)
        # xgrammar does not take patternProperties alone as the sign of an object.
        union = [ValueShape(keep_open=schema.keys() & {"type", *_MEMBER_KEYWORDS} == {"patternProperties"})]
        for keyword in schema:
            for factor in self._factors(schema, pointer, keyword):
                union = multiply(union, factor, child(pointer, keyword))
        if "unevaluatedProperties" in schema:
            union = [shape & self._unevaluated_properties(shape, pointer) for shape in union]
        if "unevaluatedItems" in schema:
            union = [shape & self._unevaluated_items(shape, pointer) for shape in union]
        return union

    def _factors(self, schema: dict[str, Any], pointer: str, keyword: str) -> Iterator[Union]:
        """The unions that a value must be in, every one of them, to meet the keyword."""
        value, location = schema[keyword], child(pointer, keyword)
        match keyword:
            case "$ref":
                target = self._source.target(pointer)
                yield [opaque(location)] if target is None else self._branch(schema, target)
            case "allOf":
                for branch in self._source.applied(pointer, keyword):
                    yield self._branch(schema, branch, alone=len(value) == 1)
            case "anyOf":
                branches = self._source.applied(pointer, keyword)
                yield [shape for branch in branches for shape in self._branch(schema, branch)]
            case "oneOf":
                yield list(self._exactly_one(schema, location))
            case "not":
                yield self._unless(location, location)
            case "if" if schema.keys() & {"then", "else"}:
                then, otherwise = (
                    self._at(child(pointer, arm)) if arm in schema else [ValueShape()]
                    for arm in ("then", "else")
                )
                yield _conditional(
                    multiply(self._at(location), then, location)
                    + multiply(self._unless(location, location), otherwise, location)
                )
            case "dependencies" | "dependentRequired" | "dependentSchemas":
                yield from (
                    _conditional(self._dependency(name, needs, location)) for name, needs in value.items()
                )
            case _ if shape := self._assertion(schema, pointer, keyword):
                yield [shape]

    def _assertion(self, schema: dict[str, Any], pointer: str, keyword: str) -> ValueShape | None:
        value, location = schema[keyword], child(pointer, keyword)
        match keyword:
            case "type":
                return ValueShape(Types.union(Types[name.upper()] for name in listed_types(schema)))
            case "enum" | "const":
                values = value if keyword == "enum" else [value]
                return condition(Types.ANY, location, enum=by_identity(values))
            case "minimum" | "maximum" if schema.get(exclusive := EXCLUSIVE_BOUNDS[keyword]) is True:
                return condition(Types.NUMBER, location, **{exclusive: value})
            case "exclusiveMinimum" | "exclusiveMaximum" if isinstance(value, bool):
                return None
            case "minLength" | "minItems" | "minProperties" | "uniqueItems" | "required" if not value:
                return None
            case _ if keyword in _PLAIN_KEYWORDS:
                return condition(_PLAIN_KEYWORDS[keyword], location, **{keyword: value})
            case "format" if value in FORMATS:
                return condition(Types.STRING, location, format=value)
            case "format" if value in HINTS:
                return condition(Types.STRING, location, hint=value)
            case _ if keyword == _first(schema, _MEMBER_KEYWORDS):
                return condition(Types.OBJECT, location, members=self._members(schema, pointer))
            case _ if keyword == _first(schema, _ITEM_KEYWORDS):
                return condition(Types.ARRAY, location, items=self._items(schema, pointer))
            case "propertyNames":
                return condition(Types.OBJECT, location, propertyNames=self._source.term(location))
            case "contains" if schema.get("minContains", 1) > 1 or "maxContains" in schema:
                return opaque(location, Types.ARRAY)
            case "contains" if schema.get("minContains") != 0:
                return condition(Types.ARRAY, location, contains=self._source.term(location))
            case "contentEncoding" | "contentMediaType" if value in _CHECKED_CONTENT:
                is_asserted = self._source.draft(pointer) <= Draft.DRAFT_7
                return opaque(location, Types.STRING) if is_asserted else None
            case "$dynamicRef" | "$recursiveRef":
                return opaque(location)
        return None

    def _at(self, pointer: str) -> Union:
        return self.union(self._source.term(pointer))

    def _unless(self, pointer: str, keyword_pointer: str) -> Union:
        return self.union(self._source.term(pointer).opposite(keyword_pointer))

    def _branch(self, schema: dict[str, Any], pointer: str, *, alone: bool = True) -> Union:
        # xgrammar reads a lone branch without the keywords beside it, and several of an allOf not at all.
        union = self._at(pointer)
        has_content = schema.keys() & {*_MEMBER_KEYWORDS, *_ITEM_KEYWORDS}
        return [
            replace(shape, keep_open=True)
            if not alone or (has_content and not shape.find("members", "items"))
            else shape
            for shape in union
        ]

    def _exactly_one(self, schema: dict[str, Any], pointer: str) -> Iterator[ValueShape]:
        locations = [child(pointer, index) for index in range(len(schema["oneOf"]))]
        exclusions = [_excluding(self._source.term(location), pointer).facts for location in locations]
        for index, location in enumerate(locations):
            others = ValueShape(facts=tuple(fact for (fact,) in exclusions[:index] + exclusions[index + 1 :]))
            yield from (shape & others for shape in self._branch(schema, location))

    def _dependency(self, name: str, needs: Any, pointer: str) -> Union:
        absent = condition(Types.OBJECT, pointer, members=Members({name: NEVER}))
        present = condition(Types.OBJECT, pointer, required=[name])
        if isinstance(needs, list):
            return [absent, present & condition(Types.OBJECT, pointer, required=needs)]
        return [absent, *(present & shape.only(Types.OBJECT) for shape in self._at(child(pointer, name)))]

    def _members(self, schema: dict[str, Any], pointer: str) -> Members:
        named, patterned = (
            {key: self._source.term(child(pointer, keyword, key)) for key in schema.get(keyword, ())}
            for keyword in ("properties", "patternProperties")
        )
        return Members(named, patterned, self._optional_term(schema, pointer, "additionalProperties"))

    def _items(self, schema: dict[str, Any], pointer: str) -> Items:
        leading, others = item_keywords(schema)
        terms = tuple(map(self._source.term, self._source.applied(pointer, leading)))
        return Items(terms, self._optional_term(schema, pointer, others))

    def _optional_term(self, schema: dict[str, Any], pointer: str, keyword: str) -> Term | None:
        return self._source.term(child(pointer, keyword)) if keyword in schema else None

    def _unevaluated_properties(self, shape: ValueShape, pointer: str) -> ValueShape:
        term = self._source.term(location := child(pointer, "unevaluatedProperties"))
        clauses = [fact.value for fact in shape.find("members")]
        if term != ALWAYS and self._applies_any(pointer, _CONDITIONAL_KEYWORDS | {"dependentRequired"}):
            return opaque(location, Types.OBJECT)
        if any(clause.others for clause in clauses):
            return ValueShape()
        named = {name: ALWAYS for clause in clauses for name in clause.named}
        patterned = {pattern: ALWAYS for clause in clauses for pattern in clause.patterned}
        return condition(Types.OBJECT, location, members=Members(named, patterned, term))

    def _unevaluated_items(self, shape: ValueShape, pointer: str) -> ValueShape:
        term = self._source.term(location := child(pointer, "unevaluatedItems"))
        if term != ALWAYS and self._applies_any(pointer, _CONDITIONAL_KEYWORDS | {"contains"}):
            return opaque(location, Types.ARRAY)
        if any(fact.value.others for fact in shape.find("items")):
            return ValueShape()
        return condition(Types.ARRAY, location, items=Items((ALWAYS,) * shape.leading_items(), term))

    def _applies_any(self, pointer: str, keywords: set[str]) -> bool:
        """Whether one of the keywords is here, or in a subschema that applies to the same value."""
        schema = self._source.assertions(pointer)
        if "$ref" in schema and self._source.target(pointer) is None:
            return True
        inner = self._source.applied(pointer, "allOf", "oneOf", "$ref")
        return bool(schema.keys() & keywords) or any(self._applies_any(each, keywords) for each in inner)


def _conditional(union: Union) -> Union:
    marked = {fact: replace(fact, is_conditional=True) for shape in union for fact in shape.find("members")}
    return [replace(shape, facts=tuple(marked.get(fact, fact) for fact in shape.facts)) for shape in union]


def _excluding(term: Term, keyword_pointer: str) -> ValueShape:
    return condition(Types.ANY, keyword_pointer, excludes=term)


def _first(schema: dict[str, Any], keywords: tuple[str, ...]) -> str | None:
    return next((keyword for keyword in keywords if keyword in schema), None)
