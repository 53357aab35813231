"""Finds what is wrong with an expression whatever the answer. What may be right is left to evaluation."""

from spyreform.rules import hints, syntax
from spyreform.rules.calls import call_type, check_function, comparable
from spyreform.rules.syntax import Node, SourceError
from spyreform.rules.types import ALL_KINDS, ANY, BOOL, EMPTY_LIST, INT, NUMBERS, Type, either, of_kind
from spyreform.rules.values import KINDS, TYPE_NAMES, unescaped

Scope = dict[str, Type]

_OPTIONAL = "optional_type"
_PREDICATES = ("all", "exists", "exists_one", "existsOne")


def check_boolean(node: Node, scope: Scope, what: str = "it") -> None:
    """Raises SourceError."""
    if isinstance(node, syntax.Conditional):
        check_boolean(node.parts[0], scope, "the condition")
        for branch in node.parts[1:]:
            check_boolean(branch, scope, what)
    elif "bool" not in (found := type_of(node, scope)).kinds:
        fix = "Compare it with something, as in x > 0 or size(x) > 0."
        raise SourceError(node.at, f"{what} must be true or false, and is of type {found}", fix)


def type_of(node: Node, scope: Scope) -> Type:
    """Also notes it on the node. Raises SourceError."""
    node.type = _infer(node, scope)
    return node.type


def _infer(node: Node, scope: Scope) -> Type:
    match node:
        case syntax.Literal():
            return of_kind(KINDS[type(node.value)])
        case syntax.Name():
            if node.name not in scope and node.name not in TYPE_NAMES:
                raise SourceError(node.at, f"{node.name} is unknown", hints.for_variable(node.name, scope))
            return scope.get(node.name) or of_kind("type")
        case syntax.Select() | syntax.Has() | syntax.Index():
            return _member(node, scope)
        case syntax.Logic():
            for part in node.parts:
                check_boolean(part, scope, f"each side of {'||' if node.decisive else '&&'}")
            return BOOL
        case syntax.Conditional():
            check_boolean(node.parts[0], scope, "the condition")
            return either([type_of(part, scope) for part in node.parts[1:]])
        case syntax.Macro():
            return _macro(node, scope)
        case syntax.Call():
            # Before its arguments, which name variables if it is another language's macro.
            check_function(node)
    parts = [type_of(part, scope) for part in node.parts]
    if isinstance(node, syntax.ListOf):
        return of_kind("list", items=either(map(_content, parts, node.optional))) if parts else EMPTY_LIST
    if isinstance(node, syntax.MapOf):
        return Type(frozenset({"map"}), others=either(map(_content, parts[1::2], node.optional)))
    assert isinstance(node, syntax.Call)
    return call_type(node, parts)


def _content(part: Type, is_optional: bool) -> Type:
    return part.item if is_optional else part


def _member(node: syntax.Select | syntax.Has | syntax.Index, scope: Scope) -> Type:
    holder = type_of(node.parts[0], scope)
    is_chained = holder.kinds == {_OPTIONAL}
    holder = _content(holder, is_chained)
    if isinstance(node, syntax.Index):
        found = _element(node, holder, type_of(node.parts[1], scope))
    else:
        found = _field(node.at, holder, node.name)
    if isinstance(node, syntax.Has):
        return BOOL
    return of_kind(_OPTIONAL, items=found) if is_chained or node.is_optional else found


def _field(at: int, holder: Type, name: str) -> Type:
    if found := holder.fields.get(name) or holder.fields.get(unescaped(name)):
        return found
    if "map" not in holder.kinds:
        raise SourceError(at, f"a value of type {holder} has no field {name}", hints.for_field(name, holder))
    if holder.is_closed:
        raise SourceError(at, f"the schema has no field {name} there", hints.for_field(name, holder))
    return holder.others or ANY


def _element(node: syntax.Index, holder: Type, key: Type) -> Type:
    literal = node.parts[1].value if isinstance(node.parts[1], syntax.Literal) else None
    is_list = holder.kinds == {"list"}
    match node.parts[1]:
        case syntax.Call(name="-", parts=[syntax.Literal(value=int(count))]) if count and is_list:
            fix = "Count from the size, as in list[size(list) - 1]."
            raise SourceError(node.at, "an index cannot be negative", fix)
    options = []
    if "list" in holder.kinds and key.kinds & NUMBERS:
        options.append(holder.member(literal) if type(literal) is int else holder.item)
    if "map" in holder.kinds and comparable(key, holder.key):
        options.append(
            _field(node.parts[1].at, holder, literal) if isinstance(literal, str) else holder.value
        )
    if not options:
        fix = "Index a list by a number and an object by a string. For a character, write charAt(n)."
        raise SourceError(node.at, f"a value of type {holder} has no index of type {key}", fix)
    return either(options)


def _macro(node: syntax.Macro, scope: Scope) -> Type:
    source = type_of(node.parts[0], scope)
    variables = _variables(node, source)
    inner = scope | dict(zip(node.variables, variables, strict=True))
    *conditions, body = node.parts[1:]
    if node.name in (*_PREDICATES, "filter"):
        check_boolean(body, inner, f"the condition of {node.name}")
        return of_kind("list", items=variables[0]) if node.name == "filter" else BOOL
    for condition in conditions:
        check_boolean(condition, inner, f"the condition of {node.name}")
    result = type_of(body, inner)
    return {
        "map": of_kind("list", items=result),
        "transformList": of_kind("list", items=result),
        "sortBy": of_kind("list", items=variables[0]),
        "transformMap": Type(frozenset({"map"}), others=result),
        "transformMapEntry": of_kind("map"),
        "optMap": of_kind(_OPTIONAL, items=result),
    }.get(node.name, result)


def _variables(node: syntax.Macro, source: Type) -> list[Type]:
    if node.name == "bind":
        return [source]
    if node.name in ("optMap", "optFlatMap"):
        if _OPTIONAL not in source.kinds:
            raise SourceError(node.at, f"{node.name} needs an optional", "Select the field with .?name.")
        return [source.item]
    options = []
    if "list" in source.kinds:
        options.append([INT, source.item][-len(node.variables) :])
    if "map" in source.kinds and not (source.kinds == ALL_KINDS and source.items):
        options.append([source.key, source.value][: len(node.variables)])
    if not options:
        fix = "Apply it to a list or a map. For the characters of a string, write split('')."
        raise SourceError(node.at, f"{node.name} cannot go through a value of type {source}", fix)
    return [either(each) for each in zip(*options, strict=True)]
