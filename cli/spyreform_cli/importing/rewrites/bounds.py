"""Bounds what a model could go on writing until it runs out of tokens, or past what a format allows."""

from typing import Any

from spyreform.analysis.lint import lint_schema
from spyreform.findings import FindingCode
from spyreform.schema.keywords import ASSERTIONS, subschemas
from spyreform.schema.source import Source
from spyreform_cli.importing.notes import add_note
from spyreform_cli.importing.rewrites.formats import EMAIL
from spyreform_cli.importing.rewrites.overlap import overlapping_branches
from spyreform_cli.importing.subschemas import CONDITIONS, Schema, reached, restrict

DEFAULT_MAX_LENGTH = 10_000
DEFAULT_MAX_ITEMS = 1_000
MAX_EMAIL_LENGTH = 64
"""No part of so short an address can be too long, and a grammar has no room to count each part."""

_UNBOUNDED = {"maxLength": FindingCode.UNBOUNDED_STRING, "maxItems": FindingCode.UNBOUNDED_ARRAY}


def add_bounds(root: Any, keyword: str, bound: int) -> int:
    """Wherever `check` would ask for the keyword. Returns how many places there were."""
    pointers = {each.pointer for each in lint_schema(Source(root)) if each.code == _UNBOUNDED[keyword]}
    unbounded = [each for pointer, each in _narrowable(root) if pointer in pointers]
    for each in unbounded:
        each[keyword] = max(bound, each.get(keyword.replace("max", "min"), 0))
    return len(unbounded)


def bound_email_addresses(root: Any) -> None:
    """Under the format alone, a backend can write an overlong part, or an `xn--` that is not Punycode."""
    for each in [each for _, each in _narrowable(root) if _is_plain_email(each)]:
        restrict(
            each, {"x-format": each.pop("format"), "pattern": f"^{EMAIL}$", "maxLength": MAX_EMAIL_LENGTH}
        )
        add_note(
            each,
            f"Only email addresses of the usual form and at most {each['maxLength']} characters are allowed."
            " To allow all that the source does, add --no-default-bounds.",
        )


def _is_plain_email(schema: Schema) -> bool:
    return (
        schema.get("format") == "email"
        and schema.keys() & ASSERTIONS.keys() <= {"type", "format", "minLength", "maxLength"}
        and schema.get("minLength", 0) < MAX_EMAIL_LENGTH
    )


def _narrowable(root: Any) -> list[tuple[str, Schema]]:
    """To narrow a condition, or one of two `oneOf` branches that share values, could allow more."""
    found = list(subschemas(root))
    conditions = [each[keyword] for _, each in found for keyword in CONDITIONS if keyword in each]
    unsafe = set(map(id, reached(root, [*conditions, *overlapping_branches(root)])))
    return [(pointer, each) for pointer, each in found if id(each) not in unsafe]
