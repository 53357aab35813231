"""Names the Pydantic fields of the properties whose own names Python or Pydantic cannot take."""

import keyword
import unicodedata
from collections import defaultdict
from collections.abc import Container

from pydantic import BaseModel

from spyreform_cli.generate.outline import Schema

_RESERVED = frozenset(
    {*keyword.kwlist, *dir(BaseModel), "Config"}
    # A field of such a name would hide the type from the fields after it.
    | {"bool", "dict", "float", "int", "list", "str", "tuple"}
    | {"Annotated", "Any", "Field", "Literal", "Union"}
)
_PROTECTED_PREFIXES = ("model_dump", "model_validate")


def field_names(definitions: dict[str, Schema]) -> dict[str, str]:
    """The new names, keyed by `Class.property`. The property's own name becomes the field's alias."""
    properties = {owner: each.get("properties", {}) for owner, each in definitions.items()}
    # A property has one field name everywhere, because the members of a union must agree on their tag's.
    neighbours: defaultdict[str, set[str]] = defaultdict(set)
    for names in properties.values():
        for name in names:
            neighbours[name].update(names)
    fields: dict[str, str] = {}
    for name, others in neighbours.items():
        if (field := _field_name(name, definitions)) != name:
            taken = {fields.get(each, each) for each in others}
            while field in taken or field in definitions:
                field += "_"
            fields[name] = field
    return {
        f"{owner}.{name}": fields[name]
        for owner, names in properties.items()
        for name in names
        if name in fields
    }


def _field_name(name: str, types: Container[str]) -> str:
    # Python reads identifiers in this normal form.
    letters = (each if f"a{each}".isidentifier() else " " for each in unicodedata.normalize("NFKC", name))
    field = "_".join("".join(letters).split()).lstrip("_")
    if not field.isidentifier() or field.startswith(_PROTECTED_PREFIXES):
        return f"field_{field}"
    return f"{field}_" if field in _RESERVED or field in types else field
