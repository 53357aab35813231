"""Replaces the formats that nothing checks, from OpenAPI, Kubernetes and Pydantic, with what they mean."""

import re
from typing import Any

from spyreform.schema.formats import FORMATS, HINTS
from spyreform.schema.keywords import listed_types, subschemas
from spyreform_cli.importing.notes import add_note, not_carried_over
from spyreform_cli.importing.regexes.quoted_numbers import as_text
from spyreform_cli.importing.regexes.ranges import either
from spyreform_cli.importing.subschemas import Schema, restrict


def _base64(last_two: str) -> str:
    """The bits that the last letter does not use are zero, as strict readers demand."""
    letter = f"[A-Za-z0-9{last_two}]"
    return f"({letter}{{4}})*({letter}[AQgw]==|{letter}{{2}}[AEIMQUYcgkosw048]=)?"


IPV4, IPV6 = (f"({FORMATS[name].pattern})" for name in ("ipv4", "ipv6"))
EMAIL = r"[A-Za-z0-9_%+'-]+(\.[A-Za-z0-9_%+'-]+)*@([A-Za-z0-9]+(-[A-Za-z0-9]+)*\.)+[A-Za-z]{2,}"
BASE64, BASE64URL = _base64("+/"), _base64("_-")

_PREFIXED = {
    "v4": f"{IPV4}(/(3[0-2]|[12]?[0-9]))",
    "v6": f"{IPV6}(/(12[0-8]|1[01][0-9]|[1-9]?[0-9]))",
}
_ADDRESSES = {version: [f"{pattern}?"] for version, pattern in _PREFIXED.items()}
_ADDRESSES["vany"] = _ADDRESSES["v4"] + _ADDRESSES["v6"]
_NUMERAL = r"-?(0|[1-9][0-9]*)(\.[0-9]+)?"
_PATTERNS = {
    **dict.fromkeys(["byte", "base64"], BASE64),
    "base64url": BASE64URL,
    **dict.fromkeys(["decimal", "double", "float"], _NUMERAL),
    **{
        f"ip{version}{kind}": either(each)
        for version, each in _ADDRESSES.items()
        for kind in ("interface", "network")
    },
    "ipvanyaddress": either([IPV4, IPV6]),
    "cidr": either(list(_PREFIXED.values())),
    "mac": "[0-9A-Fa-f]{2}([:-][0-9A-Fa-f]{2}){5}",
    "fraction": r"-?[0-9]+(/[1-9][0-9]*|\.[0-9]+)?",
    "name-email": f"(([A-Za-z0-9]+ )+<{EMAIL}>|{EMAIL})",
    **HINTS,
}
_OTHER_SPELLINGS = {"datetime": "date-time", "url": "uri", "guid": "uuid", "uriref": "uri-reference"}
_ANY_TEXT = {"binary", "password", "path", "string", "text", "file-path", "directory-path", "new-path"}
_ZOD_EMAIL = re.compile(r"\^.*" + re.escape(r"[A-Za-z0-9][A-Za-z0-9\-]*\.)+[A-Za-z]{2,}$"))
_INTEGER = re.compile("(u?)int(8|16|32|64|128)")


def restate_formats(root: Any) -> None:
    for _, schema in list(subschemas(root)):
        name = schema.get("format")
        if name == "email" and _ZOD_EMAIL.fullmatch(schema.get("pattern", "")):
            # Zod checks only its own pattern, which is not quite the standard's.
            schema["x-format"] = schema.pop("format")
        if not isinstance(name, str) or name in FORMATS:
            continue
        limits, types = _limits(name), listed_types(schema)
        if limits and ("integer" in types or "number" in types):
            # An exclusive bound of the author's own may be looser, so both stay.
            restrict(schema, limits)
        if "string" in types or "type" not in schema:
            _restate_text(schema, name, limits)


def _limits(name: str) -> Schema:
    if not (integer := _INTEGER.fullmatch(name)):
        return {}
    count = 2 ** int(integer[2])
    least = 0 if integer[1] else -count // 2
    return {"minimum": least, "maximum": least + count - 1}


def _restate_text(schema: Schema, name: str, limits: Schema) -> None:
    plain = re.sub("[^a-z0-9]", "", name.lower())
    known = {each.replace("-", ""): each for each in FORMATS} | _OTHER_SPELLINGS
    if plain in known:
        schema["format"] = known[plain]
        return
    # Under another key, it still tells the model what is meant.
    schema["x-format"] = schema.pop("format")
    parts = [schema, *(each for each in schema.get("allOf", ()) if isinstance(each, dict))]
    if any(each.keys() & {"pattern", "enum", "const"} for each in parts) or name in _ANY_TEXT:
        return
    if limits:
        restrict(schema, as_text([{"type": "integer", **limits}]) or {})
    elif name in _PATTERNS:
        schema["pattern"] = f"^{_PATTERNS[name]}$"
    else:
        add_note(schema, not_carried_over(f"The format {name}"))
