"""Finds the shapes that meet several subschemas at once, without the impossible and the excluded ones.

When in doubt a shape is kept, so the result never allows less than the subschemas do.
"""

from collections.abc import Iterator
from functools import cache
from itertools import islice

from spyreform.lowering.branches import narrowed_branch
from spyreform.lowering.expansion import MAX_ALTERNATIVES, Expansion, Union, multiply
from spyreform.lowering.negation import Negation
from spyreform.lowering.numbers import possible_numbers
from spyreform.lowering.shapes import Fact, Types, ValueShape, condition, opaque
from spyreform.lowering.strings import is_possible_string
from spyreform.schema.source import Source
from spyreform.schema.terms import Terms, all_of

MAX_DEPTH = 40
"""How far to look into required properties for a contradiction."""


class Solver:
    def __init__(self, source: Source) -> None:
        self.source = source
        self._expansion = Expansion(source)
        self._solved: dict[Terms, Union] = {}
        self._in_progress: set[Terms] = set()
        self._product = cache(self._multiplied)
        self.shapes_within = cache(self._shapes_within)
        self.generated = cache(self._generated)

    def shapes(self, terms: Terms) -> Union:
        if terms not in self._solved:
            self._solved[terms] = self._solve_all(self._product(terms), terms)
        return self._solved[terms]

    def _shapes_within(self, terms: Terms, pointer: str, keywords: tuple[str, ...]) -> Union:
        """The shapes that also meet these keywords of the subschema at `pointer`, whatever else it says."""
        outer = self._expansion.partial(pointer, keywords)
        return self._solve_all(multiply([outer], self._product(terms), pointer), terms)

    def _generated(self, terms: Terms, *, may_close: bool) -> Union:
        """The shapes to write. They may allow less than `shapes`, but are empty only if those are."""
        product = self._product(terms)
        narrowed = [narrowed_branch(shape, self.source, may_close=may_close) for shape in product]
        return (narrowed != product and self._solve_all(narrowed, terms)) or self.shapes(terms)

    def is_possible(self, terms: Terms) -> bool:
        if terms in self._solved:
            return bool(self._solved[terms])
        unknown = terms in self._in_progress or len(self._in_progress) > MAX_DEPTH
        return unknown or bool(self.generated(terms, may_close=False))

    def contradiction(self, terms: Terms, passed: tuple[Terms, ...] = ()) -> str:
        """The pointer of the innermost subschema that makes these impossible."""
        for shape in self._product(terms):
            for name in shape.required():
                member = shape.member(name)
                if member in passed or self.is_possible(member):
                    continue
                if found := self.contradiction(member, (*passed, member)):
                    return found
        return next((term.pointer for term in terms if term.pointer.startswith("/")), "")

    def _multiplied(self, terms: Terms) -> Union:
        union = [ValueShape()]
        for term in terms:
            union = multiply(union, self._expansion.union(term), term.negated_by or term.pointer)
        return union

    def _solve_all(self, union: Union, terms: Terms) -> Union:
        self._in_progress.add(terms)
        solved = (each for shape in union for each in self._solve(shape, terms))
        union = self._resume(list(dict.fromkeys(solved)), terms)
        self._in_progress.discard(terms)
        return union

    def _resume(self, union: Union, terms: Terms) -> Union:
        """Multiplies by the unions that were put off, now that impossible shapes can be dropped.

        Twenty conditions on one tag have a million combinations, of which about twenty are possible.
        """
        for fact in dict.fromkeys(fact for shape in union for fact in shape.find("opaque") if fact.value):
            limit = max(MAX_ALTERNATIVES, len(union))
            product = (each for shape in union for each in self._apply(fact, shape, terms))
            if len(grown := list(islice(product, limit + 1))) > limit:
                break
            union = list(dict.fromkeys(grown))
        return union

    def _apply(self, postponed: Fact, shape: ValueShape, terms: Terms) -> Iterator[ValueShape]:
        if postponed not in shape.facts:
            yield shape
            return
        rest = shape.without([postponed])
        for other in postponed.value:
            yield from self._solve(rest & other, terms)

    def _solve(self, shape: ValueShape, terms: Terms) -> Union:
        if not (shape := self._narrow(shape)).types:
            return []
        solved = [shape] if shape.find("enum") else self._resolve_exclusions(shape)
        return [each for one in solved for each in self._enumerate(one, terms)]

    def _enumerate(self, shape: ValueShape, terms: Terms) -> Union:
        """With a list of values at hand, the validator settles every other keyword."""
        if (values := shape.values()) is None:
            return [shape]
        if len(shape.find("enum")) < len(shape.facts) or any(term.negated for term in terms):
            values = {
                key: value
                for key, value in values.items()
                if all(self.source.accepts(term, value) for term in terms)
            }
        return [condition(Types.ANY, shape.find("enum")[0].pointer, enum=values)] if values else []

    def _resolve_exclusions(self, shape: ValueShape) -> Union:
        union = [shape.without(shape.find("excludes"))]
        for exclusion in shape.find("excludes"):
            for other in self._expansion.union(exclusion.value):
                rest = [each for one in union for each in self._subtract(one, other, exclusion)]
                if len(rest) > MAX_ALTERNATIVES // 4:
                    rest = [one & opaque(exclusion.pointer) for one in union]
                union = rest
        return union

    def _subtract(self, shape: ValueShape, other: ValueShape, exclusion: Fact) -> Union:
        if not (overlap := self._narrow(shape & other).types):
            return [shape]
        inside = shape.only(overlap | Types.NUMBER if overlap & Types.NUMBER else overlap)
        failures = list(Negation(inside, exclusion.pointer, self.is_possible).failures(other))
        # Where a failure cannot be expressed, the shape stays whole, and that covers its other failures.
        unsure = inside.types & Types.union(each.types for each in failures if each.find("opaque"))
        rest = [shape.only(~inside.types), inside.only(unsure) & opaque(exclusion.pointer)]
        for failure in failures:
            rest += self._including(inside.only(~unsure) & failure)
        return [narrowed for each in rest if (narrowed := self._narrow(each)).types]

    def _including(self, shape: ValueShape) -> Iterator[ValueShape]:
        """Failing an exclusion means meeting its term, which may hold exclusions of its own."""
        if not (found := shape.find("includes")):
            yield shape
        elif shape.types:
            rest = shape.without(found)
            for each in multiply([rest], self._expansion.union(found[0].value), found[0].pointer):
                yield from self._resolve_exclusions(each)

    def _narrow(self, shape: ValueShape) -> ValueShape:
        types = shape.types
        if not types or not shape.facts:
            return shape
        if (values := shape.values()) is not None:
            types = Types.union(set(map(Types.of, values.values())))
        if types & Types.NUMBER:
            types &= ~Types.NUMBER | possible_numbers(shape)
        if types & Types.STRING and not is_possible_string(shape):
            types &= ~Types.STRING
        if types & Types.ARRAY and not self._is_possible_array(shape):
            types &= ~Types.ARRAY
        if types & Types.OBJECT and not self._is_possible_object(shape):
            types &= ~Types.OBJECT
        return shape.only(types)

    def _is_possible_array(self, shape: ValueShape) -> bool:
        least, most = shape.extent("Items")
        places = [shape.item(index) for index in range(int(min(most, shape.leading_items() + 1)))]
        return (
            least <= most
            and all(map(self.is_possible, places[:least]))
            and all(
                any(self.is_possible(all_of(*item, fact.value)) for item in places)
                for fact in shape.find("contains")
            )
        )

    def _is_possible_object(self, shape: ValueShape) -> bool:
        required = shape.required()
        least, most = shape.extent("Properties")
        if max(least, len(required)) > most or (shape.is_closed() and least > len(shape.names())):
            return False
        if not all(
            self.source.accepts(fact.value, name) for fact in shape.find("propertyNames") for name in required
        ):
            return False
        return all(self.is_possible(shape.member(name)) for name in required)
