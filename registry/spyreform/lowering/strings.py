"""Writes a string's lengths, patterns and formats, as one pattern where a backend heeds only one keyword."""

import math
from dataclasses import dataclass, replace
from itertools import combinations, product

from spyreform.lowering.features import Feature
from spyreform.lowering.formats import FORMATS, HINTS
from spyreform.lowering.shapes import Fact, Shape
from spyreform.lowering.target import Schema, Target
from spyreform.patterns.comparison import surely_disjoint, surely_within
from spyreform.patterns.exclusion import any_text_except
from spyreform.patterns.lengths import lengths, with_length
from spyreform.patterns.overlap import in_both, without
from spyreform.patterns.parsing import Irregularity, parse_pattern
from spyreform.patterns.spelling import as_json_source, is_plain, spell
from spyreform.patterns.tree import ANY_TEXT, NOTHING, Tree

MAX_COUNTED_LENGTH = 2048
MAX_EXCLUDED_LENGTH = 64


@dataclass(frozen=True, eq=False)
class _Language:
    """The strings that one keyword allows."""

    fact: Fact
    tree: Tree | None
    native: Schema | None = None
    """The keyword itself, if the backend enforces it as it is."""
    is_exact: bool = True
    also: tuple[Fact, ...] = ()
    """Other keywords that the tree takes in."""

    @property
    def facts(self) -> tuple[Fact, ...]:
        return self.fact, *self.also


def is_possible_string(shape: Shape) -> bool:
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


def write_string(shape: Shape, target: Target) -> Schema:
    facts = _with_one_exclusion(shape.find("pattern", "format", "hint", "notEnum", "notPattern"), target)
    languages = _without_implied([language for fact in facts if (language := _language(fact, target))])
    if not languages:
        return {"type": "string", **_write_lengths(shape, target)}
    if target.has(Feature.COMBINED_STRING_KEYWORDS):
        first, *others = ({"type": "string", **_write_language(each, target)} for each in languages)
        schema = first | _write_lengths(shape, target) | ({"allOf": others} if others else {})
    else:
        chosen, *dropped = sorted(
            _joined(languages, target), key=lambda each: (not each.is_exact, each.fact.keyword != "pattern")
        )
        for fact in (fact for each in dropped for fact in each.facts):
            target.gap(fact.pointer, f"It cannot be combined with {chosen.fact.pointer}.")
        schema = {"type": "string", **_write_with_lengths(chosen, shape, target)}
    target.doubts.append(([each.fact.pointer for each in languages], schema))
    return schema


def write_pattern(tree: Tree, target: Target) -> str:
    if target.has(Feature.PATTERNS_ON_VALUES) or (target.has(Feature.SAFE_WILDCARDS) and is_plain(tree)):
        text = spell(tree)
    else:
        text = spell(as_json_source(tree), ascii_only=target.has(Feature.SAFE_WILDCARDS))
    # An empty group gives all options one end, which xgrammar then does not mix up with a middle.
    needs_end = "|" in text and not target.has(Feature.CHOICES_AT_PATTERN_ENDS)
    return f"^{text}(?:)$" if needs_end else f"^{text}$"


def _with_one_exclusion(facts: list[Fact], target: Target) -> list[Fact]:
    """Lists of strings to avoid make one pattern. They stay apart where each may have to be reported."""
    is_writable = target.has(Feature.PATTERNS) and all(
        fact.keyword == "notEnum"
        and fact.pointer not in target.refused
        and max(map(len, fact.value)) <= MAX_EXCLUDED_LENGTH
        for fact in facts
    )
    if len(facts) > 1 and is_writable:
        return [replace(facts[0], value=[text for fact in facts for text in fact.value])]
    return facts


def _language(fact: Fact, target: Target) -> _Language | None:
    if fact.keyword == "pattern":
        return _pattern_language(fact, target)
    if fact.keyword == "notEnum":
        if max(map(len, fact.value)) > MAX_EXCLUDED_LENGTH:
            target.gap(fact.pointer)
            return None
        tree = any_text_except(fact.value)
    elif fact.keyword == "notPattern":
        if (others := without(ANY_TEXT, parse_pattern(fact.value).tree)) is None:
            target.gap(fact.pointer)
            return None
        tree = others
        target.costly.add(fact.pointer)
    else:
        source = HINTS[fact.value] if fact.keyword == "hint" else FORMATS[fact.value].pattern
        known = parse_pattern(source, search=False).tree if source else None
        if fact.value in target.features and fact.pointer not in target.refused:
            return _Language(fact, known, {"format": fact.value})
        if known is None:
            target.gap(fact.pointer)
            return None
        tree = known
    return _Language(fact, tree) if target.takes(Feature.PATTERNS, fact.pointer) else None


