"""Prints a lowered schema as a grammar. Like xgrammar, it writes undeclared names only if told to."""

import math
from collections.abc import Iterator
from decimal import Decimal
from functools import cache
from itertools import accumulate
from typing import Any, NamedTuple

from spyreform.documents import compact_json
from spyreform.grammar.numbers import number, wholes_before_fractions
from spyreform.grammar.rules import GrammarBuilder, Notation
from spyreform.grammar.strings import WINDOW, StringRules, Strings, strings_of
from spyreform.grammar.terminals import terminal
from spyreform.patterns.comparison import surely_within
from spyreform.patterns.dfa import dfa_of
from spyreform.patterns.parsing import parse_pattern
from spyreform.patterns.tree import ANY_TEXT, TooLarge, Tree, either, one_of
from spyreform.schema.keywords import Schema, listed_values

_TYPES = ("object", "array", "string", "number", "boolean", "null")


class Grammar(NamedTuple):
    text: str
    has_chains: bool = False
    """Whether it has rules in common with `shared_grammar`."""


def schema_grammar(schema: Schema, notation: Notation, *, compact: bool) -> Grammar:
    """Raises TooLarge."""
    printer = _Printer(schema.get("$defs", {}), notation, compact)
    root = printer.value({keyword: each for keyword, each in schema.items() if keyword != "$defs"})
    return Grammar(printer.rules.text(root), printer.strings.has_chains)


@cache
def shared_grammar() -> str:
    """It has the rules that every string with a length uses, which are slow to compile."""
    return schema_grammar({"type": "string", "maxLength": WINDOW + 1}, Notation.EBNF, compact=True).text


def pattern_tree(pattern: str) -> Tree:
    return parse_pattern(pattern, unicode_classes=True).tree


def set_size(values: int, most: float) -> int:
    """How many alternatives it takes to print a set of up to `most` of so many values."""
    return sum(math.comb(values, taken) * (values - taken) for taken in range(int(min(values, most, 20))))


