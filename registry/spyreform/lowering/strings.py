"""Writes a string's lengths, patterns and formats, as one pattern where a backend heeds only one keyword."""

import math
from dataclasses import dataclass, replace
from itertools import combinations, product

from spyreform.grammar.rules import Notation
from spyreform.grammar.strings import strings_of
from spyreform.grammar.terminals import has_open_end
from spyreform.grammar.values import pattern_tree
from spyreform.lowering.context import Fragment, LoweringContext
from spyreform.lowering.features import FORMAT_FEATURES, Feature
from spyreform.lowering.pattern_budget import has_slow_masks
from spyreform.lowering.shapes import Fact, ValueShape, extent, extent_keywords
from spyreform.patterns.comparison import surely_disjoint, surely_within
from spyreform.patterns.lengths import lengths, with_length
from spyreform.patterns.operations import any_text_except, in_both, without
from spyreform.patterns.parsing import Irregularity, parse_pattern
from spyreform.patterns.printing import as_json_source, has_escapes, is_plain, to_regex
from spyreform.patterns.tree import (
    ANY_CHARACTER,
    ANY_TEXT,
    NOTHING,
    Characters,
    Repeat,
    Tree,
    classes_of,
    size,
)
from spyreform.schema.formats import FORMATS, HINTS
from spyreform.schema.keywords import Schema

TEXT_KEYWORDS = ("pattern", "format", "hint", "notEnum", "notPattern")
"""Those that say more of a string than its length."""
_LENGTHS = ("minLength", "maxLength")
MAX_COUNTED_LENGTH = 2048
MAX_FOLLOWED_LENGTH = 16
"""Where a pattern's own counts cannot hold a length, it is followed character by character, up to this."""
MAX_EXCLUDED_LENGTH = 64
_TOO_LARGE = "The grammar for all of this string's keywords would be too large."
_QUOTE_AND_BACKSLASH = Characters.of('"\\')


@dataclass(frozen=True, eq=False)
class _Language:
    """The strings that one keyword allows."""

    fact: Fact
    tree: Tree | None
    native: Schema | None = None
    """The keyword itself, if the backend enforces it as it is."""
    is_exact: bool = True
    is_written_out: bool = False
    """Whether it stands for a lookahead or a negation."""


def is_possible_string(shape: ValueShape) -> bool:
    least, most = shape.extent("Length")
    trees, unwanted = (
        [parse_pattern(fact.value).tree for fact in shape.find(keyword)]
        for keyword in ("pattern", "notPattern")
    )
    return (
        least <= most
        and NOTHING not in trees
        and all(shortest <= most and least <= longest for shortest, longest in map(lengths, trees))
        and not any(surely_disjoint(*pair) for pair in combinations(trees, 2))
        and not any(surely_within(*pair) for pair in product(trees or [ANY_TEXT], unwanted))
    )


def is_plain_ascii(text: str) -> bool:
    """Whether JSON spells it as it is, in ASCII."""
    return text.isascii() and text.isprintable() and not {'"', "\\"} & set(text)


def write_string(shape: ValueShape, context: LoweringContext, *, write_out: bool = True) -> Schema:
    pointers = [fact.pointer for fact in shape.facts]
    facts = _with_one_exclusion(shape.find(*TEXT_KEYWORDS), context)
    languages = _without_implied([each for fact in facts if (each := _language(fact, context, write_out))])
    if not languages:
        schema = {"type": "string", **_write_lengths(shape.find(*_LENGTHS), context)}
    elif context.has(Feature.COMBINED_STRING_KEYWORDS):
        schema = _write_all(languages, shape, context)
    else:
        chosen, *dropped = _joined(languages, context) or sorted(
            languages, key=lambda each: (not each.is_exact, each.fact.keyword != "pattern")
        )
        bounded, unmet = _with_lengths(chosen, shape, context)
        if chosen.is_written_out and any(fact.keyword == "maxLength" for fact in unmet):
            # Of the two gaps, a string without an end does more harm.
            return write_string(shape, context, write_out=False)
        for fact in [*(each.fact for each in dropped), *unmet]:
            context.gap(fact.pointer, reason=f"It cannot be combined with {chosen.fact.pointer}.")
        if not _suits_converter(bounded, context):
            context.gap(*pointers)
            return {"type": "string"}
        schema = {"type": "string", **_write_language(bounded, context)}
    if len(schema) > 1:
        context.fragments.append(Fragment(pointers, schema, shape))
    return schema