def _pattern_language(fact: Fact, target: Target) -> _Language | None:
    pattern = parse_pattern(fact.value)
    if not pattern.irregularities and pattern.tree == ANY_TEXT:
        return None
    if not target.takes(Feature.PATTERNS, fact.pointer):
        return None
    if pattern.irregularities == {Irregularity.UNICODE_CLASS} and target.has(Feature.UNICODE_CLASSES):
        return _Language(fact, None, {"pattern": fact.value})
    if pattern.irregularities:
        target.gap(fact.pointer, f"It has {min(pattern.irregularities)}.")
    if pattern.is_derived:
        target.costly.add(fact.pointer)
    return (
        None
        if pattern.tree == ANY_TEXT
        else _Language(fact, pattern.tree, is_exact=not pattern.irregularities)
    )


def _without_implied(languages: list[_Language]) -> list[_Language]:
    kept = list(languages)
    for language in reversed(languages):
        if any(other is not language and _implies(other, language) for other in kept):
            kept.remove(language)
    return kept


def _joined(languages: list[_Language], target: Target) -> list[_Language]:
    """With one pattern in place of any two keywords that a small one can stand for."""
    for one, other in combinations(languages, 2) if target.has(Feature.PATTERNS) else ():
        pointers = {one.fact.pointer, other.fact.pointer}
        if one.tree is None or other.tree is None or pointers & target.refused:
            continue
        if (both := in_both(one.tree, other.tree)) not in (None, NOTHING):
            target.costly |= pointers
            joined = _Language(
                one.fact, both, is_exact=one.is_exact and other.is_exact, also=(*one.also, *other.facts)
            )
            return _joined([joined, *(each for each in languages if each not in (one, other))], target)
    return languages


def _implies(one: _Language, other: _Language) -> bool:
    if one.native and one.native == other.native:
        return True
    return one.tree is not None and other.tree is not None and surely_within(one.tree, other.tree)


def _write_language(language: _Language, target: Target) -> Schema:
    return language.native or {"pattern": write_pattern(language.tree or ANY_TEXT, target)}


def _write_with_lengths(language: _Language, shape: Shape, target: Target) -> Schema:
    shortest, longest = lengths(language.tree or ANY_TEXT)
    if language.fact.keyword == "format":
        _, shortest, longest = FORMATS[language.fact.value]
    binding = [fact for fact in shape.find("minLength") if fact.value > shortest]
    binding += [fact for fact in shape.find("maxLength") if fact.value < longest]
    countable = [fact for fact in binding if fact.value <= MAX_COUNTED_LENGTH]
    only_least = [fact for fact in countable if fact.keyword == "minLength"]
    for facts in (countable, only_least) if target.has(Feature.COUNTED_PATTERNS) else ():
        extent = Shape(facts=tuple(facts)).extent("Length")
        if (
            facts
            and language.tree
            and (bounded := with_length(language.tree, *extent)) not in (None, NOTHING)
        ):
            target.has_counted_lengths = True
            language = _Language(language.fact, bounded)
            binding = [fact for fact in binding if fact not in facts]
            break
    for fact in binding:
        target.gap(fact.pointer, f"It cannot be combined with {language.fact.pointer}.")
    return _write_language(language, target)


def _write_lengths(shape: Shape, target: Target) -> Schema:
    facts = [
        fact for fact in shape.find("minLength", "maxLength") if target.takes(Feature.LENGTHS, fact.pointer)
    ]
    if facts and not target.has(Feature.ESCAPES_WITH_LENGTHS):
        target.note(
            "backend_quirk",
            facts[0].pointer,
            f'In a string with a length, {target.backend} may forbid escapes such as \\n and \\", and allow a'
            " raw tab, which fails the check after generation.",
            "Remove the length from strings that need line breaks or quotes.",
        )
    least, most = Shape(facts=tuple(facts)).extent("Length")
    # No answer is anywhere near as long as a bound that overflows a backend's integers.
    schema = ({"minLength": least} if least else {}) | (
        {"maxLength": min(most, 2**31 - 1)} if most < math.inf else {}
    )
    if facts:
        target.doubts.append(([fact.pointer for fact in facts], {"type": "string", **schema}))
    return schema
