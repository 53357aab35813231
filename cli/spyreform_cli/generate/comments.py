"""Makes an author's text safe to show in a comment."""

from spyreform_cli.generate.schemas import RegisteredSchema
from spyreform_cli.terminal import printable

NOTICE = "Written by `spyreform generate`. Do not edit."


def comment_lines(text: str) -> list[str]:
    """With one kind of line break, and nothing that hides or reorders code in an editor."""
    return [printable(line.expandtabs(4)).rstrip() for line in text.strip().splitlines()]


def about_call(schema: RegisteredSchema, deprecation_label: str) -> list[str]:
    paragraphs = [
        f"Asks for an answer that follows {schema.reference}.",
        schema.description.strip(),
        schema.deprecated and f"{deprecation_label} {schema.deprecated}",
    ]
    return comment_lines("\n\n".join(filter(None, paragraphs)))
