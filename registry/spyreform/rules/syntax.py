"""The tree of an expression. Each node knows its offset in the source."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from spyreform.rules.types import ANY, Type

MAX_DEPTH = 120


class SourceError(Exception):
    """The expression is wrong whatever the answer."""

    def __init__(self, at: int, problem: str, fix: str) -> None:
        super().__init__(problem)
        self.at = at
        self.problem = problem
        self.fix = fix


class Lint(NamedTuple):
    """The expression is valid, and probably not meant."""

    at: int
    problem: str
    fix: str


def too_deep(at: int) -> SourceError:
    return SourceError(at, "it is nested too deeply", "Split it into several rules.")


@dataclass
class Node:
    at: int
    parts: list["Node"]
    size: int = field(init=False)
    """How many nodes, which is what one pass over them costs."""
    depth: int = field(init=False)
    type: Type = field(init=False, default=ANY)
    """The checker fills it in."""

    def __post_init__(self) -> None:
        self.size = 1 + sum(part.size for part in self.parts)
        self.depth = 1 + max((part.depth for part in self.parts), default=0)
        if self.depth > MAX_DEPTH:
            raise too_deep(self.at)


def descend(tree: Node) -> Iterator[Node]:
    yield tree
    for part in tree.parts:
        yield from descend(part)


@dataclass
class Literal(Node):
    value: Any


@dataclass
class Name(Node):
    name: str


@dataclass
class Select(Node):
    name: str
    is_optional: bool


@dataclass
class Has(Node):
    """Its part is the object."""

    name: str


@dataclass
class Index(Node):
    is_optional: bool


@dataclass
class Call(Node):
    """A method's name starts with a dot, and its receiver is the first part. Operators are calls too."""

    name: str


@dataclass
class Logic(Node):
    decisive: bool
    """The value of a part that settles the whole: true for `||`, and false for `&&`."""


@dataclass
class Conditional(Node):
    pass


@dataclass
class ListOf(Node):
    optional: list[bool]


@dataclass
class MapOf(Node):
    """Its parts are keys and values in turn."""

    optional: list[bool]


@dataclass
class Macro(Node):
    """The first part gives the variables their values, and the others see them."""

    name: str
    variables: list[str]
