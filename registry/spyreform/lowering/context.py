"""The backend that a schema is lowered for, and the state of one lowering."""

from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

from spyreform.findings import Finding, FindingCode, warning
from spyreform.grammar.rules import Notation
from spyreform.grammar.strings import Strings
from spyreform.lowering.features import GRAMMAR_FEATURES, Feature
from spyreform.lowering.gaps import not_enforced
from spyreform.lowering.pattern_budget import PATTERN_BUDGET, PatternBudget
from spyreform.lowering.shapes import ValueShape
from spyreform.schema.keywords import Schema
from spyreform.schema.terms import Terms

MAX_COMPILE_COST = 700
"""For all the strings of a grammar, in the unit of `Strings.cost`."""
CHEAP_COMPILE_COST = 15


@dataclass(frozen=True)
class Target:
    """The build of a backend that a schema is lowered for."""

    backend: str
    features: frozenset[Feature]
    refused: frozenset[str] = frozenset()
    """Keywords, by pointer, that the backend has refused although it has the feature."""
    pattern_budget: int = PATTERN_BUDGET
    is_lazy: bool = False
    """Whether the backend looks at the vocabulary only while decoding."""
    notation: Notation | None = None
    """Set if the schema is to be printed as a grammar."""
    max_compile_cost: float = MAX_COMPILE_COST

    def as_grammar(self) -> "Target":
        # Whether an object is open unless it says so stays as the backend has it.
        features = GRAMMAR_FEATURES | (self.features & {Feature.OPEN_BY_DEFAULT})
        return Target(self.backend, features, is_lazy=True, notation=Notation(self.backend))


class Fragment(NamedTuple):
    """A small part of a lowered schema that a backend might get wrong, which can be compiled alone."""

    pointers: list[str]
    """The author's keywords that it comes from."""
    schema: Schema
    shape: ValueShape | None = None
    """The values that it has to allow, if it is a string, a number or an enum."""


class Write(Protocol):
    def __call__(self, terms: Terms, *, keep_open: bool = False) -> Any:
        """Gives the lowered schema of an inner value, or False if there can be none."""


class LoweringContext:
    """What the writers share during one lowering: the target, its budgets, and what they have to report."""

    def __init__(self, target: Target) -> None:
        self.target = target
        self.pattern_budget = PatternBudget(target.pattern_budget, is_lazy=target.is_lazy)
        self.gaps: dict[str, Finding] = {}
        self.notes: dict[tuple[FindingCode, str], Finding] = {}
        self.fragments: list[Fragment] = []
        self.large_counts: set[str] = set()
        self.has_counted_lengths = False
        self.prefers_grammar = False
        self.compile_cost = 0.0
        self._compiled: set[Strings] = set()

    def has(self, feature: Feature) -> bool:
        return feature in self.target.features

    def refuses(self, *pointers: str) -> bool:
        """Whether the backend has refused any of these keywords."""
        return not self.target.refused.isdisjoint(pointers)

    def takes(self, feature: Feature, pointer: str) -> bool:
        """Whether the keyword at `pointer` can be written with the feature. If not, it is a gap."""
        usable = self.has(feature) and not self.refuses(pointer)
        if not usable:
            self.gap(pointer)
        return usable

    def affords(self, strings: Strings | None) -> bool:
        """Whether the grammar has room for these too, and if so charges for them. A repeat is free."""
        if strings is None or not strings.moves:
            return False
        if strings not in self._compiled:
            # A few costly strings must not crowd out all the cheap ones after them.
            room = self.target.max_compile_cost * (1.5 if strings.cost <= CHEAP_COMPILE_COST else 1)
            if self.compile_cost + strings.cost > room:
                return False
            self.compile_cost += strings.cost
            self._compiled.add(strings)
        return True

    def gap(self, *pointers: str, reason: str = "") -> None:
        for pointer in pointers:
            self.gaps.setdefault(pointer, not_enforced(self.target.backend, pointer, reason))

    def loss(self, message: str, fix: str, pointer: str) -> None:
        """Warns that some valid values are never generated. Unlike a note, it is kept for every pointer."""
        self.notes[FindingCode.NARROWER, pointer + message] = warning(
            FindingCode.NARROWER, message, fix, pointer
        )

    def note(self, code: FindingCode, message: str, fix: str, pointer: str) -> None:
        """Each message is kept once, for the first pointer that it applies to."""
        self.notes.setdefault((code, message), warning(code, message, fix, pointer))
