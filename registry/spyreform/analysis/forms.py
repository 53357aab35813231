"""The two forms in which a backend can be sent a JSON Schema: lowered, or printed as a grammar."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

from spyreform.analysis.awkward_values import awkward_texts
from spyreform.analysis.compiler import CompileRequest, CompileStatus
from spyreform.analysis.context import WALKS, AnalysisContext
from spyreform.analysis.masks import is_slow
from spyreform.analysis.sizes import shortest_output
from spyreform.constraint import Kind
from spyreform.documents import compact_json
from spyreform.findings import ConstraintError, FindingCode
from spyreform.grammar.values import schema_grammar, shared_grammar
from spyreform.lowering import Feature, Target, lower
from spyreform.lowering.context import Fragment
from spyreform.lowering.shapes import Types, ValueShape
from spyreform.lowering.strings import TEXT_KEYWORDS
from spyreform.schema.keywords import Schema
from spyreform.schema.source import Source

REFUSALS = (CompileStatus.REFUSED, CompileStatus.FAILED, CompileStatus.STUCK)
MAX_TIMED_FRAGMENTS = 32
SMALL_COMPILE_COST = 50


@dataclass(frozen=True)
class Relaxation:
    """A target that asks less of the backend."""

    target: Target
    reasons: dict[str, str]
    """Why keywords were given up, by pointer, where their gaps would not say."""


class CandidateForm:
    def __init__(self, context: AnalysisContext, source: Source, target: Target, *, compact: bool) -> None:
        """Raises ConstraintError."""
        self._context = context
        self._compact = compact
        self.target = target
        self.kind = Kind.GRAMMAR if target.notation else Kind.JSON
        self.lowered = lower(source, target)
        self.shortest = shortest_output(self.lowered.schema)
        if self.shortest == math.inf:
            raise ConstraintError(
                FindingCode.UNSATISFIABLE,
                "The schema requires a copy of itself at every level, so no output could ever end.",
                fix="Make the recursive property optional, or allow null for it.",
            )

    @cached_property
    def request(self) -> CompileRequest:
        """Raises TooLarge if no grammar can be printed."""
        return self._request(self.lowered.schema, walks=WALKS)

    @cached_property
    def without_losses(self) -> Relaxation | None:
        """Gives up each keyword with which the compiled grammar cannot write a valid value."""
        alike: dict[str, tuple[ValueShape, list[Fragment]]] = {}
        for fragment in self.lowered.fragments:
            if shape := fragment.shape:
                key = repr(
                    (fragment.schema, shape.types, [(each.keyword, each.value) for each in shape.facts])
                )
                alike.setdefault(key, (shape, []))[1].append(fragment)
        tried = [(texts, same) for shape, same in alike.values() if (texts := awkward_texts(shape))]
        requests = [self._request(same[0].schema, texts=texts) for texts, same in tried]
        reasons: dict[str, str] = {}
        for (texts, same), result in zip(tried, self._context.probe(requests), strict=True):
            # What does not compile gives no answers, and is dealt with when the whole is compiled.
            if lost := [text for text, accepted in zip(texts, result.accepts, strict=False) if not accepted]:
                reason = f"With it, the model could not write {min(lost, key=len)[:60]}, which is valid."
                reasons |= dict.fromkeys(self._keywords_to_give_up(same), reason)
        return self._without(reasons)

    def without_slow_strings(self) -> Relaxation | None:
        """Times each string alone, and gives up the keywords of those whose masks are slow."""
        strings = self._distinct([each for each in self.lowered.fragments if _is_timed(each)])
        reasons: dict[str, str] = {}
        for same in strings[:MAX_TIMED_FRAGMENTS]:
            request = self._request(same[0].schema, walks=2)
            if is_slow(self._context.compiler.compile(request, self._context.budget_seconds)):
                reason = "With it, each token would take so long that other requests would have to wait."
                reasons |= dict.fromkeys(self._keywords_to_give_up(same), reason)
        return self._without(reasons)

    def without_cause_of(self, status: CompileStatus) -> Relaxation | None:
        """Gives up whatever may have made the compile fail."""
        target, lowered, is_refused = self.target, self.lowered, status in REFUSALS
        if is_refused and (
            relaxation := self._without(dict.fromkeys(self._refused_keywords(), ""))
            or self._without(dict.fromkeys(lowered.large_counts, ""))
        ):
            return relaxation
        if lowered.has_derived_patterns:
            return Relaxation(replace(target, pattern_budget=0), {})
        if lowered.compile_cost > SMALL_COMPILE_COST:
            return Relaxation(replace(target, max_compile_cost=SMALL_COMPILE_COST), {})
        if lowered.has_counted_lengths:
            return Relaxation(replace(target, features=target.features - {Feature.COUNTED_PATTERNS}), {})
        has_patterns = self.kind is Kind.JSON and '"patternProperties":' in self.request.text
        if is_refused and has_patterns and Feature.PATTERN_PROPERTIES in target.features:
            # Backends refuse these for how they combine with their neighbours, which no fragment shows.
            return Relaxation(replace(target, features=target.features - {Feature.PATTERN_PROPERTIES}), {})
        return None

    def _refused_keywords(self) -> list[str]:
        """A backend's refusal does not say which keyword caused it, so each fragment is compiled alone."""
        groups = self._distinct(self.lowered.fragments)
        results = self._context.probe([self._request(same[0].schema, walks=1) for same in groups])
        refused = (same for same, result in zip(groups, results, strict=True) if result.outcome in REFUSALS)
        return [pointer for same in refused for pointer in self._keywords_to_give_up(same)]

    def _keywords_to_give_up(self, fragments: list[Fragment]) -> Iterator[str]:
        """Lengths and bounds are given up last."""
        for pointers, _, shape in fragments:
            first = shape.pointers(*TEXT_KEYWORDS, "multipleOf") if shape else []
            yield from [each for each in first if each not in self.target.refused] or pointers

    def _without(self, reasons: dict[str, str]) -> Relaxation | None:
        if reasons.keys() <= self.target.refused:
            return None
        return Relaxation(replace(self.target, refused=self.target.refused.union(reasons)), reasons)

    def _request(self, schema: Schema, *, walks: int = 0, texts: list[str] | None = None) -> CompileRequest:
        if not self.target.notation:
            return CompileRequest(kind=Kind.JSON, text=compact_json(schema), walks=walks, texts=texts or [])
        text, has_chains = schema_grammar(schema, self.target.notation, compact=self._compact)
        shared = shared_grammar() if has_chains and walks else ""
        return CompileRequest(kind=Kind.GRAMMAR, text=text, walks=walks, texts=texts or [], shared=shared)

    @staticmethod
    def _distinct(fragments: list[Fragment]) -> list[list[Fragment]]:
        groups: dict[str, list[Fragment]] = {}
        for fragment in fragments:
            groups.setdefault(compact_json(fragment.schema), []).append(fragment)
        return list(groups.values())


def _is_timed(fragment: Fragment) -> bool:
    is_string = fragment.shape is not None and fragment.shape.types == Types.STRING
    return is_string or "patternProperties" in fragment.schema
