"""The type of `self`, from a JSON Schema. In doubt it allows more, so that no right rule is refused."""

from collections import deque
from collections.abc import Iterable, Iterator
from functools import cache, lru_cache, partial
from typing import Any

from spyreform.constraint import Constraint, Kind
from spyreform.documents import strict_json
from spyreform.pointers import child, follow
from spyreform.rules import string_formats
from spyreform.rules.meter import Meter
from spyreform.rules.string_formats import DECIMAL_TEXT, NUMERALS
from spyreform.rules.types import ALL_KINDS, ANY, NUMBERS, TIMES, Type, of_kind
from spyreform.rules.values import KINDS
from spyreform.schema.keywords import COMBINATORS, item_keywords, listed_types, listed_values, pointers_under
from spyreform.schema.source import Source

MAX_WORK = 30_000
"""Unions of unions can have more combinations than there is time for. What is left may be anything."""

# While a schema is read, "string" is text in none of the formats that a pattern can show.
_STRINGS = NUMERALS | TIMES | {"string"}
_ANYTHING = ALL_KINDS | NUMERALS
_JSON_KINDS = {
    "object": {"map"},
    "array": {"list"},
    "string": _STRINGS,
    "number": NUMBERS,
    "integer": {"int"},
    "boolean": {"bool"},
    "null": {"null_type"},
}
_JSON = frozenset().union(*_JSON_KINDS.values())
_TIME_FORMATS = {"date": "timestamp", "date-time": "timestamp", "duration": "duration"}


@lru_cache(maxsize=4)
def answer_type(constraint: Constraint) -> Type:
    if constraint.kind is not Kind.JSON:
        return of_kind("string")
    try:
        return schema_type(strict_json.parse(constraint.text))
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        return ANY  # Malformed, and the validator will say how.


def schema_type(schema: Any) -> Type:
    return _TypeInference(Source(schema)).read()


