"""Reads a field, an item or an entry."""

from fractions import Fraction
from typing import Any

from spyreform.rules.meter import Meter
from spyreform.rules.numbers import whole
from spyreform.rules.values import NO_VALUE, OptionalValue, kind_of, to_key


def field(meter: Meter, holder: Any, names: tuple[str, ...], is_optional: bool) -> Any:
    """`names` are the spellings to try. As in Kubernetes, a field that is null counts as absent for `.?`."""
    meter.spend(3)
    if type(holder) is OptionalValue:
        return holder if holder is NO_VALUE else field(meter, holder.value, names, is_optional=True)
    if holder is None and is_optional:
        return NO_VALUE
    if type(holder) is not dict:
        raise meter.fail(f"{kind_of(holder)} has no field {names[0]}")
    name = names[0] if names[0] in holder else names[-1]
    if is_optional:
        return NO_VALUE if holder.get(name) is None else OptionalValue(holder[name])
    if name not in holder:
        raise meter.fail(f"the field {name} is missing")
    return holder[name]


def element(meter: Meter, holder: Any, key: Any, is_optional: bool) -> Any:
    meter.spend(2)
    if type(holder) is OptionalValue:
        return holder if holder is NO_VALUE else element(meter, holder.value, key, is_optional=True)
    if type(holder) is list and type(key) in (int, Fraction):
        key = whole(meter, key)
        is_there = 0 <= key < len(holder)
    elif type(holder) is dict:
        key = to_key(meter, key)
        is_there = key in holder
    elif holder is None and is_optional:
        return NO_VALUE
    else:
        raise meter.fail(f"{kind_of(holder)} has no index of {kind_of(key)}")
    if is_optional:
        return OptionalValue(holder[key]) if is_there and holder[key] is not None else NO_VALUE
    if is_there:
        return holder[key]
    if type(holder) is list:
        raise meter.fail(f"an index is outside a list of {len(holder)}")
    raise meter.fail(f"the key {str(key)[:40]!r} is missing")
