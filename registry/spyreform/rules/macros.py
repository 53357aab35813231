"""The macros, which evaluate an expression once for each item."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from spyreform.rules.library.lists import sorted_by
from spyreform.rules.meter import EvaluationError, Meter
from spyreform.rules.values import NO_VALUE, OptionalValue, as_optional, from_key, kind_of, to_key

Compiled = Callable[[Meter], Any]


def truth(meter: Meter, value: Any) -> bool:
    if value is True or value is False:
        return value
    raise meter.fail(f"{kind_of(value)} is neither true nor false")


def short_circuit(parts: Iterable[Compiled], decisive: bool, meter: Meter) -> bool:
    """`||` and `exists`, or `&&` and `all`. A decisive part overrules an error on either side of it."""
    problem = None
    for part in parts:
        try:
            if truth(meter, part(meter)) is decisive:
                return decisive
        except EvaluationError as error:
            problem = problem or str(error)
    if problem:
        raise meter.fail(problem)
    return not decisive


def put(meter: Meter, entries: dict[Any, Any], key: Any, value: Any) -> None:
    if (key := to_key(meter, key)) in entries:
        raise meter.fail("a map has the same key twice")
    entries[key] = value


@dataclass(frozen=True, slots=True)
class Loop:
    source: Compiled
    slot: int
    """Where the meter keeps the first variable."""
    has_two_variables: bool
    condition: Compiled | None
    body: Compiled
    steps: int
    """The cost of one iteration."""

    def iterations(self, meter: Meter) -> Iterator[tuple[Any, Any]]:
        """Sets the loop's variables for each item. Yields an index and an item, or a map's key twice."""
        source, variables, slot = self.source(meter), meter.variables, self.slot
        is_list = type(source) is list
        if not is_list and type(source) is not dict:
            raise meter.fail(f"{kind_of(source)} is neither a list nor a map")
        meter.spend(4)
        for key, value in enumerate(source) if is_list else source.items():
            meter.spend(self.steps)
            single = value if is_list else (key := from_key(key))
            if self.has_two_variables:
                variables[slot], variables[slot + 1] = key, value
            else:
                variables[slot] = single
            if self.condition is None or truth(meter, self.condition(meter)):
                yield key, single

    def all(self, meter: Meter) -> bool:
        return short_circuit((self.body for _ in self.iterations(meter)), False, meter)

    def exists(self, meter: Meter) -> bool:
        return short_circuit((self.body for _ in self.iterations(meter)), True, meter)

    def exists_one(self, meter: Meter) -> bool:
        return len(self.filter(meter)) == 1

    def filter(self, meter: Meter) -> list[Any]:
        return [item for _, item in self.iterations(meter) if truth(meter, self.body(meter))]

    def map(self, meter: Meter) -> list[Any]:
        return [self.body(meter) for _ in self.iterations(meter)]

    def sort_by(self, meter: Meter) -> list[Any]:
        pairs = [(item, self.body(meter)) for _, item in self.iterations(meter)]
        return sorted_by(meter, [item for item, _ in pairs], [key for _, key in pairs])

    def transform_map(self, meter: Meter) -> dict[Any, Any]:
        return {to_key(meter, key): self.body(meter) for key, _ in self.iterations(meter)}

    def transform_entries(self, meter: Meter) -> dict[Any, Any]:
        entries: dict[Any, Any] = {}
        for _ in self.iterations(meter):
            if type(added := self.body(meter)) is not dict:
                raise meter.fail("transformMapEntry needs a map for each entry")
            meter.spend(3 * len(added))
            for key, value in added.items():
                put(meter, entries, from_key(key), value)
        return entries

    def bind(self, meter: Meter) -> Any:
        meter.variables[self.slot] = self.source(meter)
        return self.body(meter)

    def optional_map(self, meter: Meter) -> OptionalValue:
        return OptionalValue(self.body(meter)) if self._bind_content(meter) else NO_VALUE

    def optional_flat_map(self, meter: Meter) -> Any:
        return self.body(meter) if self._bind_content(meter) else NO_VALUE

    def _bind_content(self, meter: Meter) -> bool:
        meter.variables[self.slot] = (optional := as_optional(meter, self.source(meter))).value
        return optional is not NO_VALUE


BY_NAME: dict[str, Callable[[Loop, Meter], Any]] = {
    "all": Loop.all,
    "exists": Loop.exists,
    "exists_one": Loop.exists_one,
    "existsOne": Loop.exists_one,
    "filter": Loop.filter,
    "map": Loop.map,
    "sortBy": Loop.sort_by,
    "transformList": Loop.map,
    "transformMap": Loop.transform_map,
    "transformMapEntry": Loop.transform_entries,
    "bind": Loop.bind,
    "optMap": Loop.optional_map,
    "optFlatMap": Loop.optional_flat_map,
}
