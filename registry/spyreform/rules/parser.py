"""Reads CEL's grammar, and recognises its macros."""

from collections.abc import Iterator

from spyreform.rules.syntax import (
    Call,
    Conditional,
    Has,
    Index,
    ListOf,
    Literal,
    Logic,
    Macro,
    MapOf,
    Name,
    Node,
    Select,
    SourceError,
    too_deep,
)
from spyreform.rules.tokens import Token, tokens

MAX_NESTING = 50
NAMESPACES = ("base64", "cel", "ip", "lists", "math", "optional", "sets", "strings")
MACROS = {
    # By the number of arguments, how many of them are variables.
    **{name: {2: 1, 3: 2} for name in ("all", "exists", "exists_one", "existsOne")},
    **{name: {2: 1} for name in ("filter", "sortBy", "optMap", "optFlatMap")},
    **{name: {3: 2, 4: 2} for name in ("transformList", "transformMap", "transformMapEntry")},
    "map": {2: 1, 3: 1},
}

_LEVELS = {"||": 1, "&&": 2, "+": 4, "-": 4, "*": 5, "/": 5, "%": 5} | dict.fromkeys(
    ("==", "!=", "<", "<=", ">", ">=", "in"), 3
)
_FROM_OTHER_LANGUAGES = {
    "and": "Write &&.",
    "or": "Write ||.",
    "not": "Write !(...).",
    "if": "Write condition ? a : b.",
    "is": "Write == or !=.",
    "for": "Write list.all(x, ...) or list.map(x, ...).",
}


def parse(source: str) -> Node:
    """Raises SourceError."""
    return _CelParser(source).whole()


class _CelParser:
    def __init__(self, source: str) -> None:
        self._rest = tokens(source)
        self._next = self._last = next(self._rest)
        self._nesting = 0
        self._named_like_namespaces: list[str] = []

    def whole(self) -> Node:
        node = self._expression()
        if self._next.kind != "end":
            raise self._unexpected("Put an operator such as && before it, or remove it.")
        return node

    def _expression(self) -> Node:
        self._nesting += 1
        if self._nesting > MAX_NESTING:
            raise too_deep(self._next.at)
        node = self._binary(1)
        if mark := self._skip("?"):
            then = self._binary(1)
            self._expect(":")
            node = Conditional(mark.at, [node, then, self._expression()])
        self._nesting -= 1
        return node

    def _binary(self, lowest: int) -> Node:
        node = self._unary()
        while (level := _LEVELS.get(self._next.kind, 0)) >= lowest:
            sign = self._take()
            parts = [node, self._binary(level + 1)]
            if sign.kind in ("&&", "||"):
                while self._skip(sign.kind):
                    parts.append(self._binary(level + 1))
                node = Logic(sign.at, parts, sign.kind == "||")
            else:
                node = Call(sign.at, parts, sign.kind)
        return node

    def _unary(self) -> Node:
        signs = []
        while self._next.kind in ("!", "-"):
            signs.append(self._take())
        node = self._members(self._primary())
        for sign in reversed(signs):
            node = Call(sign.at, [node], sign.kind)
        return node

    def _members(self, node: Node) -> Node:
        while True:
            if bracket := self._skip("["):
                is_optional = bool(self._skip("?"))
                node = Index(bracket.at, [node, self._expression()], is_optional)
                self._expect("]")
            elif self._skip("."):
                is_optional = bool(self._skip("?"))
                if self._next.kind not in ("name", "quoted"):
                    raise self._unexpected("Name a field after the dot, or write object['name'].")
                name = self._take()
                if not is_optional and self._skip("("):
                    node = self._method(node, name)
                else:
                    node = Select(name.at, [node], name.value, is_optional)
            else:
                return node

    def _method(self, receiver: Node, name: Token) -> Node:
        if (
            isinstance(receiver, Name)
            and receiver.name in NAMESPACES
            and receiver.name not in self._named_like_namespaces
        ):
            return _function(receiver.at, f"{receiver.name}.{name.value}", self._arguments())
        arguments = self._arguments()
        if name.value not in MACROS:
            return Call(name.at, [receiver, *arguments], f".{name.value}")
        count = MACROS[name.value].get(len(arguments), 0)
        if not (variables := _variables(arguments[:count])):
            example = "x, ..." if 2 in MACROS[name.value] else "key, value, ..."
            fix = f"Write {name.value}({example})."
            raise SourceError(name.at, f"{name.value} takes a variable, and then an expression", fix)
        return Macro(name.at, [receiver, *arguments[count:]], name.value, variables)

    def _arguments(self) -> list[Node]:
        arguments, outer = [], len(self._named_like_namespaces)
        for _ in self._items(")"):
            arguments.append(argument := self._expression())
            if isinstance(argument, Name):  # Perhaps a macro's variable, as in `all(sets, sets.size() > 0)`.
                self._named_like_namespaces.append(argument.name)
        del self._named_like_namespaces[outer:]
        return arguments

    def _primary(self) -> Node:
        if token := self._skip("literal"):
            return Literal(token.at, [], token.value)
        if token := self._skip("name"):
            if self._skip("("):
                return _function(token.at, token.value, self._arguments())
            return Name(token.at, [], token.value)
        if self._skip("("):
            node = self._expression()
            self._expect(")")
            return node
        parts, optional = [], []
        if token := self._skip("["):
            for _ in self._items("]"):
                optional.append(bool(self._skip("?")))
                parts.append(self._expression())
            return ListOf(token.at, parts, optional)
        if token := self._skip("{"):
            for _ in self._items("}"):
                optional.append(bool(self._skip("?")))
                parts.append(self._expression())
                self._expect(":")
                parts.append(self._expression())
            return MapOf(token.at, parts, optional)
        raise self._unexpected("Put a value there, such as a field of self.")

    def _items(self, closing: str) -> Iterator[None]:
        """Stops before each item, for the caller to read it."""
        while not self._skip(closing):
            yield
            if not self._skip(","):
                self._expect(closing)
                return

    def _take(self) -> Token:
        self._last, self._next = self._next, next(self._rest)
        return self._last

    def _skip(self, kind: str) -> Token | None:
        return self._take() if self._next.kind == kind else None

    def _expect(self, sign: str) -> None:
        if not self._skip(sign):
            raise self._unexpected(f"Add the missing {sign!r}.")

    def _unexpected(self, fix: str) -> SourceError:
        token = self._next
        problem = "it ends too early" if token.kind == "end" else f"{token.text[:40]!r} is unexpected"
        fix = _FROM_OTHER_LANGUAGES.get(token.text) or _FROM_OTHER_LANGUAGES.get(self._last.text, fix)
        return SourceError(token.at, problem, fix)


def _function(at: int, name: str, arguments: list[Node]) -> Node:
    match name, arguments:
        case "has", [Select(is_optional=False) as field]:
            return Has(field.at, field.parts, field.name)
        case "has", _:
            raise SourceError(at, "has takes one field", "Write has(self.name), or 'name' in self.")
        case "cel.bind", [Name() as variable, value, body]:
            return Macro(at, [value, body], "bind", [variable.name])
        case "cel.bind", _:
            raise SourceError(
                at, "cel.bind takes a name and two expressions", "Write cel.bind(x, value, ...)."
            )
        case "math.least" | "math.greatest", [_, _, *_]:
            arguments = [ListOf(at, arguments, [False] * len(arguments))]
    return Call(at, arguments, name)


def _variables(arguments: list[Node]) -> list[str]:
    """Empty unless they are all names, and differ."""
    names = [each.name for each in arguments if isinstance(each, Name)]
    return names if len(set(names)) == len(arguments) else []
