"""What is known of a value before there is an answer."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from spyreform.rules.values import KINDS

ALL_KINDS = frozenset(KINDS.values())
NUMBERS = frozenset({"int", "double"})
DOUBLE = frozenset({"double"})
TIMES = frozenset({"timestamp", "duration"})
MAX_MERGED = 100
"""How many fields' types are merged into one. It bounds the time to check a rule against a large schema."""


@dataclass(eq=False, slots=True)
class Type:
    """A recursive schema's types form a cycle."""

    kinds: frozenset[str] = ALL_KINDS
    """The kinds that the value may have."""
    items: "Type | None" = None
    """The type of a list's items, or of an optional's content. None allows anything."""
    leading: "list[Type]" = field(default_factory=list)
    """The types of a tuple's first items. `items` covers those too."""
    fields: "dict[str, Type]" = field(default_factory=dict)
    others: "Type | None" = None
    """The type of a map's values that are not in `fields`. None allows anything."""
    is_closed: bool = False
    """A name that is not in `fields` is a mistake."""
    has_string_keys: bool = False
    """As every object of an answer has. A map that a rule makes may have others."""
    optional_fields: frozenset[str] = frozenset()
    """Those that no branch of the schema requires."""
    numerals: frozenset[str] = frozenset()
    """The numerals that its strings are, if they are all numerals. Those of a number are read as numbers."""
    choices: tuple[str, ...] = ()
    """The strings that it may be, if the schema lists them."""

    @property
    def is_quoted_number(self) -> bool:
        """Whether it is a string, and always a numeral."""
        return bool(self.numerals) and "string" in self.kinds

    @property
    def key(self) -> "Type":
        return STRING if self.has_string_keys else ANY

    @property
    def item(self) -> "Type":
        return self.items or ANY

    @property
    def value(self) -> "Type":
        """A type that covers every value of a map."""
        if len(self.fields) > MAX_MERGED:
            return ANY
        return either([*self.fields.values(), *([] if self.is_closed else [self.others or ANY])])

    def member(self, step: str | int) -> "Type":
        """The type of the field of this name, or of the item at this index."""
        if isinstance(step, str):
            return self.fields.get(step) or self.others or ANY
        return self.leading[step] if step < len(self.leading) else self.item

    def __str__(self) -> str:
        if self.kinds == ALL_KINDS:
            return "dyn"
        kinds = self.kinds - {"null_type"} or self.kinds
        kinds -= {"string"} if kinds & TIMES else set()
        names = {"map": "object" if self.fields else "map", "null_type": "null", "optional_type": "optional"}
        return " or ".join(sorted(names.get(kind, kind) for kind in kinds))


ANY = Type()


def of_kind(*kinds: str, items: Type | None = None) -> Type:
    return Type(frozenset(kinds), items)


BOOL, INT, STRING = of_kind("bool"), of_kind("int"), of_kind("string")
EMPTY_LIST = of_kind("list")
"""Of `[]`, which says nothing against what is known of another list's items."""


def either(options: Iterable[Type], depth: int = 2) -> Type:
    """What is known of the members is merged for `depth` levels. Below those, it is kept where all agree."""
    distinct = list(dict.fromkeys(options))
    if len(distinct) <= 1:
        return distinct[0] if distinct else ANY
    merged = Type(frozenset().union(*(each.kinds for each in distinct)))
    if merged.kinds != ALL_KINDS and any(each.kinds & NUMBERS == DOUBLE for each in distinct):
        merged.kinds -= {"int"}  # The 0 of `orValue(0)` stands in for a double, and must divide as one.
    if merged.kinds - {"null_type"} == {"string"}:
        merged.numerals = frozenset().union(*(each.numerals for each in distinct))
    items = [
        each.item for each in distinct if each.kinds & {"list", "optional_type"} and each is not EMPTY_LIST
    ]
    if items and (depth or len(set(items)) == 1):
        merged.items = either(items, depth - 1)
    maps = [each for each in distinct if "map" in each.kinds]
    merged.has_string_keys = all(each.has_string_keys for each in maps)
    if len(maps) == 1:
        merged.fields, merged.others, merged.is_closed = maps[0].fields, maps[0].others, maps[0].is_closed
    elif (
        depth
        and all(each.is_closed for each in maps)
        and sum(len(each.fields) for each in maps) <= MAX_MERGED
    ):
        named: dict[str, list[Type]] = {}
        for name, member in (entry for each in maps for entry in each.fields.items()):
            named.setdefault(name, []).append(member)
        merged.fields = {name: either(members, 0) for name, members in named.items()}
        merged.is_closed = True
    return merged
