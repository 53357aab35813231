"""What to tell an author who names something that does not exist."""

from collections.abc import Collection, Iterable
from difflib import get_close_matches
from itertools import islice

from spyreform.rules.library import FUNCTIONS
from spyreform.rules.library.operators import ORDERINGS
from spyreform.rules.parser import MACROS
from spyreform.rules.types import TIMES, Type

_MAX_COMPARED, _MAX_LISTED = 500, 12
_OTHER_LANGUAGES = {
    **dict.fromkeys(("len", "length", "count"), "Write size(x)."),
    **dict.fromkeys(("lower", "toLowerCase", "toLower"), "Write x.lowerAscii()."),
    **dict.fromkeys(("upper", "toUpperCase", "toUpper"), "Write x.upperAscii()."),
    **dict.fromkeys(("any", "some"), "Write list.exists(x, ...)."),
    **dict.fromkeys(("now", "today"), "A rule has no clock: it sees only the answer."),
    **dict.fromkeys(
        ("min", "max"), "Write list.min() or list.max(), or math.least(a, b) or math.greatest(a, b)."
    ),
    **dict.fromkeys(("avg", "average", "mean"), "Write double(list.sum()) / size(list)."),
    **dict.fromkeys(("reduce", "fold"), "Write list.map(x, ...).sum(), or min(), max() or join()."),
    **dict.fromkeys(("isSemver", "semver", "validate"), "Test the text with matches(), or in the schema."),
    "isEmpty": "Write size(x) == 0.",
    "every": "Write list.all(x, ...).",
    "includes": "Write x in list, or string.contains(x).",
    "unique": "Write size(list.distinct()) == size(list).",
    "keys": "Write map.map(key, key).",
    "values": "Write map.map(key, map[key]).",
    "date": "Write timestamp(x).",
    "str": "Write string(x).",
    "float": "Write double(x).",
}
_OTHER_NAMES = {
    "True": "true",
    "False": "false",
    "None": "null",
    "nil": "null",
    "integer": "int",
    "number": "double",
    "boolean": "bool",
    "array": "list",
    "google": "timestamp or duration",
}


def closest(name: str, known: Iterable[str], likeness: float = 0.6) -> str | None:
    """The known name that is most like this one, whatever their case."""
    by_lower = {each.lower(): each for each in islice(known, _MAX_COMPARED) if len(each) < 100}
    near = get_close_matches(name.lower()[:100], by_lower, n=1, cutoff=likeness)
    return by_lower[near[0]] if near else None


def for_function(name: str) -> str:
    bare = name.rpartition(".")[2]
    if bare in _OTHER_LANGUAGES:
        return _OTHER_LANGUAGES[bare]
    names = [each for each in (*FUNCTIONS, *(f".{each}" for each in MACROS), "has") if each[-1].isalnum()]
    by_bare = {each.rpartition(".")[2]: each for each in names}
    if near := closest(bare, by_bare):
        return f"Did you mean {'x' * by_bare[near].startswith('.')}{by_bare[near]}()?"
    return "Use one of the functions in docs/reference/cel.md."


def for_field(name: str, holder: Type) -> str:
    if "map" not in holder.kinds:
        if name in ("length", "size", "count"):
            return "Write size(x)."
        if "list" in holder.kinds:
            return f"Reach its items with [0], or with all(x, x.{name} ...) or map(x, x.{name})."
        return "Use the value itself. Unless the constraint is a JSON Schema, self is the answer's text."
    # `self.unit-price` is a subtraction, so only `unit` arrives here.
    longer = (each for each in holder.fields if each.startswith((f"{name}-", f"{name}.", f"{name}/")))
    if near := next(longer, None) or closest(name, holder.fields):
        return (
            f"Did you mean {near}?" if near.isidentifier() and near.isascii() else f"Did you mean [{near!r}]?"
        )
    return _use_one_of(holder.fields)


def for_choice(text: str, choices: Collection[str]) -> str:
    return f"Did you mean {near!r}?" if (near := closest(text, choices)) else _use_one_of(choices)


def _use_one_of(known: Collection[str]) -> str:
    listed = ", ".join(each[:40] for each in islice(known, _MAX_LISTED))
    return f"Use one of {listed}{', ...' * (len(known) > _MAX_LISTED)}, or add it to the schema."


def for_variable(name: str, scope: dict[str, Type]) -> str:
    for variable, holder in reversed(scope.items()):
        if name in holder.fields:
            return f"Write {variable}.{name}."
    if name in _OTHER_NAMES:
        return f"Write {_OTHER_NAMES[name]}."
    if (near := closest(name, scope)) and name != "oldSelf":
        return f"Did you mean {near}?"
    return "The answer is self. Put a string in quotes."


def for_arguments(name: str, arguments: list[Type]) -> str:
    if name == ".contains" and "list" in arguments[0].kinds:
        return "Write x in list."
    if name == "in":
        return "Put a list or a map after `in`. For a part of a string, write string.contains(x)."
    if any(each.is_quoted_number for each in arguments) and not name.startswith("."):
        return "A number in quotes is a string. Write double(x) for its exact value."
    if any(each.numerals and not each.is_quoted_number for each in arguments):
        return "Where the schema allows a number with or without quotes, use it as a number."
    if not name[-1].isalnum():
        if any(each.kinds == {"optional_type"} for each in arguments):
            return "Take the optional's value with orValue(...)."
        if any(each.kinds == {"type"} for each in arguments):
            return "Name a type without quotes, as in type(x) == string."
        if name == "!":
            return "Put brackets round all that it negates, as in !(x in list)."
        if name in ORDERINGS and arguments[0].kinds == {"bool"}:
            return "Write a < b && b < c."
        if any(len(each.kinds & TIMES) == 1 for each in arguments):
            return "Write timestamp('2025-01-31') or duration('P30D'), or measure a duration with getHours()."
        return "Convert a value with int(), double(), string(), timestamp() or duration()."
    forms = []
    for parameters, _, _ in FUNCTIONS[name].overloads:
        receiver, *rest = parameters if name.startswith(".") else ["", *parameters]
        forms.append(f"{receiver}{name}({', '.join(rest)})".replace("whole", "int"))
    return f"Write {' or '.join(forms)}."
