"""CEL's `math` functions, and rounding to a number of places."""

import math
from collections.abc import Callable
from fractions import Fraction
from functools import partial
from typing import Any

from spyreform.rules.library.lists import extreme
from spyreform.rules.library.table import overload
from spyreform.rules.meter import Meter
from spyreform.rules.numbers import Number, pay_for_digits, rounded

_ROOT_PLACES = 34
_OPERATIONS: dict[str, Callable[[Any], Any]] = {
    "abs": abs,
    "ceil": math.ceil,
    "floor": math.floor,
    "trunc": math.trunc,
    "sign": lambda number: (number > 0) - (number < 0),
}


def _keeping_kind(operation: Callable[[Any], Any], meter: Meter, number: Number) -> Number:
    pay_for_digits(meter, number)
    meter.spend(4)
    return type(number)(operation(number))


for _name, _operation in _OPERATIONS.items():
    overload(f"math.{_name}(number) number")(partial(_keeping_kind, _operation))


for _name, _to_even in (("round", False), ("roundHalfEven", True)):
    overload(f"math.{_name}(number) double", f"math.{_name}(number, whole) double")(
        partial(rounded, to_even=_to_even)
    )


@overload("math.sqrt(number) double")
def _square_root(meter: Meter, number: Number) -> Fraction:
    """Exact where the root is a fraction."""
    top, bottom = number.as_integer_ratio()
    pay_for_digits(meter, number)
    pay_for_digits(meter, square := top * bottom * 100**_ROOT_PLACES)
    if top < 0:
        raise meter.fail("a negative number has no square root")
    return Fraction(math.isqrt(square), bottom * 10**_ROOT_PLACES)


def _extreme(direction: int, meter: Meter, numbers: Any) -> Any:
    best = extreme(meter, numbers, direction) if type(numbers) is list else numbers
    if type(best) not in (int, Fraction):
        raise meter.fail("math.least and math.greatest take numbers")
    return best


overload("math.least(list) item", "math.least(number) number")(partial(_extreme, -1))
overload("math.greatest(list) item", "math.greatest(number) number")(partial(_extreme, 1))
