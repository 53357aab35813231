"""Compares constraints of any two kinds by the texts that they allow."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import islice

from spyreform.compatibility.explanation import quote
from spyreform.compatibility.forms import accepts
from spyreform.compatibility.normalization import IncomparableError, normalize
from spyreform.compatibility.results import BreakingChange, Direction, Incompatibility, Unproven
from spyreform.compatibility.samples import Sampler, SamplingLimitError
from spyreform.constraint import Constraint, Kind
from spyreform.documents import compact_json, strict_json
from spyreform.patterns.parsing import Pattern, parse_pattern
from spyreform.patterns.search import every_text, shortest_text
from spyreform.patterns.tree import ANY_TEXT, TooLarge, Tree, one_of
from spyreform.pointers import child
from spyreform.schema.source import Source
from spyreform.validation import OutputValidator
from spyreform.validation.output import FULLY_VALIDATED_KINDS

MAX_SAMPLES = 30

_NAMES = {
    Kind.JSON: "JSON Schema",
    Kind.REGEX: "regex",
    Kind.CHOICE: "list of choices",
    Kind.GRAMMAR: "grammar",
    Kind.STRUCTURAL_TAG: "structural tag",
}


def compare_outputs(old: Constraint, new: Constraint, direction: Direction) -> list[Incompatibility]:
    writer, reader = direction.roles(old, new)
    written, read = OutputValidator(writer), _reading(reader, direction.tolerant)
    texts, are_all = _distinguishing_texts(writer, reader)
    subject = f"the {direction.reader} {_NAMES[reader.kind]}"
    breaking_changes: list[Incompatibility] = []
    for index, text in enumerate(texts):
        if not read(text) and written.check(text) is None:
            pointer = child("", index) if direction.new_writes and new.kind is Kind.CHOICE else ""
            breaking_changes.append(BreakingChange(f"{subject} does not allow {quote(text)}", pointer, text))
            if writer.kind is not Kind.CHOICE:
                break
    if breaking_changes or (are_all and reader.kind in FULLY_VALIDATED_KINDS):
        return breaking_changes
    return [Unproven(_why_unproven(writer, reader))]


def _reading(reader: Constraint, tolerant: bool) -> Callable[[str], bool]:
    validator = OutputValidator(reader)
    if not (tolerant and reader.kind is Kind.JSON):
        return lambda text: validator.check(text) is None
    opened = normalize(Source(strict_json.parse(reader.text)), tolerant=True)

    def read(text: str) -> bool:
        violation = validator.check(text)
        return not violation or (violation.keyword != "syntax" and accepts(opened, strict_json.parse(text)))

    return read


def _distinguishing_texts(writer: Constraint, reader: Constraint) -> tuple[list[str], bool]:
    """Texts to try on the reader, and whether its accepting them all proves compatibility."""
    if writer.kind is Kind.CHOICE:
        return strict_json.parse(writer.text), True
    (own, own_is_exact), (other, other_is_exact) = _language(writer), _language(reader)
    if (texts := every_text(own)) is not None:
        return texts, True
    outside = []
    with suppress(TooLarge):
        if other_is_exact and (text := shortest_text([own], [other])) is None:
            return [], True
        outside = [text] if other_is_exact and own_is_exact and text is not None else []
    return [*outside, *islice(_samples(writer, own), MAX_SAMPLES)], False


def _language(constraint: Constraint) -> tuple[Tree, bool]:
    """A superset of the texts that it allows, and whether that is exact."""
    if constraint.kind is Kind.CHOICE:
        return one_of(strict_json.parse(constraint.text)), True
    if constraint.kind is Kind.REGEX:
        pattern = _parsed(constraint.text)
        return pattern.tree, not pattern.irregularities
    return ANY_TEXT, False


def _parsed(regex: str) -> Pattern:
    return parse_pattern(regex, search=False, unicode_classes=True)


def _samples(writer: Constraint, language: Tree) -> Iterator[str]:
    with suppress(TooLarge, SamplingLimitError, IncomparableError):
        if writer.kind is Kind.JSON:
            yield from map(compact_json, Sampler().values(normalize(Source(strict_json.parse(writer.text)))))
        elif writer.kind is Kind.REGEX:
            least = 0
            while (text := shortest_text([language], least=least)) is not None:
                yield text
                least = len(text) + 1


def _why_unproven(writer: Constraint, reader: Constraint) -> str:
    regexes = [each.text for each in (reader, writer) if each.kind is Kind.REGEX]
    if odd := [each for text in regexes for each in sorted(_parsed(text).irregularities)]:
        return f"a regex has {odd[0]}"
    if writer.kind is reader.kind:
        return "the regexes are too large to compare"
    return f"a {_NAMES[writer.kind]} cannot be compared with a {_NAMES[reader.kind]} in general"
