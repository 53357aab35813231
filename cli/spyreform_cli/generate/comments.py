"""Makes an author's text safe to show in a comment."""

import unicodedata

from spyreform_cli.generate.schemas import RegisteredSchema

NOTICE = "Written by `spyreform generate`. Do not edit."

_DIRECTION_CONTROLS = frozenset({"LRE", "RLE", "LRO", "RLO", "PDF", "LRI", "RLI", "FSI", "PDI"})


def comment_lines(text: str) -> list[str]:
    """With one kind of line break, and nothing that hides or reorders code in an editor."""
    return ["".join(map(_visible, line.expandtabs(4))).rstrip() for line in text.strip().splitlines()]


def about_call(schema: RegisteredSchema, deprecation_label: str) -> list[str]:
    paragraphs = [
        f"Asks for an answer that follows {schema.reference}.",
        schema.description.strip(),
        schema.deprecated and f"{deprecation_label} {schema.deprecated}",
    ]
    return comment_lines("\n\n".join(filter(None, paragraphs)))


def _visible(character: str) -> str:
    is_hidden = (
        unicodedata.category(character) in ("Cc", "Cs")
        or unicodedata.bidirectional(character) in _DIRECTION_CONTROLS
    )
    return character.encode("unicode_escape").decode() if is_hidden else character
