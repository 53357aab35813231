"""Prints a number as an automaton over its digits, which compares them with its bounds as it goes."""

from bisect import bisect
from collections.abc import Iterator, Mapping
from decimal import Decimal
from fractions import Fraction
from functools import lru_cache
from typing import Any, NamedTuple

from spyreform.grammar.rules import GrammarBuilder
from spyreform.patterns.dfa import Dfa, explore
from spyreform.patterns.tree import Characters, TooLarge
from spyreform.schema.keywords import EXCLUSIVE_BOUNDS
from spyreform.schema.numbers import decimal_places, exact

MAX_EDGES = 4000
LARGEST_EXPONENT = 308

_ALPHABET = [Characters.of(each) for each in "0123456789."]


class Bound(NamedTuple):
    value: Fraction
    exclusive: bool = False


class Magnitudes(NamedTuple):
    """The numbers of one sign, without it."""

    low: Bound
    high: Bound | None
    step: Fraction | None

    def include(self, other: "Magnitudes", factor: Fraction) -> bool:
        """Whether the other ones are all among these, once they are multiplied by the factor."""
        if (other.low.value * factor, other.low.exclusive) < self.low:
            return False
        if self.high is None or other.high is None:
            return self.high is None
        return (other.high.value * factor, not other.high.exclusive) <= (
            self.high.value,
            not self.high.exclusive,
        )


def is_printable(schema: Mapping[str, Any]) -> bool:
    return all(_digits(magnitudes) for _, magnitudes in _by_sign(schema))


def wholes_before_fractions(values: list[Any]) -> list[int]:
    """Such as 4 in a list with 4.5. It needs the spelling 4.0, or a model that means that is led to 4.5."""
    numbers = [each for each in values if type(each) in (int, float, Decimal)]
    present = set(numbers)
    return sorted({int(each) for each in numbers if each != int(each) and int(each) in present})


def number(rules: GrammarBuilder, schema: Mapping[str, Any]) -> str:
    """Raises TooLarge."""
    options = []
    for sign, magnitudes in _by_sign(schema):
        if (dfa := _digits(magnitudes)) is None:
            raise TooLarge
        spellings = [_at(rules, dfa, 0)] if dfa.edges else []
        spellings += _with_exponent(rules, magnitudes)
        options += [f"{rules.literal(sign) if sign else ''} {each}" for each in spellings]
    return rules.any_of(options)


def _by_sign(schema: Mapping[str, Any]) -> Iterator[tuple[str, Magnitudes]]:
    def bound(keyword: str) -> Bound | None:
        given = [each for each in (keyword, EXCLUSIVE_BOUNDS[keyword]) if each in schema]
        return Bound(exact(schema[given[0]]), given[0] != keyword) if given else None

    low, high = bound("minimum"), bound("maximum")
    step = exact(schema["multipleOf"]) if "multipleOf" in schema else None
    step = step or (Fraction(1) if schema["type"] == "integer" else None)
    if high is None or high.value >= 0:
        yield "", Magnitudes(low if low and low.value >= 0 else Bound(Fraction(0)), high, step)
    if low is None or low.value < 0:
        # -0.0 is written now and then, but not -0.
        zero = Bound(Fraction(0), exclusive=bool(step))
        nearest = max(zero, Bound(-high.value, high.exclusive)) if high else zero
        yield "-", Magnitudes(nearest, low and Bound(-low.value, low.exclusive), step)


def _at(rules: GrammarBuilder, dfa: Dfa, state: int) -> str:
    def alternatives() -> Iterator[str]:
        if state in dfa.accepting:
            yield ""
        for onward, characters in dfa.edges[state].items():
            yield f"{rules.characters(characters)} {_at(rules, dfa, onward) if dfa.edges[onward] else ''}"

    return rules.rule((dfa, state), alternatives)