class _TypeInference:
    """A type stands for all the subschemas that may describe one place in the answer."""

    def __init__(self, source: Source) -> None:
        self._source = source
        self._types: dict[frozenset[str], Type] = {}
        self._pending: deque[tuple[Type, list[str]]] = deque()
        self._known_kinds: dict[str, frozenset[str]] = {}
        self._known_to_list: dict[str, bool] = {}
        self._work = 0
        self._formats_of = cache(partial(string_formats.formats_of, meter=Meter(string_formats.MAX_COST)))

    def read(self) -> Type:
        root = self._type([""])
        while self._pending and self._work < MAX_WORK:
            self._fill(*self._pending.popleft())
        return root

    def _type(self, pointers: list[str]) -> Type:
        self._work += 1 + len(pointers)
        if (key := frozenset(pointers)) not in self._types:
            self._types[key] = Type()
            self._pending.append((self._types[key], pointers))
        return self._types[key]

    def _fill(self, result: Type, pointers: list[str]) -> None:
        schemas = self._applying(pointers)
        # A subschema that only adds a bound, as under `then`, says nothing against the kinds of the others.
        if stated := [kinds for kinds in map(self._kinds, pointers) if kinds and kinds <= _JSON]:
            _fill_kinds(result, stated)
        if "string" in result.kinds:
            result.kinds |= {_TIME_FORMATS.get(each.get("format", ""), "string") for each in schemas.values()}
        if "string" in result.kinds and all(map(self._lists_its_strings, pointers)):
            listed = (value for each in schemas.values() for value in listed_values(each) or ())
            result.choices = tuple(dict.fromkeys(value for value in listed if isinstance(value, str)))
        self._fill_object(result, schemas)
        self._fill_array(result, schemas)

    def _fill_object(self, result: Type, schemas: dict[str, dict[str, Any]]) -> None:
        named: dict[str, list[str]] = {}
        others: list[str] = []
        for pointer, schema in schemas.items():
            for name in schema.get("properties", ()):
                named.setdefault(name, []).append(child(pointer, "properties", name))
            others += pointers_under(schema, pointer, "patternProperties")
            others += _present(pointer, schema, "additionalProperties", "unevaluatedProperties")
        result.has_string_keys = True
        result.is_closed = bool(named) and not others
        optional = set(named)
        for schema in schemas.values():
            if isinstance(required := schema.get("required"), list):
                named |= {name: others for name in required if name not in named}
                optional.difference_update(required)
            for constant in listed_values(schema) or ():
                if type(constant) is dict:
                    named |= {name: [] for name in constant if name not in named}
        result.optional_fields = frozenset(optional)
        result.fields = {name: self._type(each) for name, each in named.items()}
        result.others = self._type(others) if others else None

    def _fill_array(self, result: Type, schemas: dict[str, dict[str, Any]]) -> None:
        leading: dict[int, list[str]] = {}
        rest: list[str] = []
        for pointer, schema in schemas.items():
            first, others = item_keywords(schema)
            for index, item in enumerate(pointers_under(schema, pointer, first)):
                leading.setdefault(index, []).append(item)
            rest += _present(pointer, schema, others, "unevaluatedItems")
        result.leading = [self._type(each) for each in leading.values()]
        if every := [pointer for each in leading.values() for pointer in each] + rest:
            result.items = self._type(every)

    def _applying(self, pointers: list[str]) -> dict[str, dict[str, Any]]:
        found: dict[str, dict[str, Any]] = {}
        pending = deque(pointers)
        while pending:
            self._work += 1
            pointer = pending.popleft()
            if pointer not in found and isinstance(schema := follow(self._source.root, pointer), dict):
                found[pointer] = schema
                self._work += len(schema.get("enum", ())) // 10 + len(schema.get("properties", ()))
                pending += self._referred(pointer, schema)
                pending += _present(pointer, schema, "if", "then", "else")
                pending += pointers_under(schema, pointer, *COMBINATORS, "dependentSchemas", "dependencies")
        return found

    def _referred(self, pointer: str, schema: dict[str, Any]) -> list[str]:
        return self._source.applied(pointer, "$ref") if "$ref" in schema else []

    def _unions(self, pointer: str, schema: dict[str, Any]) -> list[list[str]]:
        """A value must meet one subschema of each list."""
        required = self._referred(pointer, schema) + pointers_under(schema, pointer, "allOf")
        choices = [pointers_under(schema, pointer, each) for each in ("anyOf", "oneOf") if each in schema]
        return [[each] for each in required] + choices

    def _kinds(self, pointer: str) -> frozenset[str]:
        if pointer not in self._known_kinds:
            self._known_kinds[pointer] = _ANYTHING  # What a reference back to here will find.
            self._known_kinds[pointer] = _ANYTHING.intersection(*self._limits(pointer))
        return self._known_kinds[pointer]

    def _lists_its_strings(self, pointer: str) -> bool:
        """Whether each string that it allows is in an `enum` or a `const`."""
        if pointer not in self._known_to_list:
            self._known_to_list[pointer] = not self._kinds(pointer) & _STRINGS
            if isinstance(schema := follow(self._source.root, pointer), dict):
                self._known_to_list[pointer] |= listed_values(schema) is not None or any(
                    all(map(self._lists_its_strings, branches)) for branches in self._unions(pointer, schema)
                )
        return self._known_to_list[pointer]

    def _limits(self, pointer: str) -> Iterator[Iterable[str]]:
        if not isinstance(schema := follow(self._source.root, pointer), dict):
            yield _ANYTHING if schema else ()
            return
        if types := listed_types(schema):
            yield {kind for each in types for kind in _JSON_KINDS[each]}
        if "pattern" in schema and (formats := self._formats_of(schema["pattern"])):
            yield _ANYTHING - _STRINGS | formats
        if (constants := listed_values(schema)) is not None:
            kinds = {KINDS.get(type(each), "double") for each in constants}
            kinds |= _STRINGS if "string" in kinds else set()
            yield kinds | NUMBERS if "double" in kinds or ("int" in kinds and "number" in types) else kinds
        for branches in self._unions(pointer, schema):
            yield frozenset().union(*map(self._kinds, branches))


def _fill_kinds(result: Type, stated: list[frozenset[str]]) -> None:
    kinds = frozenset().union(*stated)
    strings = kinds & _STRINGS
    result.kinds = kinds - strings
    # One branch's string may be an order number where another's field of that name is an amount.
    is_number = all(each & NUMBERS for each in stated if each & strings)
    if strings and strings <= NUMERALS and (is_number or not kinds & NUMBERS):
        result.numerals = strings
    if result.numerals and is_number:
        result.kinds |= {"double"} if DECIMAL_TEXT in strings else set()
    elif strings:
        result.kinds |= {"string"} | (strings if strings <= TIMES else set())
    if "double" in result.kinds:
        result.kinds -= {"int"}  # However the model spells it.


def _present(pointer: str, schema: dict[str, Any], *keywords: str) -> list[str]:
    return [child(pointer, keyword) for keyword in keywords if schema.get(keyword, False) is not False]
