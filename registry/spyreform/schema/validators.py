"""Sets up jsonschema-rs: formats are asserted, and nothing is fetched."""

from collections.abc import Callable
from functools import lru_cache
from typing import Any

import jsonschema_rs

from spyreform.findings import ConstraintError, FindingCode
from spyreform.pointers import child

MAX_MESSAGE_LENGTH = 400


def _format_check(name: str) -> Callable[[str], bool]:
    return jsonschema_rs.Draft202012Validator({"format": name}, validate_formats=True).is_valid


def _address_check(name: str) -> Callable[[str], bool]:
    """The library also takes `Name <a@b.c>`."""
    is_valid = _format_check(name)
    return lambda text: is_valid(text) and not text.rstrip().endswith(">")


# Draft 4 lacks these, but whoever writes `format: uuid` means it under any draft, which a subschema may name.
_NEWER_FORMATS = (
    *("duration", "idn-hostname", "iri", "iri-reference", "json-pointer", "relative-json-pointer"),
    *("uri-reference", "uri-template", "uuid"),
)
_FORMATS = {
    **{name: _format_check(name) for name in _NEWER_FORMATS},
    **{name: _address_check(name) for name in ("email", "idn-email")},
}


def build_validator(schema: Any, pointer: str = "") -> jsonschema_rs.Validator:
    """Raises ConstraintError. Patterns run in linear time unless one needs lookaround or a backreference."""
    if not isinstance(schema, dict | bool):
        raise ConstraintError(
            FindingCode.INVALID_SCHEMA, "A JSON Schema is an object, and this is not one.", pointer=pointer
        )
    try:
        try:
            return _build(schema, jsonschema_rs.RegexOptions())
        except jsonschema_rs.ValidationError:
            return _build(schema, jsonschema_rs.FancyRegexOptions())
    except jsonschema_rs.ValidationError as error:
        if isinstance(error.kind, jsonschema_rs.ValidationErrorKind.Referencing):
            raise ConstraintError(
                FindingCode.UNRESOLVED_REFERENCE,
                f"A reference cannot be resolved: {shorten_message(error.message)}.",
                pointer=pointer,
                fix="Nothing is fetched: put the target under $defs, and name a standard draft in $schema.",
            ) from error
        raise ConstraintError(
            FindingCode.INVALID_SCHEMA,
            f"This is not valid JSON Schema: {shorten_message(error.message)}.",
            pointer=child(pointer, *error.instance_path),
        ) from error
    except ValueError as error:
        raise ConstraintError(
            FindingCode.INVALID_SCHEMA, f"The schema cannot be used: {error}.", pointer=pointer
        ) from error


def _build(
    schema: dict[str, Any] | bool, patterns: jsonschema_rs.RegexOptions | jsonschema_rs.FancyRegexOptions
) -> jsonschema_rs.Validator:
    return jsonschema_rs.validator_for(
        schema, offline=True, validate_formats=True, formats=_FORMATS, pattern_options=patterns
    )


def predicate_for(schema: Any, registry: jsonschema_rs.Registry | None = None) -> Callable[[Any], bool]:
    """Tells valid values from invalid ones, for a schema that is known to be well formed."""
    return jsonschema_rs.validator_for(
        schema, registry=registry, offline=True, validate_formats=True, formats=_FORMATS
    ).is_valid


def matches(pattern: str, text: str) -> bool:
    return _pattern_validator(pattern).is_valid(text)


@lru_cache(maxsize=256)
def _pattern_validator(pattern: str) -> jsonschema_rs.Validator:
    return jsonschema_rs.validator_for({"pattern": pattern})


def shorten_message(message: str) -> str:
    """Messages quote the value first and say what is wrong last, so both ends are kept."""
    if len(message) <= MAX_MESSAGE_LENGTH:
        return message
    half = MAX_MESSAGE_LENGTH // 2
    return f"{message[:half]} ... {message[-half:]}"
