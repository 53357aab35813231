"""A schema as callers name it, whether it came from a manifest or from a deployment."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from spyreform.constraint import Constraint, Kind
from spyreform.documents.json_text import read_json
from spyreform_cli.errors import CliError


class GeneratorError(CliError):
    """A generator failed. It reads all the schemas at once, and so names no file."""


@dataclass(frozen=True)
class RegisteredSchema:
    namespace: str | None
    """None leaves it to the deployment, which takes the caller's own."""
    name: str
    revision: str
    constraint: Constraint
    description: str
    deprecated: str
    origin: str
    """The file and line, or the URL. It is for messages only, so that output does not depend on it."""

    @property
    def key(self) -> str:
        return f"{self.namespace}/{self.name}" if self.namespace else self.name

    @property
    def reference(self) -> str:
        return f"{self.key}@{self.revision}"

    @property
    def is_json(self) -> bool:
        return self.constraint.kind is Kind.JSON

    def answer_schema(self) -> Any:
        """The JSON Schema of an answer: of its parsed value if it is JSON, and else of its text."""
        match self.constraint.kind:
            case Kind.JSON:
                return read_json(self.constraint.text)
            case Kind.CHOICE:
                return {"type": "string", "enum": json.loads(self.constraint.text)}
            case Kind.REGEX:
                return {"type": "string", "pattern": f"^(?:{self.constraint.text})$"}
            case Kind.GRAMMAR | Kind.STRUCTURAL_TAG:
                return {"type": "string"}


def is_wanted(namespace: str | None, name: str, wanted: Sequence[str]) -> bool:
    """`wanted` holds names, with or without a namespace. If it is empty, every schema is."""
    return not wanted or name in wanted or f"{namespace}/{name}" in wanted