class _Printer:
    def __init__(self, definitions: Schema, notation: Notation, compact: bool) -> None:
        self.rules = rules = GrammarBuilder(notation)
        self.strings = StringRules(rules, quoted=True)
        self._definitions = definitions
        self._is_lark = notation is Notation.LARK
        # Compact is spelt as each backend spells it.
        space = "" if compact else r"/[ \n\r\t]+/?" if self._is_lark else r"[ \n\r\t]*"
        gap = " " if compact and not self._is_lark else ""
        self._signs = {sign: f"{rules.literal(sign)} {space}" for sign in "{["}
        self._signs |= {sign: f"{space} {rules.literal(sign)}" for sign in "}]"}
        self._signs |= {sign: f"{space} {rules.literal(sign + gap)} {space}" for sign in ",:"}
        self._signs |= {pair: f"{self._signs[pair[0]]} {rules.literal(pair[1])}" for pair in ("{}", "[]")}

    def value(self, schema: Any) -> str:
        schema = {} if schema is True else schema
        if "$ref" in schema:
            schema = self._definitions[schema["$ref"].rpartition("/")[2]]
        return self.rules.rule(compact_json(schema), lambda: self._alternatives(schema))

    def _alternatives(self, schema: Schema) -> Iterator[str]:
        if "$ref" in schema:
            yield self.value(schema)
        elif "anyOf" in schema:
            yield from map(self.value, schema["anyOf"])
        elif values := listed_values(schema):
            yield from map(self._constant, values)
            for whole in wholes_before_fractions(values):
                yield from map(self._constant, (whole, Decimal(f"{whole}.0")))
        else:
            match _type_of(schema):
                case None:
                    yield from (self.value({"type": name}) for name in _TYPES)
                case "object":
                    yield from self._object(schema)
                case "array" if "contains" in schema:
                    yield from self._containing(schema)
                case "array":
                    yield from self._set(schema) if schema.get("uniqueItems") else self._array(schema)
                case "string":
                    yield self._string(schema)
                case "number" | "integer":
                    yield number(self.rules, schema)
                case name:
                    yield from map(self._constant, [None] if name == "null" else [True, False])

    def _constant(self, value: Any) -> str:
        signs = self._signs
        if isinstance(value, dict) and value:
            members = (f"{self._constant(k)} {signs[':']} {self._constant(v)}" for k, v in value.items())
            return f"{signs['{']} {f' {signs[chr(44)]} '.join(members)} {signs['}']}"
        if isinstance(value, list) and value:
            return f"{signs['[']} {f' {signs[chr(44)]} '.join(map(self._constant, value))} {signs[']']}"
        text = compact_json(value)
        # guidance's lexer never backs out of a longer number that begins like a shorter one.
        is_number = text[0] in "-0123456789"
        return signs.get(text) or " ".join(map(self.rules.literal, text if is_number else [text]))

    def _string(self, schema: Schema) -> str:
        parts = (schema, *schema.get("allOf", ()))
        trees = tuple(pattern_tree(each["pattern"]) for each in parts if "pattern" in each)
        least, most = schema.get("minLength", 0), schema.get("maxLength", math.inf)
        if self._is_lark:
            return terminal(self.rules, trees, (), least, most)
        if (strings := strings_of(trees, least, most)) is None or not strings.moves:
            raise TooLarge
        return self.strings.string(strings)

    def _array(self, schema: Schema) -> Iterator[str]:
        leading, others = schema.get("prefixItems", []), schema.get("items", True)
        least = schema.get("minItems", 0)
        most = len(leading) if others is False else schema.get("maxItems", math.inf)
        leading = leading or [others]
        rest = ""
        if most > len(leading):
            more = f"{self._signs[',']} {self.value(others)}"
            rest = self.rules.repeat(more, max(least - len(leading), 0), most - len(leading))
        for index in range(len(leading) - 1, 0, -1):
            item = f"{self._signs[',']} {self.value(leading[index])} {rest}"
            rest = self.rules.any_of([item] if index < least else ["", item])
        if not least:
            yield self._signs["[]"]
        yield f"{self._signs['[']} {self.value(leading[0])} {rest} {self._signs[']']}"

    def _containing(self, schema: Schema) -> Iterator[str]:
        """Any item may be the wanted one. Rules recur on the left, so that those readings do not pile up."""
        rules, signs = self.rules, self._signs
        item, wanted = self.value(schema["items"]), self.value(schema["contains"])
        least, most = max(schema.get("minItems", 0), 1), schema.get("maxItems", math.inf)
        counted = least if most == math.inf else most

        def written(count: int, *, is_found: bool) -> str:
            return rules.rule((item, wanted, most, counted, count, is_found), lambda: ways(count, is_found))

        def ways(count: int, is_found: bool) -> Iterator[str]:
            # Without a limit, the last count stands for all larger ones.
            for before in (count - 1, count) if count == counted < most else (count - 1,):
                start = f"{written(before, is_found=False)} {signs[',']}" if before else signs["["]
                yield f"{start} {wanted if is_found else item}"
                if before and is_found:
                    yield f"{written(before, is_found=True)} {signs[',']} {item}"

        return (f"{written(count, is_found=True)} {signs[']']}" for count in range(least, counted + 1))

    def _set(self, schema: Schema) -> Iterator[str]:
        """It has a rule for each subset that may have been written."""
        values = [self.value({"const": each}) for each in schema["items"]["enum"]]
        least, most = schema.get("minItems", 0), min(schema.get("maxItems", math.inf), len(values))

        def after(taken: frozenset[str]) -> str:
            if len(taken) == most:
                return ""
            ends = [""] if len(taken) >= least else []
            return self.rules.rule(
                (*values, least, most, taken), lambda: [*ends, f"{self._signs[',']} {one_more(taken)}"]
            )

        def one_more(taken: frozenset[str]) -> str:
            return self.rules.any_of(
                f"{each} {after(taken | {each})}" for each in values if each not in taken
            )

        if not least:
            yield self._signs["[]"]
        yield f"{self._signs['[']} {one_more(frozenset())} {self._signs[']']}"

    def _object(self, schema: Schema) -> Iterator[str]:
        rules, signs, required = self.rules, self._signs, set(schema.get("required", ()))
        declared = [
            (f"{self._constant(name)} {signs[':']} {self.value(each)}", name in required)
            for name, each in schema.get("properties", {}).items()
            if each is not False
        ]
        undeclared = rules.any_of(members) if (members := list(self._undeclared(schema))) else None
        least, most = schema.get("minProperties", 0), schema.get("maxProperties", math.inf)
        # Past this, it makes no difference how many have been written.
        counted = least if most == math.inf else most
        still_required = list(accumulate((is_required for _, is_required in reversed(declared)), initial=0))
        still_required.reverse()
        identity = object()

        def may_end(index: int, written: int) -> bool:
            return written >= least and not still_required[index]

        def may_go_on(index: int, written: int) -> bool:
            available = math.inf if undeclared else len(declared) - index
            return (
                available > 0
                and written + max(still_required[index], 1) <= most
                and least <= written + available
            )

        def rest(index: int, written: int) -> str:
            """After a member, with the declared ones from `index` on still to come."""
            options = [signs["}"]] if may_end(index, written) else []
            options += [f"{signs[',']} {one_more(index, written)}"] if may_go_on(index, written) else []
            return rules.any_of(options)

        def one_more(index: int, written: int) -> str:
            return rules.rule((identity, index, written), lambda: alternatives(index, written))

        def alternatives(index: int, written: int) -> Iterator[str]:
            if index == len(declared):
                more = rules.repeat(
                    f"{signs[',']} {undeclared}", max(least - written - 1, 0), most - written - 1
                )
                yield f"{undeclared} {more} {signs['}']}"
                return
            member, is_required = declared[index]
            if may_end(index + 1, written + 1) or may_go_on(index + 1, written + 1):
                yield f"{member} {rest(index + 1, min(written + 1, counted))}"
            if not is_required and may_go_on(index + 1, written):
                yield one_more(index + 1, written)

        if may_end(0, 0):
            yield signs["{}"]
        if may_go_on(0, 0):
            yield f"{signs['{']} {one_more(0, 0)}"

    def _undeclared(self, schema: Schema) -> Iterator[str]:
        """A member for each pattern, which lowering has kept apart, and one for all other names."""
        names = sorted(schema.get("properties", ()))
        declared: tuple[Tree, ...] = (one_of(names),) if names else ()
        patterned = {pattern_tree(key): each for key, each in schema.get("patternProperties", {}).items()}
        kinds = [(tree, declared, each) for tree, each in patterned.items()]
        is_closed = schema.keys() & {"properties", "patternProperties"}
        kinds.append((ANY_TEXT, (*declared, *patterned), schema.get("additionalProperties", not is_closed)))
        for tree, avoiding, member in kinds:
            if member is not False and (name := self._name(tree, avoiding)):
                yield f"{name} {self._signs[':']} {self.value(member)}"

    def _name(self, tree: Tree, avoiding: tuple[Tree, ...]) -> str | None:
        """None if there is no such name."""
        if self._is_lark:
            return None if surely_within(tree, either(avoiding)) else terminal(self.rules, [tree], avoiding)
        dfa = dfa_of((tree,), avoiding) if avoiding else None
        strings = Strings(dfa) if dfa else None if avoiding else strings_of((tree,))
        if strings is None or strings.moves is None:
            raise TooLarge
        return self.strings.string(strings) if strings.moves else None


def _type_of(schema: Schema) -> str | None:
    """Without `type`, `properties` and `items` are taken for one."""
    match schema:
        case {"type": [name]} | {"type": name}:
            return str(name)
        case {"properties": _}:
            return "object"
        case {"items": _}:
            return "array"
    return None
