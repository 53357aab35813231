"""Analyses a JSON Schema, and chooses the form in which the backend enforces most of it and loses nothing."""

from collections.abc import Collection
from enum import Enum, auto
from itertools import islice
from typing import Any

from spyreform.analysis.compiler import CompileResult, CompileStatus
from spyreform.analysis.context import Analysis, AnalysisContext
from spyreform.analysis.forms import CandidateForm, Relaxation
from spyreform.analysis.lint import lint_schema
from spyreform.analysis.masks import is_slow
from spyreform.analysis.mistakes import find_mistakes, only_omits_a_field
from spyreform.analysis.rejections import explain_invalid
from spyreform.analysis.sample_check import SampleCheck
from spyreform.constraint import Constraint, Kind
from spyreform.documents import compact_json, parse_document
from spyreform.findings import ConstraintError, Finding, FindingCode
from spyreform.lowering import Target
from spyreform.lowering.gaps import not_enforced
from spyreform.patterns.tree import TooLarge
from spyreform.schema.source import Source
from spyreform.validation import OutputValidator

MAX_MISTAKES = 50


class _GrammarUse(Enum):
    """When the schema is sent as a grammar."""

    NEVER = auto()
    IF_BETTER = auto()
    IF_IT_COMPILES = auto()
    LAST_RESORT = auto()
    """It does not compile as a schema."""


def analyze_schema(context: AnalysisContext) -> Analysis:
    root = parse_document(context.definition.constraint.text)
    schema = SchemaAnalysis(context, root, context.policy.engine_kind, compact=context.is_compact)
    compilation = context.compile(schema.form.request)
    while schema.choose_again(compilation.result):
        compilation = context.compile(schema.form.request)
    findings = schema.findings(compilation.result.samples)
    return Analysis(compilation, schema.validator, findings, schema.form.shortest)


class SchemaAnalysis:
    def __init__(
        self, context: AnalysisContext, root: Any, kind: Kind | None, *, compact: bool, prefix: str = ""
    ) -> None:
        """`kind` asks for one form. `prefix` is where the schema lies in its text. Raises ConstraintError."""
        self._context = context
        self._compact = compact
        self._prefix = prefix
        self._constraint = Constraint(kind=Kind.JSON, text=compact_json(root))
        target = Target(context.backend, context.features, is_lazy=context.is_lazy)
        self._targets = {Kind.JSON: target, Kind.GRAMMAR: target.as_grammar()}
        asked = {Kind.JSON: _GrammarUse.NEVER, Kind.GRAMMAR: _GrammarUse.IF_IT_COMPILES}
        self._grammar_use = asked[kind] if kind else _GrammarUse.IF_BETTER
        self._forms: dict[Target, CandidateForm] = {}
        self._reasons: dict[tuple[Kind, str], str] = {}
        try:
            self.validator = OutputValidator(self._constraint)
            self._source = Source(root)
            self.form = self._choose()
        except ConstraintError as error:
            found, hints = explain_invalid(error.finding, root), []
            if found.code == FindingCode.UNSATISFIABLE:
                # The cause is often a mistake, or a pattern in another dialect, such as /^a$/.
                hints = self._mistakes()
                hints += [
                    each for each in lint_schema(self._source) if each.code == FindingCode.REGEX_DIALECT
                ]
            raise self._rejection(found, *hints) from error
        self._allowed_mistakes = self._mistakes()
        self._sample_check = SampleCheck(self._constraint, self.validator, context.backend)

    def choose_again(self, result: CompileResult) -> bool:
        """Given how the chosen form compiled. False if that is as good as it gets."""
        form = self.form
        has_other_form = form.kind is Kind.JSON and self._grammar_use is not _GrammarUse.NEVER
        if result.outcome is CompileStatus.COMPILED:
            if has_other_form and (is_slow(result) or self._sample_findings(result.samples)):
                self._grammar_use = _GrammarUse.IF_IT_COMPILES
            elif is_slow(result) and (relaxation := form.without_slow_strings()):
                self._relax(form, relaxation)
            else:
                return False
        elif relaxation := form.without_cause_of(result.outcome):
            self._relax(form, relaxation)
        elif has_other_form:
            self._grammar_use = _GrammarUse.LAST_RESORT
            self.form = self._choose()
            return self.form.kind is Kind.GRAMMAR
        elif form.kind is Kind.GRAMMAR and self._grammar_use is not _GrammarUse.LAST_RESORT:
            self._grammar_use = _GrammarUse.NEVER
        else:
            return False
        self.form = self._choose()
        return True

    def findings(self, samples: list[str]) -> list[Finding]:
        lowered, mistakes = self.form.lowered, self._allowed_mistakes
        gaps = [
            not_enforced(self._context.backend, pointer, reason)
            if (reason := self._reasons.get((self.form.kind, pointer)))
            else gap
            for pointer, gap in lowered.gaps.items()
        ]
        reported = {each.pointer for each in mistakes}
        lints = [each for each in lint_schema(self._source) if each.pointer not in reported]
        findings = [*gaps, *self._sample_findings(samples), *mistakes, *lowered.notes, *lints]
        return [self._with_prefix(finding) for finding in findings]

    def _choose(self) -> CandidateForm:
        while relaxation := (form := self._best_form()).without_losses:
            self._relax(form, relaxation)
        return form

    def _best_form(self) -> CandidateForm:
        schema = self._form(Kind.JSON)
        prefers_grammar = schema.lowered.prefers_grammar
        is_needed = self._grammar_use in (_GrammarUse.IF_IT_COMPILES, _GrammarUse.LAST_RESORT)
        may_help = self._grammar_use is _GrammarUse.IF_BETTER and (prefers_grammar or schema.lowered.gaps)
        if is_needed or may_help:
            try:
                grammar = self._form(Kind.GRAMMAR)
                is_better = len(grammar.lowered.gaps) < len(schema.lowered.gaps) + prefers_grammar
                if (is_needed or is_better) and grammar.request:
                    return grammar
            except TooLarge:
                self._grammar_use = _GrammarUse.NEVER
        return schema

    def _form(self, kind: Kind) -> CandidateForm:
        if (target := self._targets[kind]) not in self._forms:
            self._forms[target] = CandidateForm(self._context, self._source, target, compact=self._compact)
        return self._forms[target]

    def _relax(self, form: CandidateForm, relaxation: Relaxation) -> None:
        self._targets[form.kind] = relaxation.target
        self._reasons |= {(form.kind, pointer): reason for pointer, reason in relaxation.reasons.items()}

    def _sample_findings(self, samples: Collection[str]) -> list[Finding]:
        return list(self._sample_check.findings(samples, self.form.lowered.gaps))

    def _mistakes(self) -> list[Finding]:
        """Raises ConstraintError if there are any, and the policy rejects them."""
        mistakes = list(find_mistakes(self._source))
        harmful = (each.as_error() for each in mistakes if not only_omits_a_field(self._source, each))
        if self._context.policy.reject_mistakes and (errors := list(islice(harmful, MAX_MISTAKES))):
            raise self._rejection(*errors)
        return mistakes[:MAX_MISTAKES]

    def _rejection(self, *findings: Finding) -> ConstraintError:
        return ConstraintError.of(*map(self._with_prefix, findings))

    def _with_prefix(self, finding: Finding) -> Finding:
        return finding.model_copy(update={"pointer": self._prefix + finding.pointer})