def _write_all(languages: list[_Language], shape: ValueShape, context: LoweringContext) -> Schema:
    counts = _binding_lengths(languages[0], shape)
    if context.target.notation is Notation.EBNF:
        languages, counts = _affordable(languages, shape, context)
    elif counts:
        languages, counts = _without_intersection(languages, counts, context)
    first, *others = [{"type": "string", **_write_language(each, context)} for each in languages] or [{}]
    return (
        {"type": "string"} | first | _write_lengths(counts, context) | ({"allOf": others} if others else {})
    )


def _without_intersection(
    languages: list[_Language], counts: list[Fact], context: LoweringContext
) -> tuple[list[_Language], list[Fact]]:
    """Within a pattern and a length at once, guidance tries every token for each mask."""
    language, *others = languages
    if others or language.native or not language.tree:
        return languages, counts
    if _countable(counts, context) == counts:
        bounded = with_length(language.tree, *extent(counts, "Length"))
        if bounded and size(bounded) == size(language.tree):
            return [replace(language, tree=bounded)], []
    context.prefers_grammar |= has_open_end(language.tree) and extent(counts, "Length")[1] < math.inf
    return languages, counts


def _affordable(
    languages: list[_Language], shape: ValueShape, context: LoweringContext
) -> tuple[list[_Language], list[Fact]]:
    """As many of the keywords as a grammar has room for. The others are gaps."""
    counts, all_counts = _binding_lengths(languages[0], shape), shape.find(*_LENGTHS)
    trees = {each: pattern_tree(_write_language(each, context)["pattern"]) for each in languages}
    alone = strings_of(tuple(trees.values()))
    only_least = [fact for fact in counts if fact.keyword == "minLength"]
    # A length that the first pattern implies has to be written once that pattern is given up.
    with_counts = [
        (languages[:number], counts if number else all_counts) for number in range(len(languages), -1, -1)
    ]
    without_counts = [(languages, only_least), *((kept, []) for kept, _ in with_counts[:-1])]
    # Prose that has no end does more harm than prose that misses its pattern.
    is_prose = (alone is None or alone.is_prose) and all(each.fact.keyword != "format" for each in languages)
    keeps_end = is_prose and len(only_least) < len(counts)
    choices = (
        with_counts + without_counts if keeps_end else [with_counts[0], *without_counts, with_counts[-1]]
    )
    for kept, kept_counts in choices:
        if context.affords(strings_of(tuple(trees[each] for each in kept), *extent(kept_counts, "Length"))):
            break
    else:
        kept, kept_counts = [], []
    for fact in [*(each.fact for each in languages if each not in kept), *(counts if kept else all_counts)]:
        if fact not in kept_counts:
            context.gap(fact.pointer, reason=_TOO_LARGE)
    return kept, kept_counts


def _suits_converter(language: _Language, context: LoweringContext) -> bool:
    """A converter that holds a pattern against JSON's spelling writes no escape, and can be slow."""
    if language.native or not language.tree or context.has(Feature.PATTERNS_ON_VALUES):
        return True
    if language.fact.keyword == "format":
        # In these an escape is rare enough for a tool to do without, if it cannot have a grammar.
        context.prefers_grammar |= has_escapes(language.tree)
    elif has_escapes(language.tree):
        return False
    return not has_slow_masks(language.tree)


