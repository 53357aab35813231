"""Writes a JSON value as XML, with an element for each property and a `type` on all but strings."""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import Any
from xml.parsers import expat
from xml.sax.saxutils import escape

from spyreform.documents import compact_json
from spyreform.pointers import child
from spyreform.schema.keywords import ANNOTATIONS, subschemas

ROOT, ITEM = "answer", "item"

_NOT_IN_XML = re.compile("[\\x00-\\x08\\x0b\\x0c\\x0e-\\x1f\\ufffe\\uffff]")
_MAY_BE_A_NAME = re.compile(r"[^\x00-\x2c/:-@\[-^`{-\x7f]{1,256}")
_SAY_NOTHING_OF_SPELLING = {"type", "minLength", "maxLength", *ANNOTATIONS}
_TYPES = {dict: "object", list: "array", bool: "boolean", type(None): "null"}


class NotXmlError(ValueError):
    """The message gives the place and the reason."""


def to_xml(value: Any) -> str:
    """Raises NotXmlError."""
    return "".join(_element(ROOT, value, "", ""))


def require_xml_can_carry(schema: Any) -> None:
    """Raises NotXmlError if the schema itself asks for what `to_xml` refuses."""
    for pointer, each in subschemas(schema):
        properties = each["properties"] if isinstance(each.get("properties"), dict) else {}
        declared = [name for name, member in properties.items() if member is not False]
        keys = each["propertyNames"] if isinstance(each.get("propertyNames"), dict) else {}
        listed = keys["enum"] if isinstance(keys.get("enum"), list) else []
        for keyword, names in (("properties", declared), ("propertyNames", listed)):
            for name in names:
                _require_name(str(name), child(pointer, keyword))
        for keyword in each.keys() & {"const", "enum"}:
            "".join(_element(ROOT, each[keyword], child(pointer, keyword), ""))
        is_map = each.get("additionalProperties", False) is not False and "properties" not in each
        if is_map and not keys.keys() - _SAY_NOTHING_OF_SPELLING:
            raise NotXmlError(
                f"the object at {pointer or '/'} may have any keys, and a key must name an element"
            )


def _element(name: str, value: Any, pointer: str, indent: str) -> Iterator[str]:
    if isinstance(value, str):
        if character := _NOT_IN_XML.search(value):
            raise NotXmlError(f"XML has no character U+{ord(character[0]):04X}, which is at {pointer or '/'}")
        # A parser would turn a bare carriage return into a line feed.
        yield f"{indent}<{name}>{escape(value, {chr(13): '&#13;'})}</{name}>\n"
        return
    start = f'{indent}<{name} type="{_TYPES.get(type(value), "number")}"'
    if value in (None, [], {}):
        yield f"{start}/>\n"
    elif isinstance(value, dict | list):
        yield f"{start}>\n"
        for key, member in value.items() if isinstance(value, dict) else enumerate(value):
            inner = _require_name(key, pointer) if isinstance(key, str) else ITEM
            yield from _element(inner, member, child(pointer, key), f"{indent}  ")
        yield f"{indent}</{name}>\n"
    else:
        yield f"{start}>{compact_json(value)}</{name}>\n"


def _require_name(name: str, pointer: str) -> str:
    if not (_MAY_BE_A_NAME.fullmatch(name) and _parses_as_name(name)):
        raise NotXmlError(f"the key {compact_json(name[:80])} at {pointer or '/'} cannot name an XML element")
    return name


@lru_cache(maxsize=4096)
def _parses_as_name(name: str) -> bool:
    """expat, like most parsers in use, takes fewer letters than the latest edition of XML does."""
    try:
        expat.ParserCreate().Parse(f"<{name}/>", True)
    except expat.ExpatError:
        return False
    return True
