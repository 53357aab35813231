"""Finds the values that a schema allows and a rule does not expect, such as a null in a sum.

The author may want such an answer to fail, so the checker does not refuse the rule.
"""

import re
import sys
from collections.abc import Iterator
from dataclasses import replace
from functools import reduce
from operator import and_, or_

from spyreform.rules import syntax
from spyreform.rules.calls import NeverEqualError, call_type
from spyreform.rules.syntax import Call, Lint, Macro, Node, SourceError, descend
from spyreform.rules.types import ALL_KINDS, NUMBERS, TIMES, Type
from spyreform.rules.values import unescaped

_MISSING, _NULL = "missing", "null"
_GROUPS = (NUMBERS, TIMES | {"string"}, *(frozenset({each}) for each in ("bool", "list", "map", "null_type")))
"""The kinds that one type of JSON can have."""
_ITEM = "[*]"


_Found = set[tuple[str, str]]
"""Paths as the rule writes them, such as `line.discount`, each with a state, such as `missing`."""


def unguarded_values(tree: Node) -> list[Lint]:
    """One for each path, in the order of the source. The tree must have been checked."""
    places = {_path(node): node.at for node in reversed(list(descend(tree)))}
    states = dict(sorted(_in_condition(tree, wanted=True), reverse=True))
    found = sorted((places[path.removesuffix(_ITEM)], path, state) for path, state in states.items())
    return [
        Lint(at, f"it cannot pass if {path} is {state}, which the schema allows", _fix(path, state))
        for at, path, state in found
    ]


def _fix(path: str, state: str) -> str:
    if path.endswith(_ITEM):
        return "Leave such items out with filter(x, ...), or give the items one type in the schema."
    if state not in (_MISSING, _NULL):
        return f"Test type({path}) first, or give it one type in the schema."
    in_schema = "require it in the schema" if state == _MISSING else "forbid null in the schema"
    holder, dot, name = path.rpartition(".")
    if dot and name.isidentifier():
        return f"Write {holder}.?{name}.orValue(...), test has({path}) first, or {in_schema}."
    test = "its name with `in`" if state == _MISSING else f"{path} != null"
    return f"Test {test} first, or {in_schema}."


def _preventing(node: Node, wanted: bool | None = None) -> _Found:
    """What alone keeps the node from giving the wanted result, or any result if that is None."""
    match node:
        case syntax.Logic():
            found = [_in_condition(part, wanted) for part in node.parts]
            if wanted in (None, node.decisive):
                return reduce(and_, found)
            tested = _tested(node)
            return {(path, state) for each in found for path, state in each if path not in tested}
        case syntax.Conditional(parts=[test, then, otherwise]):
            return _in_condition(test) | (_preventing(then, wanted) & _preventing(otherwise, wanted))
        case Call(name="!", parts=[part]) if wanted is not None:
            return _in_condition(part, not wanted)
        case Call(name=".or" | ".orValue", parts=[first, _]):
            return _preventing(first)
        case Macro():
            return _in_macro(node, wanted)
    return reduce(or_, map(_preventing, node.parts), set(_in_operands(node, wanted)))


def _in_macro(node: Macro, wanted: bool | None) -> _Found:
    source, *_, body = node.parts
    found = _preventing(source)
    if node.name == "bind":
        # The variable's type does not show what the rule has already ruled out.
        bound = re.compile(rf"{node.variables[0]}\b")
        return found | {(path, state) for path, state in _preventing(body, wanted) if not bound.match(path)}
    found |= _unless_among(source, frozenset({"list", "map", "optional_type"}))
    if not _sees_every_item(node):
        return found
    if node.name in ("all", "exists"):
        needs_every_item = wanted is (node.name == "all")
        return found | _in_condition(body, wanted) if needs_every_item else found
    return found | _preventing(body)


def _sees_every_item(node: Macro) -> bool:
    """A condition, an optional, or a list that the rule has computed may leave out the odd ones."""
    return len(node.parts) == 2 and not node.name.startswith("opt") and bool(_path(node.parts[0]))


