"""Divides the names that an object does not declare into patterns that a backend enforces, and a rest."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from spyreform.lowering.context import LoweringContext, Write
from spyreform.lowering.features import Feature
from spyreform.lowering.names import NamePartition, NameRules, split_names
from spyreform.lowering.shapes import Fact, ValueShape
from spyreform.lowering.solver import Solver
from spyreform.patterns.comparison import perhaps_matched
from spyreform.patterns.operations import in_both, without
from spyreform.patterns.parsing import parse_pattern
from spyreform.patterns.tree import ANY_TEXT, NOTHING, Tree, one_of
from spyreform.pointers import child, parent
from spyreform.schema.terms import Terms

DECLARED_COMES_BACK = "A declared property can come back as an undeclared one."


@dataclass(frozen=True)
class PatternProperty:
    """A set of names, and the lowered schema of their values."""

    tree: Tree
    schema: Any
    terms: Terms | None = None
    """The subschemas that it was lowered from."""
    has_declared_names: bool = False
    """Whether the tree takes in a declared name that has another schema."""


class Undeclared(NamedTuple):
    patterned: list[PatternProperty]
    """No name is in two of them."""
    rest: Any
    """The schema for every other name."""
    pointers: list[str]
    """The keywords that the patterns stand for."""


def keyword_pointer(clause: Fact, keyword: str) -> str:
    """The pointer of one of a clause's keywords. A clause made from unevaluatedProperties has only that."""
    is_derived = clause.pointer.endswith("/unevaluatedProperties")
    return clause.pointer if is_derived else child(parent(clause.pointer), keyword)


