"""Functions of lists, and of lists taken as sets."""

from collections.abc import Hashable, Iterable
from fractions import Fraction
from functools import cmp_to_key, partial
from itertools import pairwise
from typing import Any

from spyreform.rules.comparison import equal, fingerprints, order
from spyreform.rules.library.table import FUNCTIONS, overload
from spyreform.rules.meter import Meter
from spyreform.rules.times import Duration
from spyreform.rules.values import kind_of


@overload("list:sum() item")
def _sum(meter: Meter, items: list[Any]) -> Any:
    """The evaluator puts the right kind of zero into an empty list."""
    total = None
    for item in items:
        if type(item := getattr(item, "meaning", item)) not in (int, Fraction, Duration):
            raise meter.fail(f"sum cannot add {kind_of(item)}")
        meter.spend(2)
        total = item if total is None else FUNCTIONS["+"][type(total), type(item)](meter, total, item)
    return total


def extreme(meter: Meter, items: list[Any], direction: int) -> Any:
    if not items:
        raise meter.fail("an empty list has no least or greatest item")
    best = items[0]
    for item in items:
        if order(meter, item, best) == direction:
            best = item
    return best


overload("list:min() item")(lambda meter, items: extreme(meter, items, -1))
overload("list:max() item")(lambda meter, items: extreme(meter, items, 1))


@overload("list:isSorted() bool")
def _is_sorted(meter: Meter, items: list[Any]) -> bool:
    return all(order(meter, *pair) <= 0 for pair in pairwise(items))


def sorted_by(meter: Meter, items: list[Any], keys: list[Any]) -> list[Any]:
    meter.spend(5 + len(items))

    def compare(left: int, right: int) -> int:
        meter.spend(2)
        return order(meter, keys[left], keys[right])

    return [items[index] for index in sorted(range(len(items)), key=cmp_to_key(compare))]


overload("list:sort() same")(lambda meter, items: sorted_by(meter, items, items))


@overload("list:indexOf(dyn) int")
def _index_of(meter: Meter, items: list[Any], value: Any, step: int = 1) -> int:
    for position in range(len(items))[::step]:
        meter.spend(3)
        if equal(meter, value, items[position]):
            return position
    return -1


overload("list:lastIndexOf(dyn) int")(partial(_index_of, step=-1))
overload("in(dyn, list) bool")(lambda meter, value, items: _index_of(meter, items, value) >= 0)


@overload("list:slice(whole, whole) same")
def _slice(meter: Meter, items: list[Any], start: int, end: int) -> list[Any]:
    if not 0 <= start <= end <= len(items):
        raise meter.fail("a slice is outside the list")
    meter.spend(end - start)
    return items[start:end]


@overload("list:reverse() same")
def _reverse(meter: Meter, items: list[Any]) -> list[Any]:
    meter.spend(len(items))
    return items[::-1]


@overload("list:flatten() list", "list:flatten(whole) list")
def _flatten(meter: Meter, items: list[Any], depth: int = 1) -> list[Any]:
    if depth < 0:
        raise meter.fail("flatten takes a depth of 0 or more")
    for _ in range(depth):
        meter.spend(5 + len(items))
        if not (inner := [len(item) for item in items if type(item) is list]):
            break
        meter.spend(sum(inner))
        items = [each for item in items for each in (item if type(item) is list else [item])]
    return items


@overload("list:distinct() same")
def _distinct(meter: Meter, items: list[Any]) -> list[Any]:
    firsts: dict[Hashable, Any] = {}
    for key, item in zip(fingerprints(meter, items), items, strict=True):
        firsts.setdefault(key, item)
    return list(firsts.values())


@overload("lists.range(whole) list<int>")
def _range(meter: Meter, count: int) -> list[int]:
    meter.spend(max(count, 0))
    return list(range(max(count, 0)))


def _has_each(meter: Meter, items: list[Any], wanted: list[Any]) -> Iterable[bool]:
    meter.spend(5)
    keys = fingerprints(meter, items + wanted)
    return map(set(keys[: len(items)]).__contains__, keys[len(items) :])


@overload("sets.contains(list, list) bool")
def _contains(meter: Meter, items: list[Any], wanted: list[Any]) -> bool:
    return all(_has_each(meter, items, wanted))


@overload("sets.equivalent(list, list) bool")
def _equivalent(meter: Meter, left: list[Any], right: list[Any]) -> bool:
    return _contains(meter, left, right) and _contains(meter, right, left)


@overload("sets.intersects(list, list) bool")
def _intersects(meter: Meter, left: list[Any], right: list[Any]) -> bool:
    return any(_has_each(meter, left, right))
