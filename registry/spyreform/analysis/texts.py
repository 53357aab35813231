"""Analyses the constraints on plain text: a regex, a choice and a grammar."""

import json
import re
from collections.abc import Iterable

from spyreform.analysis.compiler import CompileRequest, CompileStatus
from spyreform.analysis.context import WALKS, Analysis, AnalysisContext, Compilation
from spyreform.analysis.lint import lint_regex
from spyreform.analysis.masks import is_slow
from spyreform.analysis.mistakes import regex_mistakes
from spyreform.analysis.sample_check import SampleCheck
from spyreform.constraint import Kind
from spyreform.findings import ConstraintError, Finding, FindingCode, warning
from spyreform.grammar.rules import GrammarBuilder, Notation
from spyreform.grammar.strings import StringRules, strings_of
from spyreform.lowering import Feature
from spyreform.lowering.context import MAX_COMPILE_COST
from spyreform.lowering.gaps import not_enforced
from spyreform.lowering.pattern_budget import PatternBudget, has_slow_masks
from spyreform.patterns.lengths import lengths, without_counts
from spyreform.patterns.parsing import Irregularity, Pattern, parse_pattern
from spyreform.patterns.printing import to_regex
from spyreform.patterns.tree import NOTHING, Repeat, TooLarge, Tree, descend
from spyreform.validation import OutputValidator

LARGE_COUNT = 500
REGEX_PATTERN_BUDGET = 50
"""Less than a schema has, because vLLM limits the compile of a regex."""
_BACKEND_MAY_KNOW = {Irregularity.UNICODE_CLASS, Irregularity.FOREIGN_SYNTAX}
_SHORTHAND_CLASSES = {".", *(f"\\{letter}" for letter in "dDsSwW")}
"""Each backend has its own idea of these: its `.` allows a line break, or its `\\d` any script's digits."""
_CHARACTER = re.compile(r"\\?.", re.DOTALL)


def analyze_regex(context: AnalysisContext) -> Analysis:
    """The author's own spelling is sent if the backend gets it right, and a plainer one otherwise."""
    text = context.definition.constraint.text
    findings = list(lint_regex(text, ""))
    try:
        validator = OutputValidator(context.definition.constraint)
    except ConstraintError as error:
        fix = findings[0].fix if findings else error.finding.fix
        raise ConstraintError(FindingCode.INVALID_REGEX, error.finding.message, fix=fix) from error
    if context.policy.reject_mistakes and (mistake := next(regex_mistakes(text, ""), None)):
        raise ConstraintError.of(mistake)
    sample_check = SampleCheck(context.definition.constraint, validator, context.backend)
    knows_unicode = Feature.UNICODE_CLASSES in context.features
    pattern = parse_pattern(text, search=False, unicode_classes=knows_unicode)
    if pattern.tree == NOTHING:
        fix = "Look for a ^ or $ that is not at an end, or a lookahead that contradicts what follows it."
        raise ConstraintError(
            FindingCode.UNSATISFIABLE, "No text matches this regex.", fix=fix, hints=findings
        )
    budget = PatternBudget(REGEX_PATTERN_BUDGET, is_lazy=context.is_lazy)
    if pattern.plain and not budget.allows(pattern.tree, pattern.plain.tree):
        pattern = pattern.plain
    shortest = lengths(pattern.tree)[0]
    # xgrammar reads [\p{L}] as four characters.
    misreads_unicode = not knows_unicode and Irregularity.UNICODE_CLASS in pattern.irregularities
    full = parse_pattern(text, search=False, unicode_classes=True) if misreads_unicode else pattern
    if (misreads_unicode or has_slow_masks(full.tree)) and (compilation := _as_grammar(full.tree, context)):
        return Analysis(compilation, validator, _gaps(full, compilation, sample_check) + findings, shortest)
    counts = [node.most for node in descend(pattern.tree) if isinstance(node, Repeat)]
    if not context.is_lazy and any(LARGE_COUNT <= count < float("inf") for count in counts):
        findings.append(_LARGE_COUNT)

    has_shorthands = not _SHORTHAND_CLASSES.isdisjoint(_CHARACTER.findall(text))
    needs_rewriting = pattern.plain or misreads_unicode or (has_shorthands and not pattern.irregularities)
    if pattern.irregularities <= _BACKEND_MAY_KNOW and not needs_rewriting:
        compilation = _compile(context, Kind.REGEX, text)
        seen = list(sample_check.findings(compilation.result.samples))
        is_refused = compilation.result.outcome in (CompileStatus.REFUSED, CompileStatus.FAILED)
        if not (is_refused or _is_wrong(seen) or _is_costly(compilation)) or pattern.irregularities:
            return Analysis(compilation, validator, seen + findings, shortest)

    compilation = _compile(context, Kind.REGEX, _rewritten(pattern))
    if _is_costly(compilation) or _is_wrong(sample_check.findings(compilation.result.samples)):
        compilation = _as_grammar(pattern.tree, context) or compilation
    if pattern.plain and compilation.result.outcome is not CompileStatus.COMPILED:
        pattern = pattern.plain
        compilation = _compile(context, Kind.REGEX, _rewritten(pattern))
    gaps = _gaps(pattern, compilation, sample_check)
    if is_slow(compilation.result) and (uncounted := without_counts(pattern.tree)) != pattern.tree:
        compilation = _compile(context, Kind.REGEX, to_regex(uncounted, ascii_only=False))
        reason = "With its counts, each token would take so long that other requests would have to wait."
        gaps = [
            not_enforced(context.backend, "", reason, keyword="all of the regex", fix="Use smaller counts.")
        ]
    return Analysis(compilation, validator, gaps + findings, shortest)