def _with_exponent(rules: GrammarBuilder, magnitudes: Magnitudes) -> Iterator[str]:
    """A model that means 1e-7 must not be stopped after the 1.

    Only a valid number gets an exponent. Otherwise a model that is about to write 85 for a number up to 1
    would be led to 85e-2.
    """
    low, high, step = magnitudes
    ten = Bound(Fraction(10), exclusive=True)
    one_digit = Magnitudes(max(low, Bound(Fraction(1))), high if high and high.value < 10 else ten, None)
    for signs, base in ((["", "+"], Fraction(10)), (["-"], Fraction(1, 10))) if not step else ():
        mantissas = magnitudes if magnitudes.include(magnitudes, base) else one_digit
        exponents = range(1, LARGEST_EXPONENT + 1)
        largest = bisect(exponents, False, key=lambda n: not magnitudes.include(mantissas, base**n))
        mantissa = _digits(mantissas)
        exponent = _digits(Magnitudes(Bound(Fraction(0)), Bound(Fraction(largest)), Fraction(1)))
        if mantissa and mantissa.edges and exponent:
            e, sign = (
                rules.characters(Characters.of("eE")),
                rules.any_of(each and rules.literal(each) for each in signs),
            )
            padding = rules.any_of(["", rules.literal("0")])
            yield f"{_at(rules, mantissa, 0)} {e} {sign} {padding} {_at(rules, exponent, 0)}"


class _BoundComparator:
    """Compares a number with a bound, digit by digit. A state is a count of digits, and the order so far."""

    def __init__(self, bound: Fraction) -> None:
        places = decimal_places(bound)
        digits = str(int(bound * 10**places)).zfill(places + 1)
        self._whole, self._fraction = digits[: len(digits) - places], digits[len(digits) - places :]

    def after(self, state: tuple[int, int], character: str, *, in_fraction: bool) -> tuple[int, int]:
        read, order = state
        if character == ".":
            return 0, -1 if read < len(self._whole) else order
        if in_fraction and order:
            return 0, order
        digits = self._fraction if in_fraction else self._whole
        if read >= len(digits):
            return read, int(not in_fraction or character != "0")
        return read + 1, order or (character > digits[read]) - (character < digits[read])

    def order(self, state: tuple[int, int], *, in_fraction: bool) -> int:
        read, order = state if in_fraction else self.after(state, ".", in_fraction=False)
        return order or -(read < len(self._fraction))


class _Reading(NamedTuple):
    last: str
    """Nothing yet, a leading `0`, a `whole` digit, the `.`, or a digit of the `fraction`."""
    orders: tuple[tuple[int, int], ...]
    remainder: int = 0
    places: int = 0


@lru_cache(maxsize=256)
def _digits(magnitudes: Magnitudes) -> Dfa | None:
    """None if it is too large."""
    low, high, step = magnitudes
    bounds = [(low, 1), *([(high, -1)] if high else [])]
    comparisons = [_BoundComparator(bound.value) for bound, _ in bounds]
    places = decimal_places(step) if step else 0
    divisor = int(step * 10**places) if step else 1

    def after(reading: _Reading, code: int) -> _Reading | None:
        character, in_fraction = chr(code), reading.last in (".", "fraction")
        if character == ".":
            last = "." if reading.last in ("0", "whole") else None
        elif in_fraction:
            last = None if step and reading.places == places else "fraction"
        else:
            last = {"": "0" if character == "0" else "whole", "whole": "whole"}.get(reading.last)
        if last is None:
            return None
        orders = tuple(
            comparison.after(state, character, in_fraction=in_fraction)
            for comparison, state in zip(comparisons, reading.orders, strict=True)
        )
        remainder = reading.remainder if last == "." else (10 * reading.remainder + int(character)) % divisor
        return _Reading(last, orders, remainder, reading.places + bool(step and in_fraction))

    def accepts(reading: _Reading) -> bool:
        if reading.last in ("", ".") or reading.remainder * 10 ** (places - reading.places) % divisor:
            return False
        return all(
            side * comparison.order(state, in_fraction=reading.last == "fraction") >= bound.exclusive
            for (bound, side), comparison, state in zip(bounds, comparisons, reading.orders, strict=True)
        )

    try:
        dfa = explore(_Reading("", ((0, 0),) * len(bounds)), _ALPHABET, after, accepts)
    except TooLarge:
        return None
    return dfa if dfa.size <= MAX_EDGES else None
