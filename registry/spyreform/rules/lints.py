"""What is valid in a rule and probably not meant."""

from collections.abc import Collection, Iterator
from typing import NamedTuple

from spyreform.rules import hints
from spyreform.rules.checker import check_boolean
from spyreform.rules.parser import parse
from spyreform.rules.syntax import Call, ListOf, Literal, Node, descend
from spyreform.rules.types import TIMES, Type
from spyreform.rules.unguarded import unguarded_values


class Lint(NamedTuple):
    at: int
    problem: str
    fix: str


def lints(source: str, self_type: Type) -> list[Lint]:
    """In the order of the source. Raises SourceError."""
    check_boolean(tree := parse(source), {"self": self_type})
    found = [
        Lint(each.at, f"it cannot pass if {each.path} is {each.state}, which the schema allows", each.fix)
        for each in unguarded_values(tree)
    ]
    return sorted(found + [lint for node in descend(tree) for lint in _in_call(node)])


def _in_call(node: Node) -> Iterator[Lint]:
    match node:
        case Call(name="+") if all(part.type.is_quoted_number for part in node.parts):
            yield Lint(node.at, "+ joins two numbers in quotes as text", hints.FOR_NUMERALS)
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
