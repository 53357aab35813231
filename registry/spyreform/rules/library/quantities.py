"""Kubernetes' quantities, such as `500m` and `1Gi`. Here a quantity is simply its number."""

import operator
import re
from fractions import Fraction
from functools import partial

from spyreform.rules.comparison import order
from spyreform.rules.library.operators import calculate
from spyreform.rules.library.table import can_read, overload
from spyreform.rules.meter import Meter
from spyreform.rules.numbers import parse_decimal, whole

_MAX_LENGTH = 100
_SCALES = {suffix: Fraction(1000) ** power for power, suffix in enumerate([*"num", "", *"kMGTPE"], -3)} | {
    f"{letter}i": Fraction(1024) ** power for power, letter in enumerate("KMGTPE", 1)
}
_QUANTITY = re.compile(rf"([+-]?[0-9.]+)(?:([eE][+-]?[0-9]{{1,2}})|({'|'.join(_SCALES)}))")


@overload("quantity(string) double")
def _quantity(meter: Meter, text: str) -> Fraction:
    meter.spend(40)
    if len(text) > _MAX_LENGTH or not (found := _QUANTITY.fullmatch(text)):
        raise meter.fail(f"{text[:40]!r} is not a quantity")
    return parse_decimal(found[1] + (found[2] or "")) * _SCALES[found[3] or ""]


overload("isQuantity(string) bool")(partial(can_read, _quantity))
overload("number:asApproximateFloat() double")(lambda meter, number: number)
overload("number:isInteger() bool")(lambda meter, number: number.denominator == 1)
overload("number:asInteger() int")(whole)
overload("number:sign() int")(lambda meter, number: order(meter, number, 0))
overload("number:compareTo(number) int")(order)
overload("number:isLessThan(number) bool")(lambda meter, left, right: order(meter, left, right) < 0)
overload("number:isGreaterThan(number) bool")(lambda meter, left, right: order(meter, left, right) > 0)
overload("number:add(number) number")(partial(calculate, operator.add))
overload("number:sub(number) number")(partial(calculate, operator.sub))