class NameClassifier:
    def __init__(
        self,
        shape: ValueShape,
        solver: Solver,
        context: LoweringContext,
        write: Write,
        declared: dict[str, Any],
    ) -> None:
        self._shape = shape
        self._solver = solver
        self._context = context
        self._write = write
        self._declared = declared
        self._clauses = shape.clauses()
        self._patterns = [
            (parse_pattern(pattern), keyword_pointer(clause, "patternProperties"))
            for clause in self._clauses
            for pattern in clause.value.patterned
        ]

    def classify(self, rules: NameRules, *, may_close: bool) -> Undeclared:
        """With `may_close`, the backend is free to write no name of the rest."""
        terms = NamePartition(ANY_TEXT, matched=()).terms(self._clauses)
        plain_rest = PatternProperty(ANY_TEXT, self._write(terms), terms)
        partitions, rest = self._partitions(plain_rest) or ([], self._any_member(plain_rest))
        pointers = [pointer for _, pointer in self._patterns] if partitions else []
        if (patterned := self._as_patterns(partitions, rest, pointers, may_close)) is None:
            partitions, rest, pointers = [], self._any_member(rest), []
            patterned = [], rest.schema
        for pointer, tree in rules.trees().items() if partitions or rest.schema is not False else ():
            allowed = None if tree is None else in_both(rest.tree, tree)
            ruled = allowed and self._as_patterns(
                partitions, replace(rest, tree=allowed), [pointer], may_close
            )
            if allowed and ruled:
                patterned, rest, pointers = ruled, replace(rest, tree=allowed), [*pointers, pointer]
            else:
                self._context.gap(pointer)
        if any(entry.has_declared_names for entry in patterned[0]):
            self._context.gap(*pointers, reason=DECLARED_COMES_BACK)
        return Undeclared(*patterned, pointers)

    def _partitions(self, rest: PatternProperty) -> tuple[list[PatternProperty], PatternProperty] | None:
        """The names that match patterns, and the rest. None if they cannot be told apart."""
        partitions = split_names(self._clauses, self._solver)
        irregular = [(min(each.irregularities), at) for each, at in self._patterns if each.irregularities]
        if partitions is None or (irregular and any(len(partition.matched) > 1 for partition in partitions)):
            return None
        terms = [partition.terms(self._clauses) for partition in partitions]
        entries = [
            PatternProperty(partition.tree, self._write(each), each)
            for partition, each in zip(partitions, terms, strict=True)
        ]
        if all(each.schema == rest.schema for each in entries):
            return [], rest
        for irregularity, pointer in irregular:
            self._context.gap(pointer, reason=f"A pattern has {irregularity}.")
        if irregular:
            # Their trees have too many names, which is harmless only if those names were invalid anyway.
            return (entries, rest) if rest.schema is False else None
        return ([], entries[0]) if entries[0].tree == ANY_TEXT else (entries, rest)

    def _any_member(self, rest: PatternProperty) -> PatternProperty:
        """Gives up on patterns. Every name is held to the schema of one of them, or to that of the rest."""
        self._context.gap(*(pointer for _, pointer in self._patterns))
        for clause in self._clauses:
            # Another clause's pattern then lets a value past this one's rest.
            if clause.value.others and any(
                each.value.patterned for each in self._clauses if each is not clause
            ):
                self._context.gap(keyword_pointer(clause, "additionalProperties"))
        terms = [term for clause in self._clauses for term in clause.value.patterned.values()]
        schemas = [
            each for each in (*(self._write((term,)) for term in terms), rest.schema) if each is not False
        ]
        return PatternProperty(ANY_TEXT, {} if {} in schemas else {"anyOf": schemas} if schemas else False)

    def _as_patterns(
        self, partitions: list[PatternProperty], rest: PatternProperty, pointers: list[str], may_close: bool
    ) -> tuple[list[PatternProperty], Any] | None:
        """The patterns to write and what is left for the rest, with only the names that its tree allows."""
        has_feature = self._context.has(Feature.PATTERN_PROPERTIES)
        if pointers and (not has_feature or self._context.refuses(*pointers)):
            return None
        parts = [(each, in_both(each.tree, rest.tree)) for each in partitions if each.schema is not False]
        # Left to the backend, the rest would take in names that are forbidden, or that match a pattern.
        leaks = rest.tree != ANY_TEXT or len(parts) < len(partitions)
        leaks |= bool(partitions) and not (may_close or self._context.has(Feature.NAMES_BEFORE_PATTERNS))
        if leaks and rest.schema is not False:
            parts.append((rest, without(rest.tree, *(each.tree for each in partitions))))
        sources = [rest.tree, *((pattern.plain or pattern).tree for pattern, _ in self._patterns)]
        if not all(
            tree == NOTHING or self._context.pattern_budget.allows(tree, *sources) for _, tree in parts
        ):
            return None
        patterned = [tree and self._without_declared(replace(each, tree=tree)) for each, tree in parts]
        if None in patterned:
            return None
        return [each for each in patterned if each and each.tree != NOTHING], not leaks and rest.schema

    def _without_declared(self, entry: PatternProperty) -> PatternProperty | None:
        if not (clashing := self._clashing(entry)):
            return entry
        tree = without(entry.tree, one_of(clashing))
        if tree and self._context.pattern_budget.allows(tree, entry.tree):
            return replace(entry, tree=tree)
        is_too_narrow = self._context.has(Feature.NAMES_BEFORE_PATTERNS)
        return None if is_too_narrow else replace(entry, has_declared_names=True)

    def _clashing(self, entry: PatternProperty) -> list[str]:
        """The declared names whose values would be wrong if the pattern matched them too."""
        unlike = [name for name, schema in self._declared.items() if schema != entry.schema]
        if self._context.has(Feature.NAMES_BEFORE_PATTERNS):
            # Such a backend holds a declared name to the patterns too, as JSON Schema does.
            names = [name for name in unlike if not self._is_unaffected(name, entry)]
        else:
            # A required name that came back would be a repeated key, which no output may have anyway.
            required = set(self._shape.required())
            names = [name for name in unlike if name not in required]
        return perhaps_matched(entry.tree, names)

    def _is_unaffected(self, name: str, entry: PatternProperty) -> bool:
        if self._declared[name] is False:
            return self._context.has(Feature.FALSE_PROPERTIES)
        return entry.schema == {} or (
            entry.terms is not None and set(self._shape.member(name)) >= set(entry.terms)
        )
