"""From a definition to a verdict."""

import math
from collections import Counter
from collections.abc import Callable, Iterable, Iterator

from spyreform.analysis.compiler import Compiler, CompileRequest, CompileStatus
from spyreform.analysis.context import WALKS, Analysis, AnalysisContext
from spyreform.analysis.examples import check_examples, generated_invalid_examples, spellings
from spyreform.analysis.masks import mask_findings
from spyreform.analysis.probes import probe_features
from spyreform.analysis.rejections import TOO_COMPLEX, failed_compile
from spyreform.analysis.sample_check import SampleCheck
from spyreform.analysis.schemas import analyze_schema
from spyreform.analysis.tags import analyze_structural_tag
from spyreform.analysis.texts import analyze_choice, analyze_grammar, analyze_regex
from spyreform.api.deployment import Backend, Whitespace
from spyreform.api.schema import Enforcement
from spyreform.constraint import Constraint, Kind
from spyreform.definition import Definition
from spyreform.findings import ConstraintError, Finding, FindingCode, errors_among, warning
from spyreform.rules import RuleSet
from spyreform.verdict import Policy, Verdict

SLOW_CPU_SECONDS = 2
CHARACTERS_PER_TOKEN = 3
"""Typical of JSON, whose punctuation makes for short tokens."""
MAX_WARNINGS_PER_CODE = 10

_ANALYSES: dict[Kind, Callable[[AnalysisContext], Analysis]] = {
    Kind.JSON: analyze_schema,
    Kind.STRUCTURAL_TAG: analyze_structural_tag,
    Kind.REGEX: analyze_regex,
    Kind.CHOICE: analyze_choice,
    Kind.GRAMMAR: analyze_grammar,
}


class Analyzer:
    """Gives verdicts for one build of a backend."""

    def __init__(self, compiler: Compiler, backend: Backend, whitespace: Whitespace) -> None:
        """Raises ProbesFailed."""
        self._compiler = compiler
        self._backend = backend
        self._whitespace = whitespace
        self._features = probe_features(compiler)

    def verdict(self, definition: Definition, policy: Policy) -> Verdict:
        kind = definition.constraint.kind
        is_compact = self._whitespace is Whitespace.COMPACT
        context = AnalysisContext(
            definition, self._backend, self._features, self._compiler, policy, is_compact
        )
        try:
            analysis = _ANALYSES[kind](context)
            # A pod may be older than the operator that admitted them.
            rules = RuleSet(definition.validations, definition.constraint)
        except ConstraintError as problem:
            return Verdict(findings=_ranked([problem.finding, *problem.hints]))
        except RecursionError:
            return Verdict(findings=[TOO_COMPLEX])

        result = analysis.compilation.result
        if result.outcome is not CompileStatus.COMPILED:
            hints = [finding for finding in analysis.findings if finding.code == FindingCode.REGEX_DIALECT]
            return Verdict(findings=[failed_compile(result, self._backend, context.budget_seconds), *hints])

        findings = [
            *analysis.findings,
            *rules.warnings(),
            *_examples(context, analysis, rules),
            *self._advice(definition, analysis),
        ]
        findings += mask_findings(result, reject=policy.reject_slow_masks)
        is_partial = any(finding.code == FindingCode.NOT_ENFORCED for finding in findings)
        findings = _ranked(map(_without_fallback, findings) if policy.disable_fallback else findings)
        if errors_among(findings):
            return Verdict(findings=findings, compile_seconds=result.seconds)
        return Verdict(
            engine=analysis.compilation.engine,
            enforcement=Enforcement.PARTIAL if is_partial else Enforcement.FULL,
            findings=findings,
            compile_seconds=result.seconds,
            grammar_bytes=result.grammar_bytes,
        )

    def accepts(self, grammar: Constraint, text: str, budget_seconds: int) -> bool | None:
        """Whether the backend could write the text. None if the compiler cannot tell.

        Only for `Kind.GRAMMAR`, which reaches the engine as written. `OutputValidator` reads the other kinds.
        """
        if grammar.kind is not Kind.GRAMMAR:
            raise ValueError(f"A {grammar.kind} constraint is not a grammar.")
        # The walks tell a grammar that the backend gives up on from one that refuses the text.
        texts = spellings(text, grammar.kind)
        request = CompileRequest(kind=grammar.kind, text=grammar.text, texts=texts, walks=WALKS)
        result = self._compiler.compile(request, budget_seconds)
        return any(result.accepts) if result.outcome is CompileStatus.COMPILED else None

    def _advice(self, definition: Definition, analysis: Analysis) -> Iterator[Finding]:
        if analysis.compilation.result.cpu_seconds > SLOW_CPU_SECONDS:
            yield warning(
                FindingCode.SLOW_COMPILE,
                f"It takes over {SLOW_CPU_SECONDS} s to compile, and new requests wait while an engine does.",
                "Use fewer optional properties and enum values, and smaller counts in patterns.",
            )
        characters = max(
            [analysis.needed_characters, *(len(" ".join(text.split())) for text in definition.examples.valid)]
        )
        tokens = math.ceil(characters / CHARACTERS_PER_TOKEN)
        if (limit := definition.generation.max_tokens) and limit < tokens:
            yield warning(
                FindingCode.MAX_TOKENS_TOO_SMALL,
                f"generation.maxTokens is {limit}, and an answer may need {characters:.0f} characters.",
                f"Set it well above {tokens}.",
            )
        if self._whitespace is Whitespace.FLEXIBLE and definition.constraint.kind is Kind.JSON:
            yield warning(
                FindingCode.FREE_WHITESPACE,
                "The model may write whitespace until it runs out of tokens.",
                "Set structuredOutputs.whitespace to Compact.",
            )


def _examples(context: AnalysisContext, analysis: Analysis, rules: RuleSet) -> Iterator[Finding]:
    examples, constraint = context.definition.examples, context.definition.constraint
    allowed = analysis.compilation.allowed_examples
    yield from check_examples(examples, constraint.kind, analysis.validator, rules, allowed)
    yield from SampleCheck(constraint, analysis.validator, context.backend).findings(
        generated_invalid_examples(examples, constraint.kind, allowed),
        [finding.pointer for finding in analysis.findings if finding.code == FindingCode.NOT_ENFORCED],
    )


def _without_fallback(finding: Finding) -> Finding:
    if finding.code != FindingCode.NOT_ENFORCED:
        return finding
    message = f"{finding.message} With disableFallback, that rejects the schema."
    return finding.model_copy(update={"severity": "error", "message": message})


def _ranked(findings: Iterable[Finding]) -> list[Finding]:
    """Errors first, then gaps, and routine advice last. Few of a code are kept, but every gap and loss."""
    distinct: dict[tuple[str, str], Finding] = {}
    counts: Counter[str] = Counter()
    for finding in findings:
        is_gap = finding.code == FindingCode.NOT_ENFORCED
        is_one_per_pointer = is_gap or finding.code == FindingCode.BACKEND_QUIRK
        is_always_kept = is_gap or finding.code == FindingCode.NARROWER
        key = (finding.code, finding.pointer if is_one_per_pointer else str(finding))
        if key not in distinct and (is_always_kept or counts[finding.code] < MAX_WARNINGS_PER_CODE):
            distinct[key] = finding
            counts[finding.code] += 1
    return sorted(
        distinct.values(),
        key=lambda each: (
            each.severity != "error",
            each.code != FindingCode.NOT_ENFORCED,
            each.code in (FindingCode.UNBOUNDED_STRING, FindingCode.UNBOUNDED_ARRAY),
        ),
    )
