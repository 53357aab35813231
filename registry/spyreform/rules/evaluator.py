"""Turns a checked tree into nested closures, which run several times as fast as a walk over it."""

from fractions import Fraction
from functools import partial
from typing import Any

from spyreform.rules import access, macros, syntax
from spyreform.rules.library import FUNCTIONS
from spyreform.rules.macros import Compiled, Loop, put, short_circuit, truth
from spyreform.rules.meter import Meter
from spyreform.rules.times import Duration
from spyreform.rules.types import DOUBLE
from spyreform.rules.values import NO_VALUE, TYPE_NAMES, as_optional, unescaped


def compile_tree(node: syntax.Node, scope: tuple[str, ...] = ("self",)) -> Compiled:
    if isinstance(node, syntax.Macro):
        source = compile_tree(node.parts[0], scope)
        *condition, body = (compile_tree(part, (*scope, *node.variables)) for part in node.parts[1:])
        steps = 1 + node.size - node.parts[0].size
        loop = Loop(source, len(scope), len(node.variables) == 2, next(iter(condition), None), body, steps)
        return partial(macros.BY_NAME[node.name], loop)
    parts = [compile_tree(part, scope) for part in node.parts]
    match node:
        case syntax.Literal(value=value):
            return lambda meter: value
        case syntax.Name(name=name):
            return _name(name, scope)
        case syntax.Select():
            return _select(parts[0], node.name, node.is_optional)
        case syntax.Has():
            optional = _select(parts[0], node.name, is_optional=True)
            return lambda meter: optional(meter) is not NO_VALUE
        case syntax.Index(is_optional=is_optional):
            holder, key = parts
            return lambda meter: access.element(meter, holder(meter), key(meter), is_optional)
        case syntax.Call(name=".or" | ".orValue"):
            return partial(_fall_back, parts[0], parts[1], node.name == ".orValue")
        case syntax.Call(name="/") if node.type.kinds == DOUBLE:
            return _call("/", [partial(_as_double, parts[0]), parts[1]])
        case syntax.Call(name=".sum"):
            return _call(".sum", [partial(_or_zero, parts[0], _zero(node.type.kinds))])
        case syntax.Call():
            return _call(node.name, parts)
        case syntax.Logic():
            return partial(short_circuit, parts, node.decisive)
        case syntax.ListOf():
            return partial(_list, list(map(_content, parts, node.optional)))
        case syntax.MapOf():
            return partial(
                _map, list(zip(parts[::2], map(_content, parts[1::2], node.optional), strict=True))
            )
    test, then, otherwise = parts
    return lambda meter: then(meter) if truth(meter, test(meter)) else otherwise(meter)


def _name(name: str, scope: tuple[str, ...]) -> Compiled:
    if name not in scope:
        return lambda meter: TYPE_NAMES[name]
    slot = len(scope) - 1 - scope[::-1].index(name)
    return lambda meter: meter.variables[slot]


def _select(holder: Compiled, name: str, is_optional: bool) -> Compiled:
    names = name, unescaped(name)
    if is_optional:
        return lambda meter: access.field(meter, holder(meter), names, is_optional)

    def select(meter: Meter) -> Any:
        value = holder(meter)
        if type(value) is dict and name in value:
            return value[name]
        return access.field(meter, value, names, is_optional)

    return select


def _call(name: str, parts: list[Compiled]) -> Compiled:
    function = FUNCTIONS[name]

    def call_with_one(meter: Meter) -> Any:
        value = parts[0](meter)
        return function[(type(value),)](meter, value)

    def call_with_two(meter: Meter) -> Any:
        left, right = parts[0](meter), parts[1](meter)
        return function[type(left), type(right)](meter, left, right)

    def call(meter: Meter) -> Any:
        meter.spend(3)
        values = [part(meter) for part in parts]
        return function[tuple(map(type, values))](meter, *values)

    return {1: call_with_one, 2: call_with_two}.get(len(parts), call)


def _as_double(part: Compiled, meter: Meter) -> Any:
    return Fraction(value) if type(value := part(meter)) is int else value


def _zero(kinds: frozenset[str]) -> Any:
    if "double" in kinds:
        return Fraction(0)
    return Duration(0) if "duration" in kinds else 0


def _or_zero(part: Compiled, zero: Any, meter: Meter) -> Any:
    return [zero] if (items := part(meter)) == [] else items


def _fall_back(first: Compiled, second: Compiled, unwraps: bool, meter: Meter) -> Any:
    if (optional := as_optional(meter, first(meter))) is NO_VALUE:
        return second(meter)
    return optional.value if unwraps else optional


def _content(part: Compiled, is_optional: bool) -> Compiled:
    """An item or an entry of a literal, which is left out if it is an empty optional."""
    return (lambda meter: as_optional(meter, part(meter)).value) if is_optional else part


def _list(parts: list[Compiled], meter: Meter) -> list[Any]:
    return [item for part in parts if (item := part(meter)) is not NO_VALUE.value]


def _map(parts: list[tuple[Compiled, Compiled]], meter: Meter) -> dict[Any, Any]:
    meter.spend(2 + 2 * len(parts))
    entries: dict[Any, Any] = {}
    for key, part in parts:
        if (value := part(meter)) is not NO_VALUE.value:
            put(meter, entries, key(meter), value)
    return entries