def _is_wrong(findings: Iterable[Finding]) -> bool:
    return any(finding.code == FindingCode.NOT_ENFORCED for finding in findings)


def _is_costly(compilation: Compilation) -> bool:
    return is_slow(compilation.result) or compilation.result.outcome is CompileStatus.NEAR_ENGINE_LIMIT


def _gaps(pattern: Pattern, compilation: Compilation, check: SampleCheck) -> list[Finding]:
    if not pattern.irregularities:
        return list(check.findings(compilation.result.samples))
    reason = f"It has {min(pattern.irregularities)}."
    fix = "Use only characters, classes, groups and repetition."
    return [not_enforced(check.backend, "", reason, keyword="all of the regex", fix=fix)]


def _as_grammar(tree: Tree, context: AnalysisContext) -> Compilation | None:
    """None if there is no such grammar, or the backend has no need of one."""
    if context.is_lazy or not (strings := strings_of((tree,))) or strings.cost > MAX_COMPILE_COST:
        return None
    rules = GrammarBuilder(Notation.EBNF)
    try:
        text = rules.text(StringRules(rules, quoted=False).string(strings))
    except TooLarge:
        return None
    compilation = _compile(context, Kind.GRAMMAR, text)
    return compilation if compilation.result.outcome is CompileStatus.COMPILED else None


def _compile(context: AnalysisContext, kind: Kind, text: str) -> Compilation:
    return context.compile(CompileRequest(kind=kind, text=text, walks=WALKS))


def _rewritten(pattern: Pattern) -> str:
    return to_regex(pattern.tree, ascii_only=False) or "(?:)"


def analyze_choice(context: AnalysisContext) -> Analysis:
    constraint = context.definition.constraint
    validator = OutputValidator(constraint)
    choices: list[str] = json.loads(constraint.text)
    if context.is_lazy or all(map(str.isprintable, choices)):
        compilation = _compile(context, Kind.CHOICE, constraint.text)
    else:
        # vLLM puts each choice into a grammar as it is, where a line break is an error.
        rules = GrammarBuilder(Notation.EBNF)
        compilation = _compile(context, Kind.GRAMMAR, rules.text(" | ".join(map(rules.literal, choices))))
    seen = SampleCheck(constraint, validator, context.backend).findings(compilation.result.samples)
    return Analysis(compilation, validator, list(seen), max(map(len, choices), default=0))


def analyze_grammar(context: AnalysisContext) -> Analysis:
    constraint = context.definition.constraint
    compilation = _compile(context, Kind.GRAMMAR, constraint.text)
    never_ends = compilation.result.outcome is CompileStatus.COMPILED and not compilation.result.samples
    return Analysis(compilation, OutputValidator(constraint), [_NEVER_ENDS] if never_ends else [])


_LARGE_COUNT = warning(
    FindingCode.SLOW_COMPILE,
    "A repetition this large can compile too slowly with a real tokenizer, and a pod would then reject it.",
    "Use a smaller count, or + with generation.maxTokens.",
)
_NEVER_ENDS = warning(
    FindingCode.NEVER_ENDS,
    "No walk through the grammar came to an end, so answers may run to their token limit.",
    "Make sure that every rule has an alternative without recursion.",
)