def _in_operands(node: Node, wanted: bool | None) -> Iterator[tuple[str, str]]:
    if isinstance(node, Call):
        for index in range(len(node.parts)):
            yield from _in_argument(node, index, wanted)
    elif isinstance(node, syntax.Select | syntax.Index) and not node.is_optional:
        holder, name = node.parts[0], _name(node)
        yield from _unless_among(holder, frozenset({"list", "map"}))
        if name and {name, unescaped(name)} & holder.type.optional_fields and (path := _path(node)):
            yield path, _MISSING


def _in_argument(call: Call, index: int, wanted: bool | None) -> Iterator[tuple[str, str]]:
    argument, types = call.parts[index], [part.type for part in call.parts]
    # Whoever compares with a constant means every other value to fail.
    must_equal = bool(wanted) and call.name in ("==", "in") and not any(map(_is_constant, call.parts))

    def is_refused(narrowed: Type, if_never_equal: bool = False) -> bool:
        try:
            call_type(call, [*types[:index], narrowed, *types[index + 1 :]])
        except NeverEqualError:
            return if_never_equal
        except SourceError:
            return True
        return False

    if path := _path(argument):
        refused = (each for each in _alternatives(argument.type) if is_refused(each, must_equal))
        yield from ((path, _state(each)) for each in refused)
    if isinstance(argument, Macro) and argument.name == "map" and _sees_every_item(argument):
        path = _path(argument.parts[-1])
    elif path:
        path += _ITEM
    for each in _alternatives(argument.type.item):
        if path and is_refused(replace(argument.type, items=each)):
            yield path, _state(each)


def _in_condition(node: Node, wanted: bool | None = None) -> _Found:
    return _preventing(node, wanted) | _unless_among(node, frozenset({"bool"}))


def _unless_among(node: Node, kinds: frozenset[str]) -> _Found:
    path = _path(node)
    return {(path, _state(each)) for each in _alternatives(node.type) if path and not each.kinds & kinds}


def _alternatives(union: Type) -> list[Type]:
    """Empty unless the schema gives the value several types."""
    options = [replace(union, kinds=kinds) for group in _GROUPS if (kinds := union.kinds & group)]
    return options if len(options) > 1 and union.kinds != ALL_KINDS else []


def _state(narrowed: Type) -> str:
    return _NULL if narrowed.kinds == {"null_type"} else f"of type {narrowed}"


def _tested(tree: Node) -> set[str | None]:
    """The paths whose presence or type it asks about. Their absence is then a failure that is meant."""
    tested: set[str | None] = set()
    for node in descend(tree):
        match node:
            case syntax.Has():
                tested.add(_path(node.parts[0], node.name))
            case syntax.Select(is_optional=True) | syntax.Index(is_optional=True):
                tested.add(_path(node))
            case Call(name="in", parts=[syntax.Literal(value=str(name)), holder]):
                tested.add(_path(holder, name))
            case Call(name="type", parts=[part]):
                tested.add(_path(part))
            case Call(name="==" | "!=") if any(each.type.kinds == {"null_type"} for each in node.parts):
                tested.update(map(_path, node.parts))
    return tested


def _is_constant(node: Node) -> bool:
    return not any(isinstance(each, syntax.Name) for each in descend(node))


def _name(node: Node) -> str | None:
    match node:
        case syntax.Select(name=name) | syntax.Index(parts=[_, syntax.Literal(value=str(name))]):
            return name
    return None


def _path(node: Node, field: str | None = None) -> str | None:
    """How a rule names the node, or that field of it. None if the value is computed."""
    path: str | None
    match node:
        case syntax.Name():
            path = node.name
        case syntax.Index(parts=[holder, syntax.Name(name=variable)]):
            path = (start := _path(holder)) and f"{start}[{variable}]"
        case syntax.Index(parts=[holder, syntax.Literal(value=int(index))]) if index <= sys.maxsize:
            path = (start := _path(holder)) and f"{start}[{index}]"
        case _:
            path = (name := _name(node)) and _path(node.parts[0], name)
    if path and field:
        return f"{path}.{field}" if field.isidentifier() else f"{path}[{field!r}]"
    return path