def write_pattern(tree: Tree, context: LoweringContext) -> str:
    if context.has(Feature.PATTERNS_ON_VALUES) or (context.has(Feature.SAFE_WILDCARDS) and is_plain(tree)):
        text = to_regex(tree)
    else:
        text = to_regex(as_json_source(tree), ascii_only=context.has(Feature.SAFE_WILDCARDS))
    # An empty group gives all options one end, which xgrammar then does not mix up with a middle.
    needs_end = "|" in text and not context.has(Feature.CHOICES_AT_PATTERN_ENDS)
    return f"^{text}(?:)$" if needs_end else f"^{text}$"


def report_quotes(tree: Tree, pointers: list[str], context: LoweringContext) -> None:
    """guidance gives a class that has the control characters every escape, so `[^"]` allows a quote."""
    is_leaky = context.has(Feature.PATTERNS_ON_VALUES) and not context.has(Feature.CLASSES_WITHOUT_QUOTES)
    if is_leaky and any(0 in each and (_QUOTE_AND_BACKSLASH - each).ranges for each in classes_of(tree)):
        context.gap(*pointers, reason="It cannot keep a quote or a backslash out.")


def _with_one_exclusion(facts: list[Fact], context: LoweringContext) -> list[Fact]:
    """Lists of strings to avoid make one pattern. They stay apart where each may have to be reported."""
    is_writable = context.has(Feature.PATTERNS) and all(
        fact.keyword == "notEnum"
        and not context.refuses(fact.pointer)
        and max(map(len, fact.value)) <= MAX_EXCLUDED_LENGTH
        for fact in facts
    )
    if len(facts) > 1 and is_writable:
        return [replace(facts[0], value=[text for fact in facts for text in fact.value])]
    return facts


def _language(fact: Fact, context: LoweringContext, write_out: bool) -> _Language | None:
    match fact.keyword:
        case "pattern":
            return _pattern_language(fact, context, write_out)
        case "notPattern":
            return _negated_language(fact, context, write_out)
        case "notEnum":
            is_short = max(map(len, fact.value)) <= MAX_EXCLUDED_LENGTH
            tree = any_text_except(fact.value) if is_short else None
        case _:
            source = HINTS[fact.value] if fact.keyword == "hint" else FORMATS[fact.value].pattern
            tree = parse_pattern(source, search=False).tree if source else None
            is_native = FORMAT_FEATURES.get(fact.value) in context.target.features
            if is_native and not context.refuses(fact.pointer):
                return _Language(fact, tree, {"format": fact.value})
    if tree is None:
        context.gap(fact.pointer)
        return None
    return _Language(fact, tree) if context.takes(Feature.PATTERNS, fact.pointer) else None


def _pattern_language(fact: Fact, context: LoweringContext, write_out: bool) -> _Language | None:
    pattern = parse_pattern(fact.value)
    if not pattern.irregularities and pattern.tree == ANY_TEXT:
        return None
    if not context.takes(Feature.PATTERNS, fact.pointer):
        return None
    if pattern.irregularities == {Irregularity.UNICODE_CLASS} and context.has(Feature.UNICODE_CLASSES):
        return _Language(fact, None, {"pattern": fact.value})
    if pattern.plain and not (write_out and context.pattern_budget.allows(pattern.tree, pattern.plain.tree)):
        pattern = pattern.plain
    if pattern.irregularities:
        context.gap(fact.pointer, reason=f"It has {min(pattern.irregularities)}.")
    if pattern.tree == ANY_TEXT:
        return None
    return _Language(
        fact, pattern.tree, is_exact=not pattern.irregularities, is_written_out=bool(pattern.plain)
    )


def _negated_language(fact: Fact, context: LoweringContext, write_out: bool) -> _Language | None:
    unwanted = parse_pattern(fact.value).tree
    if write_out and context.takes(Feature.PATTERNS, fact.pointer) and not context.pattern_budget.is_spent:
        others = without(ANY_TEXT, unwanted)
        if context.pattern_budget.allows(others, unwanted):
            return _Language(fact, others, is_written_out=True)
    context.gap(fact.pointer)
    return None


