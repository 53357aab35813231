"""Analyses a JSON Schema, and chooses the form in which the backend enforces most of it and loses nothing."""

from collections.abc import Collection
from itertools import islice
from typing import Any

from spyreform.analysis.compiler import CompileResult, CompileStatus
from spyreform.analysis.context import Analysis, AnalysisContext
from spyreform.analysis.forms import Form, Retreat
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
        self._targets = {Kind.JSON: target} | (
            {} if kind is Kind.JSON else {Kind.GRAMMAR: target.as_grammar()}
        )
        self._needs_grammar = kind is Kind.GRAMMAR
        self._has_failed_as_schema = False
        self._forms: dict[Target, Form] = {}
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
        if result.outcome is not CompileStatus.COMPILED:
            retreat = form.without_cause_of(result.outcome)
            if not retreat and (form.kind is Kind.JSON or self._has_failed_as_schema):
                self._has_failed_as_schema = True
                return self._may_turn_to_grammar() and self._turn_to_grammar().kind is Kind.GRAMMAR
        elif self._may_turn_to_grammar() and (is_slow(result) or self._misjudged(result.samples)):
            self._turn_to_grammar()
            return True
        elif not (retreat := form.without_slow_strings() if is_slow(result) else None):
            return False
        if retreat:
            self._take(form, retreat)
        else:
            del self._targets[Kind.GRAMMAR]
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
        findings = [*gaps, *self._misjudged(samples), *mistakes, *lowered.notes, *lints]
        return [self._with_prefix(finding) for finding in findings]

    def _choose(self) -> Form:
        while retreat := (form := self._best_form()).without_losses:
            self._take(form, retreat)
        return form

    def _best_form(self) -> Form:
        schema = self._form(Kind.JSON)
        prefers_grammar = schema.lowered.prefers_grammar
        if Kind.GRAMMAR in self._targets and (self._needs_grammar or prefers_grammar or schema.lowered.gaps):
            try:
                grammar = self._form(Kind.GRAMMAR)
                is_better = len(grammar.lowered.gaps) < len(schema.lowered.gaps) + prefers_grammar
                if (self._needs_grammar or is_better) and grammar.request:
                    return grammar
            except TooLarge:
                del self._targets[Kind.GRAMMAR]
        return schema

    def _form(self, kind: Kind) -> Form:
        if (target := self._targets[kind]) not in self._forms:
            self._forms[target] = Form(self._context, self._source, target, compact=self._compact)
        return self._forms[target]

    def _take(self, form: Form, retreat: Retreat) -> None:
        self._targets[form.kind] = retreat.target
        self._reasons |= {(form.kind, pointer): reason for pointer, reason in retreat.reasons.items()}

    def _may_turn_to_grammar(self) -> bool:
        return self.form.kind is Kind.JSON and Kind.GRAMMAR in self._targets

    def _turn_to_grammar(self) -> Form:
        self._needs_grammar = True
        self.form = self._choose()
        return self.form

    def _misjudged(self, samples: Collection[str]) -> list[Finding]:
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
