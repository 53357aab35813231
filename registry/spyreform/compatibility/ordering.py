"""Notices properties that have changed places, which changes the order in which a model writes them."""

from collections.abc import Iterator

from spyreform.compatibility.locations import in_place_subschemas
from spyreform.pointers import child
from spyreform.schema.source import Source


def reordered(old: Source, new: Source) -> Iterator[str]:
    """Pointers to the `properties` in the new schema that have the old names in another order."""
    pending: list[tuple[list[str], list[str]]] = [([""], [""])]
    seen: set[str] = set()
    for old_pointers, new_pointers in pending:
        olds = in_place_subschemas(old, old_pointers)
        news = [each for each in in_place_subschemas(new, new_pointers) if each not in seen]
        seen.update(news)
        orders = [_names(old, each) for each in olds]
        yield from (child(each, "properties") for each in news if _is_reordered(_names(new, each), orders))
        names = dict.fromkeys(name for each in news for name in _names(new, each))
        leading = max((len(new.assertions(each).get("prefixItems", ())) for each in news), default=0)
        steps: list[str | int] = [*names, "", *range(leading + 1)]  # No one declares "", so it reaches maps.
        for step in steps:
            if (before := old.below(olds, step)) and (after := new.below(news, step)):
                pending.append((before, after))


def _names(source: Source, pointer: str) -> list[str]:
    return list(source.assertions(pointer).get("properties", ()))


def _is_reordered(names: list[str], orders: list[list[str]]) -> bool:
    """Compares with those of the old `orders` that have the most names in common with it."""
    known = set(names)
    shared = [[name for name in order if name in known] for order in orders]
    most = max(map(len, shared), default=0)
    return most > 1 and not any(
        order == sorted(order, key=names.index) for order in shared if len(order) == most
    )