def _without_implied(languages: list[_Language]) -> list[_Language]:
    kept = list(languages)
    for language in reversed(languages):
        if any(other is not language and _implies(other, language) for other in kept):
            kept.remove(language)
    return kept


def _joined(languages: list[_Language], context: LoweringContext) -> list[_Language] | None:
    """One pattern that stands for all the keywords, if there is a small one."""
    trees = [each.tree for each in languages if each.tree]
    if len(trees) != len(languages) or len(trees) == 1 or not context.has(Feature.PATTERNS):
        return None
    if context.refuses(*(each.fact.pointer for each in languages)) or context.pattern_budget.is_spent:
        return None
    joined: Tree | None = ANY_TEXT
    for tree in trees:
        joined = joined and in_both(joined, tree)
    if joined == NOTHING or not context.pattern_budget.allows(joined, *trees):
        return None
    return [
        _Language(languages[0].fact, joined, is_written_out=any(each.is_written_out for each in languages))
    ]


def _implies(one: _Language, other: _Language) -> bool:
    if one.native and one.native == other.native:
        return True
    return one.tree is not None and other.tree is not None and surely_within(one.tree, other.tree)


def _write_language(language: _Language, context: LoweringContext) -> Schema:
    if language.fact.keyword != "format":
        report_quotes(language.tree or pattern_tree(language.fact.value), [language.fact.pointer], context)
    return language.native or {"pattern": write_pattern(language.tree or ANY_TEXT, context)}


def _binding_lengths(language: _Language, shape: ValueShape) -> list[Fact]:
    shortest, longest = lengths(language.tree or ANY_TEXT)
    if language.fact.keyword == "format":
        _, shortest, longest = FORMATS[language.fact.value]
    binding = [fact for fact in shape.find("minLength") if fact.value > shortest]
    return binding + [fact for fact in shape.find("maxLength") if fact.value < longest]


def _countable(counts: list[Fact], context: LoweringContext) -> list[Fact]:
    """The lengths that may become a count in a pattern."""
    return [fact for fact in counts if fact.value <= MAX_COUNTED_LENGTH and not context.refuses(fact.pointer)]


def _with_lengths(
    language: _Language, shape: ValueShape, context: LoweringContext
) -> tuple[_Language, list[Fact]]:
    """The language with as many of the lengths as fit into it, and those that do not."""
    binding = _binding_lengths(language, shape)
    countable = _countable(binding, context)
    only_least = [fact for fact in countable if fact.keyword == "minLength"]
    for facts in (countable, only_least) if context.has(Feature.COUNTED_PATTERNS) else ():
        if facts and (bounded := _bounded(language, *extent(facts, "Length"), context)):
            context.has_counted_lengths = True
            return _Language(language.fact, bounded), [fact for fact in binding if fact not in facts]
    return language, binding


def _bounded(language: _Language, least: int, most: float, context: LoweringContext) -> Tree | None:
    if (tree := language.tree) is None:
        return None
    any_so_long = Repeat(ANY_CHARACTER, least, most)
    budget = context.pattern_budget
    bounded, is_written_out = with_length(tree, least, most), language.is_written_out
    if bounded is None and (least if most == math.inf else most) <= MAX_FOLLOWED_LENGTH:
        bounded, is_written_out = None if budget.is_spent else in_both(tree, any_so_long), True
    if bounded == NOTHING or (is_written_out and not budget.allows(bounded, tree, any_so_long)):
        return None
    return bounded


def _write_lengths(facts: list[Fact], context: LoweringContext) -> Schema:
    kept = [fact for fact in facts if context.takes(Feature.LENGTHS, fact.pointer)]
    return extent_keywords("Length", *extent(kept, "Length"))
