"""Reads the schemas to generate for from a deployment's GET /v1/schemas."""

import json
from collections.abc import Sequence
from typing import Annotated, Any

from pydantic import Field, ValidationError

from spyreform.api.schema import SchemaState
from spyreform.constraint import Constraint, Kind
from spyreform.findings import ConstraintError
from spyreform.model import Model
from spyreform.validation import OutputValidator
from spyreform_cli.api_client import ApiClient
from spyreform_cli.errors import CliError, errors_at
from spyreform_cli.generate.schemas import RegisteredSchema, is_wanted
from spyreform_cli.terminal import tell

_Word = Annotated[str, Field(pattern=r"^[A-Za-z0-9_.-]+$")]


class _ListedSchema(Model):
    namespace: _Word
    name: _Word
    state: str
    revision: _Word | None


class _SchemaList(Model):
    data: list[_ListedSchema]


class _ServedSchema(Model):
    kind: Kind
    source: Any = Field(alias="schema")
    description: str
    deprecated: str | None


async def from_deployment(
    url: str, api_key: str | None, timeout: int, wanted: Sequence[str]
) -> list[RegisteredSchema]:
    """Raises CliError."""
    async with ApiClient(url, api_key, timeout) as client:
        try:
            entries = _SchemaList.model_validate(await client.get("/schemas")).data
            chosen = [each for each in entries if is_wanted(each.namespace, each.name, wanted)]
            return [schema for entry in chosen if (schema := await _fetch(client, url, entry))]
        except ValidationError as error:
            raise CliError(
                f"{url} does not describe schemas as a sidecar does. Is it a Spyreform deployment?"
            ) from error


async def _fetch(client: ApiClient, url: str, entry: _ListedSchema) -> RegisteredSchema | None:
    key = f"{entry.namespace}/{entry.name}"
    if entry.revision is None:
        # To leave out one that is warming would make the output depend on the moment.
        if entry.state != SchemaState.REJECTED:
            raise CliError(f"{url}: {key} is still being compiled and warmed. Try again shortly.")
        tell(f"{url}: {key} is left out, because the deployment rejected it.")
        return None
    # By revision, so that an edit since the listing is an error.
    served = _ServedSchema.model_validate(await client.schema(f"{key}@{entry.revision}"))
    is_text = served.kind in (Kind.REGEX, Kind.GRAMMAR)
    constraint = Constraint(kind=served.kind, text=served.source if is_text else json.dumps(served.source))
    with errors_at(f"{url}: {key}", ConstraintError):
        OutputValidator(constraint)
    return RegisteredSchema(
        namespace=entry.namespace,
        name=entry.name,
        revision=entry.revision,
        constraint=constraint,
        description=served.description,
        deprecated=served.deprecated or "",
        origin=url,
    )
