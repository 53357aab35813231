"""Gives each tenant its own part of the engine's caches of prompts and media, and of its stored responses."""

import secrets

from spyreform_sidecar.gateway.bodies import Json, objects
from spyreform_sidecar.gateway.context import Request
from spyreform_sidecar.gateway.dialects.base import Dialect
from spyreform_sidecar.gateway.errors import invalid_field


def isolate(request: Request, dialect: Dialect, tenant: str) -> None:
    """The prefix needs no secret: every request gets its own tenant's, and no namespace has a slash."""
    body = request.body
    if (salt := body.get("cache_salt")) is not None and not isinstance(salt, str):
        raise invalid_field("cache_salt", "a string")
    body["cache_salt"] = f"{tenant}/{salt or ''}"
    for field in ("messages", "input"):
        if field in body:
            _isolate_media(objects(body[field]), tenant)
    if dialect.stores_responses:
        _isolate_stored_responses(body, tenant)
    request.edited = True


def _isolate_stored_responses(body: Json, tenant: str) -> None:
    """vLLM stores a response under the request's own id, and continues it for whoever names that.

    Another tenant's id gets the prefix too, so the engine answers as for any id that it does not have. No
    namespace has an underscore.
    """
    prefix = f"resp_{tenant}_"
    if body.get("request_id") is None:
        body["request_id"] = secrets.token_hex(16)
    for param in ("request_id", "previous_response_id"):
        if (given := body.get(param)) is not None:
            if not isinstance(given, str):
                raise invalid_field(param, "a string")
            body[param] = prefix + given.removeprefix(prefix)


def _isolate_media(messages: list[Json], tenant: str) -> None:
    """vLLM keeps an image under the `uuid` that its sender chose, and gives it to whoever sends the same."""
    for message in messages:
        for parts in (message.get("content"), message.get("output")):
            for part in objects(parts):
                if part.get("uuid") is not None:
                    part["uuid"] = f"{tenant}/{part['uuid']}"
