"""What is valid in a rule and probably not meant."""

from collections.abc import Collection, Iterator

from spyreform.rules import hints
from spyreform.rules.calls import SORTING
from spyreform.rules.checker import check_boolean
from spyreform.rules.library.operators import ORDERINGS
from spyreform.rules.parser import parse
from spyreform.rules.string_formats import NUMERALS
from spyreform.rules.syntax import Call, Lint, ListOf, Literal, Macro, Node, descend
from spyreform.rules.types import TIMES, Type
from spyreform.rules.unguarded import unguarded_values


def lints(source: str, self_type: Type) -> Iterator[Lint]:
    """Each fix is worked out only when its lint is taken, since that can be slow. Raises SourceError."""
    check_boolean(tree := parse(source), {"self": self_type})
    yield from unguarded_values(tree)
    for node in descend(tree):
        if problem := _numerals_as_text(node):
            yield Lint(node.at, problem, "Write double(x) for its exact value, or string(x) for its text.")
        yield from _misspellings(node)


def _numerals_as_text(node: Node) -> str:
    """As text, '9' is greater than '10', '1.5' + '2' is '1.52', and '3.5' is not '3.50'."""
    types = [part.type for part in node.parts]
    match node:
        case Call(name="+") if all(each.is_quoted_number for each in types):
            return "+ joins two numbers in quotes as text"
        case Call(name="==" | "!=") if all(
            each.is_quoted_number and each.numerals == NUMERALS for each in types
        ):
            return f"{node.name} compares two numbers in quotes as text"
        case Call(name=name) if name in ORDERINGS:
            ordered = types
        case Call(name=name) if name in SORTING:
            ordered = [types[0].item]
        case Macro(name="sortBy" as name):
            ordered = types[-1:]
        case _:
            return ""
    is_text = any(each.is_quoted_number for each in ordered)
    return f"{name.lstrip('.')} orders a number in quotes as text" if is_text else ""


def _misspellings(node: Node) -> Iterator[Lint]:
    match node:
        case Call(name="in", parts=[value, ListOf(parts=items)]):
            yield from _unlisted(items, _choices(value.type), "value")
        case Call(name="in", parts=[name, holder]) if holder.type.is_closed:
            yield from _unlisted([name], holder.type.fields, "field")
        case Call(name="in", parts=[value, holder]):
            yield from _unlisted([value], _choices(holder.type.item), "value")
        case Call(name="==" | "!=", parts=[left, right]):
            yield from _unlisted([left], _choices(right.type), "value")
            yield from _unlisted([right], _choices(left.type), "value")


def _choices(value_type: Type) -> Collection[str]:
    """A time has other spellings than the listed one."""
    return () if value_type.kinds & TIMES else value_type.choices


def _unlisted(nodes: list[Node], listed: Collection[str], what: str) -> Iterator[Lint]:
    """After a `!=`, a misspelt value turns the whole rule off, and no answer ever shows it."""
    for node in nodes:
        if listed and isinstance(node, Literal) and isinstance(node.value, str) and node.value not in listed:
            problem = f"the schema has no {what} {node.value[:40]!r} there"
            yield Lint(node.at, problem, hints.for_choice(node.value, listed))
