"""The table of overloads, which the checker and the evaluator both read."""

import re
from collections.abc import Callable
from fractions import Fraction
from typing import Any, NamedTuple, TypeVar

from spyreform.rules.meter import EvaluationError, Meter
from spyreform.rules.numbers import whole
from spyreform.rules.types import ALL_KINDS, NUMBERS
from spyreform.rules.values import KINDS, CalendarText, DurationText, TimestampText

Body = Callable[..., Any]
"""Takes the meter, and then the arguments."""
B = TypeVar("B", bound=Body)

_SIGNATURE = re.compile(r"(?:(\w+):)?(\S+)\((.*)\) (\S+)")
_PARAMETERS = {
    "dyn": ALL_KINDS,
    "number": NUMBERS,
    "whole": NUMBERS,
    "optional": frozenset({"optional_type"}),
}
_MEANINGS: dict[type, str] = {TimestampText: "timestamp", DurationText: "duration", CalendarText: "duration"}


class Overload(NamedTuple):
    parameters: list[str]
    result: str
    body: Body


def kinds_of(parameter: str) -> frozenset[str]:
    return _PARAMETERS.get(parameter) or frozenset({parameter})


class Function(dict[tuple[type, ...], Body]):
    """Gives the body for the classes of some arguments, and remembers it."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.overloads: list[Overload] = []

    def __missing__(self, classes: tuple[type, ...]) -> Body:
        fitting = [
            each
            for each in self.overloads
            if len(each.parameters) == len(classes)
            and all(
                kinds_of(parameter) & {KINDS[cls], _MEANINGS.get(cls)}
                for cls, parameter in zip(classes, each.parameters, strict=True)
            )
        ]
        if fitting:
            # A text that stands for a time is taken as that time wherever one fits.
            best = min(fitting, key=lambda each: each.parameters.count("string"))
            return self.setdefault(classes, _adapted(best, classes))
        problem = f"{self.name.lstrip('.')} does not take {' and '.join(KINDS[cls] for cls in classes)}"

        def refuse(meter: Meter, *_: Any) -> Any:
            raise meter.fail(problem.replace("_type", ""))

        return self.setdefault(classes, refuse)


def _adapted(overload: Overload, classes: tuple[type, ...]) -> Body:
    pairs = list(enumerate(zip(classes, overload.parameters, strict=True)))
    times = [index for index, (cls, parameter) in pairs if _MEANINGS.get(cls) == parameter]
    counts = [index for index, (cls, parameter) in pairs if cls is Fraction and parameter == "whole"]
    if not times and not counts:
        return overload.body

    def convert(meter: Meter, *arguments: Any) -> Any:
        meter.spend(3)
        converted = list(arguments)
        for index in times:
            converted[index] = arguments[index].meaning
        for index in counts:
            converted[index] = whole(meter, arguments[index])
        return overload.body(meter, *converted)

    return convert


FUNCTIONS: dict[str, Function] = {}


def can_read(read: Callable[[Meter, str], Any], meter: Meter, text: str) -> bool:
    """The body of a function such as `isURL`."""
    try:
        read(meter, text)
    except EvaluationError:
        return False
    return True


def overload(*signatures: str) -> Callable[[B], B]:
    """A signature is `name(parameters) result`, or `receiver:name(parameters) result` for a method.

    A parameter is a kind, `dyn`, `number` or `whole`. A result is one of those, or `list<string>`, or is told
    by the first argument: `same`, `item`, `optional<same>` or `optional<item>`. A `number` is a double if any
    argument is. The first overload that fits is taken.
    """

    def add(body: B) -> B:
        for signature in signatures:
            found = _SIGNATURE.fullmatch(signature)
            assert found, signature
            receiver, name, listed, result = found.groups()
            name = f".{name}" if receiver else name
            parameters = [each for each in (receiver, *listed.split(", ")) if each]
            FUNCTIONS.setdefault(name, Function(name)).overloads.append(Overload(parameters, result, body))
        return body

    return add
