"""Checks a call against the table of overloads, and gives the type of its result."""

from spyreform.rules import hints
from spyreform.rules.library import FUNCTIONS
from spyreform.rules.library.operators import ORDERINGS
from spyreform.rules.library.strings import PATTERN_FUNCTIONS
from spyreform.rules.library.table import kinds_of
from spyreform.rules.library.times import zone_named
from spyreform.rules.meter import MAX_COST, EvaluationError, Meter
from spyreform.rules.regex.program import ParsedPattern
from spyreform.rules.syntax import Call, Literal, SourceError
from spyreform.rules.types import ALL_KINDS, DOUBLE, NUMBERS, TIMES, Type, either, of_kind

_ORDERED = NUMBERS | TIMES | {"bool", "string", "bytes"}
SORTING = (".min", ".max", ".sort", ".isSorted")
_ITEMS = {
    ".sum": NUMBERS | {"duration"},
    ".join": frozenset({"string"}),
    **dict.fromkeys(SORTING, _ORDERED),
    **dict.fromkeys(("math.least", "math.greatest"), NUMBERS),
}


class NeverEqualError(SourceError):
    """Two types have no value in common. To compare such values gives false, and is no error."""


def check_function(call: Call) -> None:
    """Raises SourceError."""
    if call.name not in FUNCTIONS:
        kind = "method" if call.name.startswith(".") else "function"
        raise SourceError(
            call.at, f"there is no {kind} {call.name.lstrip('.')}", hints.for_function(call.name)
        )


def call_type(call: Call, arguments: list[Type]) -> Type:
    """The function must exist. Raises SourceError."""
    shown = call.name.lstrip(".")
    results = [
        _result(result, arguments)
        for parameters, result, _ in FUNCTIONS[call.name].overloads
        if len(parameters) == len(arguments)
        and all(kinds_of(each) & argument.kinds for each, argument in zip(parameters, arguments, strict=True))
    ]
    if not results:
        listed = " and ".join(map(str, arguments)) or "no arguments"
        raise SourceError(
            call.at, f"{shown} does not take {listed}", hints.for_arguments(call.name, arguments)
        )
    _check_operands(call, arguments)
    _check_literals(call, arguments)
    if call.name in (".or", ".orValue"):
        return either([results[0], arguments[1]])
    if call.name == "+" and all(each.kinds - {"null_type"} == {"list"} for each in arguments):
        return of_kind("list", items=either(arguments).items)
    if call.name == "+" and all(each.kinds != ALL_KINDS for each in arguments):
        # A date and a duration are strings too, but they add as times.
        results = [each for each in results if each.kinds & TIMES] or results
    if call.name == ".flatten" and len(arguments) == 1 and arguments[0].item.kinds == {"list"}:
        return arguments[0].item
    return either(results)


def comparable(left: Type, right: Type) -> bool:
    return bool(_shared(left, right))


def _shared(left: Type, right: Type) -> frozenset[str]:
    mine, theirs = (each.kinds | NUMBERS if each.kinds & NUMBERS else each.kinds for each in (left, right))
    return mine & theirs


def _result(result: str, arguments: list[Type]) -> Type:
    outer, _, inner = result.removesuffix(">").partition("<")
    if outer in ("same", "item"):
        return arguments[0] if outer == "same" else arguments[0].item
    if outer == "number":
        numbers = {each.kinds & NUMBERS for each in arguments}
        return Type(DOUBLE if DOUBLE in numbers else frozenset().union(*numbers))
    return of_kind(*kinds_of(outer), items=_result(inner, arguments) if inner else None)


def _check_operands(call: Call, arguments: list[Type]) -> None:
    """For what the table takes as `dyn` or as any list."""
    if call.name in _ITEMS and arguments[0].items and not arguments[0].item.kinds & _ITEMS[call.name]:
        problem = f"{call.name.lstrip('.')} does not take a list of {arguments[0].item}"
        converted = "double(x)" if arguments[0].item.numerals else "..."
        raise SourceError(call.at, problem, f"Pick or convert the values first, with map(x, {converted}).")
    if not (pair := _compared(call.name, arguments)):
        return
    left, right = pair
    problem = f"{call.name.lstrip('.')} cannot compare {left} with {right}"
    if call.name in ORDERINGS and not _shared(left, right) & _ORDERED:
        raise SourceError(call.at, problem, hints.for_arguments(call.name, [left, right]))
    if not comparable(left, right) and {"null_type"} not in (left.kinds, right.kinds):
        raise NeverEqualError(call.at, problem, hints.for_arguments("==", [left, right]))


def _compared(name: str, arguments: list[Type]) -> tuple[Type, Type] | None:
    """The types that a call compares with each other, if it does and they are known."""
    match name, [each.kinds - {"null_type"} for each in arguments]:
        case "in", [_, holder] if holder == {"map"}:
            return arguments[0], arguments[1].key
        case "in", [_, holder] if "map" not in holder:
            return arguments[0], arguments[1].item
        case ".indexOf" | ".lastIndexOf", [holder, _] if holder == {"list"}:
            return arguments[0].item, arguments[1]
        case _, [left, right] if left == right == {"list"} and name.startswith(("==", "!=", "sets.")):
            return arguments[0].item, arguments[1].item
    return (arguments[0], arguments[1]) if name in ("==", "!=", *ORDERINGS) else None


def _check_literals(call: Call, arguments: list[Type]) -> None:
    """A pattern, a time, a zone or an address that is written out is read now, and not on every answer."""
    for index, literal in enumerate(call.parts):
        if not (isinstance(literal, Literal) and isinstance(text := literal.value, str)):
            continue
        meter, is_pattern = Meter(MAX_COST), call.name in PATTERN_FUNCTIONS and index == 1
        try:
            if is_pattern:
                ParsedPattern(text)
            elif len(arguments) == 1 and call.name.isalpha():
                FUNCTIONS[call.name][(str,)](meter, text)
            elif call.name.startswith(".get"):
                zone_named(meter, text)
            elif call.name in ORDERINGS and len(times := arguments[1 - index].kinds & TIMES) == 1:
                FUNCTIONS[min(times)][(str,)](meter, text)
        except EvaluationError as error:
            fix = "Write it in RE2's syntax." if is_pattern else "Correct the text."
            raise SourceError(literal.at, str(error), fix) from None
