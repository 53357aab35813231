"""Resolves `[namespace/]name[@revision]` among the schemas that a caller may see, and applies the schema."""

import difflib
import heapq
import re
import string
from collections.abc import Iterator, Sequence
from urllib.parse import quote

from spyreform.api.schema import SchemaState
from spyreform.constraint import Constraint, Kind
from spyreform.definition import Definition
from spyreform.verdict import EngineConstraint
from spyreform_sidecar.engine.client import EngineClient
from spyreform_sidecar.gateway.bodies import Json
from spyreform_sidecar.gateway.context import Plan, RequestContext
from spyreform_sidecar.gateway.dialects.base import Dialect
from spyreform_sidecar.gateway.errors import ApiError, schema_rejected
from spyreform_sidecar.gateway.output import Check
from spyreform_sidecar.gateway.plan.answer_format import AnswerFormat
from spyreform_sidecar.gateway.plan.options import may_call
from spyreform_sidecar.schema_table import SchemaTable, ServedSchema, TableEntry

WARMING_RETRY_SECONDS = 2
MAX_SUGGESTIONS = 3

_REFERENCE = re.compile(r"(?:([\w.-]{1,63})/)?([\w.-]{1,253})(?:@(\w{1,64}))?", re.ASCII)

MAX_HEADER_BYTES = 1024
"""A proxy in front may refuse an answer whose headers pass 4 KiB."""

_PLAIN_IN_HEADERS = " " + string.punctuation.replace("%", "")
_AFTER_CALLS = "First call any tools that you need. "
_INSTRUCTIONS = {
    Kind.JSON: "Answer with JSON only, following this JSON Schema:",
    Kind.REGEX: "Answer only with text that matches this regular expression:",
    Kind.CHOICE: "Answer with exactly one of these texts, without the quotes:",
    Kind.GRAMMAR: "Answer only with text that follows this grammar:",
    Kind.STRUCTURAL_TAG: "Lay out your answer as this structure describes:",
}


class SchemaView:
    """Every look-up and suggestion goes through here.

    A key shows its tenant's schemas and those of the deployment's namespace. Without keys, all are visible.
    """

    def __init__(self, table: SchemaTable, context: RequestContext) -> None:
        self._table = table
        self._namespaces = [context.tenant, table.policy.namespace] if context.authenticated else []

    def __iter__(self) -> Iterator[TableEntry]:
        return filter(self._is_visible, self._table)

    def serving(self, constraint: Constraint) -> ServedSchema | None:
        """A served schema with exactly this constraint, under any name."""
        return next(
            (entry.served for entry in self._table.serving(constraint) if self._is_visible(entry)), None
        )

    def find(self, reference: str, param: str | None = None) -> TableEntry:
        if not (parts := _REFERENCE.fullmatch(reference)):
            message = "A schema is named as `[namespace/]name[@revision]`."
            raise ApiError(400, "invalid_reference", message, param=param)
        namespace, name, revision = parts.groups()
        found = self._candidates(namespace, name)
        if len(found) > 1:
            keys = sorted(entry.key for entry in found)
            message = f"Several namespaces have a schema `{name}`. Name it in full, such as `{keys[0]}`."
            raise ApiError(400, "schema_ambiguous", message, param=param, candidates=keys)
        if not found:
            near = self._near(name)
            hint = f"Did you mean {' or '.join(near)}?" if near else "GET /v1/schemas lists them all."
            message = f"This deployment has no schema `{reference}`. {hint}"
            raise ApiError(404, "schema_not_found", message, param=param, suggestions=near)
        [entry] = found
        if revision and entry.served and revision != (serving := entry.served.definition.revision):
            message = f"`{entry.key}` is at revision {serving} here, not {revision}."
            raise ApiError(409, "revision_mismatch", message, param=param, revision=serving)
        return entry

    def _is_visible(self, entry: TableEntry) -> bool:
        return not self._namespaces or entry.namespace in self._namespaces

    def _candidates(self, namespace: str | None, name: str) -> list[TableEntry]:
        if namespace is None and not self._namespaces:
            return self._table.named(name)
        entry = self._table.get(namespace or self._namespaces[0], name)
        return [entry] if entry and self._is_visible(entry) else []

    def _near(self, name: str) -> list[str]:
        # difflib over thousands of names would hold the event loop, so shared letter pairs shortlist them.
        name = name.lower()[:64]
        pairs = {name[at : at + 2] for at in range(len(name) - 1)}
        shortlist = heapq.nlargest(20, self, key=lambda each: sum(map(each.name.__contains__, pairs)))
        names = difflib.get_close_matches(name, {each.name for each in shortlist}, MAX_SUGGESTIONS)
        return [each.key for near in names for each in shortlist if each.name == near][:MAX_SUGGESTIONS]


async def take_model_reference(body: Json, engine: EngineClient) -> str | None:
    """Takes the schema's reference out of a `model` such as `granite:triage`."""
    model = body.get("model")
    if not isinstance(model, str) or ":" not in model:
        return None
    for card in await engine.models():
        if card["id"] == model:
            return None
    body["model"], _, reference = model.rpartition(":")
    return reference


def require_served(entry: TableEntry) -> ServedSchema:
    if entry.served:
        return entry.served
    if entry.state is SchemaState.REJECTED and entry.served_elsewhere:
        message = f"This replica cannot serve `{entry.key}`. Send the request again."
        raise ApiError(503, "schema_unavailable", message, retry_after=WARMING_RETRY_SECONDS)
    if entry.state is SchemaState.REJECTED:
        raise schema_rejected(f"This deployment rejected `{entry.key}`.", entry.findings)
    message = f"`{entry.key}` is still being compiled and warmed."
    raise ApiError(503, "schema_warming", message, retry_after=WARMING_RETRY_SECONDS)


class NamedSchema:
    def __init__(
        self, key: str, definition: Definition, engine: EngineConstraint, checks: Sequence[Check]
    ) -> None:
        self.format = AnswerFormat(definition.constraint, engine, checks, key.partition("/")[2])
        self.headers = {"x-spyreform-schema": f"{key}@{definition.revision}"}
        if definition.deprecated:
            self.headers["x-spyreform-deprecated"] = _header_text(definition.deprecated)
        self._definition = definition

    def apply(self, plan: Plan, body: Json) -> None:
        """Applies its `generation` settings."""
        dialect, generation = plan.dialect, self._definition.generation
        describe_in_prompt(self._definition, dialect, body)
        plan.max_attempts = generation.max_attempts
        if not dialect.limit_field(body):
            plan.retry_token_limit = generation.retry_max_tokens
            if generation.max_tokens:
                body[dialect.limit_fields[0]] = generation.max_tokens


def _header_text(message: str) -> str:
    """On one line, percent-encoded outside ASCII, and cut between characters."""
    text = ""
    for character in " ".join(message.split()):
        longer = text + quote(character, _PLAIN_IN_HEADERS, errors="replace")
        if len(longer) > MAX_HEADER_BYTES:
            break
        text = longer
    return text.strip()


def describe_in_prompt(definition: Definition, dialect: Dialect, body: Json) -> None:
    if definition.generation.describe_in_prompt:
        constraint = definition.constraint
        condition = _AFTER_CALLS if may_call(body) else ""
        lines = (definition.description, condition + _INSTRUCTIONS[constraint.kind], constraint.text)
        dialect.instruct(body, "\n".join(lines).strip())
