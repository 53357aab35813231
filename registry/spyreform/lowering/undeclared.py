"""Sorts the names that an object does not declare into patterns that a backend enforces, and a rest."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from spyreform.lowering.arrays import Write
from spyreform.lowering.features import Feature
from spyreform.lowering.names import NameRules, Zone, split_names
from spyreform.lowering.shapes import Fact, Shape, Terms
from spyreform.lowering.solver import Solver
from spyreform.lowering.target import Target
from spyreform.patterns.comparison import perhaps_matched
from spyreform.patterns.overlap import in_both, without
from spyreform.patterns.parsing import parse_pattern
from spyreform.patterns.tree import ANY_TEXT, NOTHING, Tree, one_of
from spyreform.pointers import child, parent


@dataclass(frozen=True)
class Keys:
    """Some names, and what their values are."""

    tree: Tree
    schema: Any
    terms: Terms | None = None
    """What comes to that schema."""
    has_declared_names: bool = False
    """Whether the tree takes in a declared name that has another schema."""


class Undeclared(NamedTuple):
    patterned: list[Keys]
    """No name is in two of them."""
    rest: Any
    """The schema for every other name."""
    pointers: list[str]
    """The keywords that the patterns stand for."""


def place(clause: Fact, keyword: str) -> str:
    """The pointer of one of a clause's keywords. A clause made from unevaluatedProperties has only that."""
    is_derived = clause.pointer.endswith("/unevaluatedProperties")
    return clause.pointer if is_derived else child(parent(clause.pointer), keyword)


class NameSorter:
    def __init__(
        self, shape: Shape, solver: Solver, target: Target, write: Write, declared: dict[str, Any]
    ) -> None:
        self._shape = shape
        self._solver = solver
        self._target = target
        self._write = write
        self._declared = declared
        self._clauses = shape.clauses()
        self._patterns = [
            (parse_pattern(pattern), place(clause, "patternProperties"))
            for clause in self._clauses
            for pattern in clause.value.patterned
        ]

    def sort(self, rules: NameRules, *, may_close: bool) -> Undeclared:
        """With `may_close`, the backend is free to write no name of the rest."""
        terms = Zone(ANY_TEXT, matched=()).terms(self._clauses)
        plain_rest = Keys(ANY_TEXT, self._write(terms), terms)
        zones, rest = self._zones(plain_rest) or ([], self._any_member(plain_rest))
        pointers = [pointer for _, pointer in self._patterns] if zones else []
        if (patterned := self._spelt(zones, rest, pointers, may_close)) is None:
            zones, rest, pointers = [], self._any_member(rest), []
            patterned = [], rest.schema
        for pointer, tree in rules.trees().items() if zones or rest.schema is not False else ():
            allowed = None if tree is None else in_both(rest.tree, tree)
            ruled = allowed and self._spelt(zones, replace(rest, tree=allowed), [pointer], may_close)
            if allowed and ruled:
                patterned, rest, pointers = ruled, replace(rest, tree=allowed), [*pointers, pointer]
            else:
                self._target.gap(pointer)
        for pointer in pointers if any(keys.has_declared_names for keys in patterned[0]) else ():
            self._target.gap(pointer, "A declared property can come back as an undeclared one.")
        return Undeclared(*patterned, pointers)

    def _zones(self, rest: Keys) -> tuple[list[Keys], Keys] | None:
        """The names that match patterns, and the rest. None if they cannot be told apart."""
        zones = split_names(self._clauses, self._solver)
        irregular = [(min(each.irregularities), at) for each, at in self._patterns if each.irregularities]
        if zones is None or (irregular and any(len(zone.matched) > 1 for zone in zones)):
            return None
        terms = [zone.terms(self._clauses) for zone in zones]
        keys = [Keys(zone.tree, self._write(each), each) for zone, each in zip(zones, terms, strict=True)]
        if all(each.schema == rest.schema for each in keys):
            return [], rest
        for irregularity, pointer in irregular:
            self._target.gap(pointer, f"A pattern has {irregularity}.")
        if irregular:
            # Their trees have too many names, which is harmless only if those names were invalid anyway.
            return (keys, rest) if rest.schema is False else None
        return ([], keys[0]) if keys[0].tree == ANY_TEXT else (keys, rest)

    def _any_member(self, rest: Keys) -> Keys:
        """Gives up on patterns. Every name is held to the schema of one of them, or to that of the rest."""
        for _, pointer in self._patterns:
            self._target.gap(pointer)
        terms = [term for clause in self._clauses for term in clause.value.patterned.values()]
        schemas = [
            each for each in (*(self._write((term,)) for term in terms), rest.schema) if each is not False
        ]
        return Keys(ANY_TEXT, {} if {} in schemas else {"anyOf": schemas} if schemas else False)

    def _spelt(
        self, zones: list[Keys], rest: Keys, pointers: list[str], may_close: bool
    ) -> tuple[list[Keys], Any] | None:
        """The patterns to write and what is left for the rest, with only the names that its tree allows."""
        has_feature = self._target.has(Feature.PATTERN_PROPERTIES)
        if pointers and not (has_feature and self._target.refused.isdisjoint(pointers)):
            return None
        parts = [(each, in_both(each.tree, rest.tree)) for each in zones if each.schema is not False]
        # Left to the backend, the rest would take in names that are forbidden, or that match a pattern.
        leaks = rest.tree != ANY_TEXT or len(parts) < len(zones)
        leaks |= bool(zones) and not (may_close or self._target.has(Feature.NAMES_BEFORE_PATTERNS))
        if leaks and rest.schema is not False:
            parts.append((rest, without(rest.tree, *(each.tree for each in zones))))
        sources = [rest.tree, *((pattern.plain or pattern).tree for pattern, _ in self._patterns)]
        if not all(tree == NOTHING or self._target.allowance.grants(tree, *sources) for _, tree in parts):
            return None
        patterned = [tree and self._without_declared(replace(each, tree=tree)) for each, tree in parts]
        if None in patterned:
            return None
        return [each for each in patterned if each and each.tree != NOTHING], not leaks and rest.schema

    def _without_declared(self, keys: Keys) -> Keys | None:
        if not (clashing := self._clashing(keys)):
            return keys
        tree = without(keys.tree, one_of(clashing))
        if tree and self._target.allowance.grants(tree, keys.tree):
            return replace(keys, tree=tree)
        is_too_narrow = self._target.has(Feature.NAMES_BEFORE_PATTERNS)
        return None if is_too_narrow else replace(keys, has_declared_names=True)

    def _clashing(self, keys: Keys) -> list[str]:
        """The declared names whose values would be wrong if the pattern matched them too."""
        unlike = [name for name, schema in self._declared.items() if schema != keys.schema]
        if self._target.has(Feature.NAMES_BEFORE_PATTERNS):
            # Such a backend holds a declared name to the patterns too, as JSON Schema does.
            names = [name for name in unlike if not self._is_unharmed(name, keys)]
        else:
            # A required name that came back would be a repeated key, which no output may have anyway.
            required = set(self._shape.required())
            names = [name for name in unlike if name not in required]
        return perhaps_matched(keys.tree, names)

    def _is_unharmed(self, name: str, keys: Keys) -> bool:
        if self._declared[name] is False:
            return self._target.has(Feature.FALSE_PROPERTIES)
        return keys.schema == {} or (
            keys.terms is not None and set(self._shape.member(name)) >= set(keys.terms)
        )
