"""Optional values. `or` and `orValue` are in the evaluator, since they may skip their argument."""

from typing import Any

from spyreform.rules.library.table import overload
from spyreform.rules.meter import Meter
from spyreform.rules.times import Duration
from spyreform.rules.values import NO_VALUE, OptionalValue, as_optional

overload("optional.none() optional")(lambda meter: NO_VALUE)
overload("optional.of(dyn) optional<same>")(lambda meter, value: OptionalValue(value))
overload("optional:hasValue() bool")(lambda meter, optional: optional is not NO_VALUE)
overload("list:first() optional<item>")(lambda meter, items: OptionalValue(items[0]) if items else NO_VALUE)
overload("list:last() optional<item>")(lambda meter, items: OptionalValue(items[-1]) if items else NO_VALUE)
overload("optional:or(optional) same", "optional:orValue(dyn) item")(lambda meter, optional, other: other)


@overload("optional.ofNonZeroValue(dyn) optional<same>")
def _of_non_zero(meter: Meter, value: Any) -> OptionalValue:
    return OptionalValue(value) if (value.nanoseconds if type(value) is Duration else value) else NO_VALUE


@overload("optional:value() item")
def _value(meter: Meter, optional: OptionalValue) -> Any:
    if optional is NO_VALUE:
        raise meter.fail("an optional has no value")
    return optional.value


@overload("optional.unwrap(list) list", "list:unwrapOpt() list")
def _unwrap(meter: Meter, items: list[Any]) -> list[Any]:
    meter.spend(3 + len(items))
    return [item.value for item in items if as_optional(meter, item) is not NO_VALUE]
