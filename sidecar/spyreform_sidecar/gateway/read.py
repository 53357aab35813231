"""Reads a request's JSON, within limits that keep it from holding the event loop."""

import json
from typing import Any

from spyreform_sidecar.gateway.bodies import MAX_BODY_BYTES, MAX_BODY_VALUES, Json, count_marks
from spyreform_sidecar.gateway.context import Request
from spyreform_sidecar.gateway.errors import ApiError, body_too_large
from spyreform_sidecar.gateway.exchange import HttpExchange
from spyreform_sidecar.gateway.memory import Reservation

MAX_COSTLY_DIGITS = 200_000
"""Of all fractions and big integers together."""

_MACHINE_DIGITS = 20


async def read_request(exchange: HttpExchange, memory: Reservation) -> Request:
    """Raises ApiError."""
    headers = exchange.request_headers
    if headers.get("content-encoding", "identity").lower() != "identity":
        raise ApiError(415, "unsupported_encoding", "Send the body without a Content-Encoding.")
    if (declared := int(headers.get("content-length", 0))) > MAX_BODY_BYTES:
        raise body_too_large(f"{MAX_BODY_BYTES} bytes")
    await exchange.ask_for_body()
    parts, size, has_more = [], 0, True
    while has_more:
        part, has_more = await exchange.receive()
        parts.append(part)
        if (size := size + len(part)) > MAX_BODY_BYTES:
            raise body_too_large(f"{MAX_BODY_BYTES} bytes")
        memory.hold(size, expected=declared)
    raw = b"".join(parts)
    parts.clear()
    return Request(parse_body(raw), raw)


def parse_body(raw: bytes) -> Json:
    """With the engine's own parser, so that no body means one thing here and another there."""
    try:
        body = json.loads(raw.decode()) if len(raw) <= MAX_BODY_VALUES else _parse_large(raw)
    except (ValueError, RecursionError) as error:
        raise ApiError(400, "invalid_json", f"The body is not JSON in UTF-8: {error}.") from None
    if not isinstance(body, dict):
        raise ApiError(400, "invalid_json", "The body must be a JSON object.")
    return body


def _has_too_many_values(raw: bytes) -> bool:
    if count_marks(raw) <= MAX_BODY_VALUES:
        return False
    # Without these two escapes, every quote begins or ends a string.
    unescaped = raw.replace(b"\\\\", b"").replace(b'\\"', b"")
    # A value and its key have four quotes at most. More would make the split itself costly.
    if unescaped.count(b'"') > 4 * MAX_BODY_VALUES:
        return True
    return count_marks(b"".join(unescaped.split(b'"')[::2])) > MAX_BODY_VALUES


def _parse_large(raw: bytes) -> Any:
    if _has_too_many_values(raw):
        raise body_too_large(f"{MAX_BODY_VALUES} commas and brackets outside its strings")
    digits = 0

    def charged(literal: str) -> str:
        nonlocal digits
        digits += len(literal)
        if digits > MAX_COSTLY_DIGITS:
            raise body_too_large(f"{MAX_COSTLY_DIGITS} digits in fractions and big integers")
        return literal

    return json.loads(
        raw.decode(),
        parse_float=lambda literal: float(charged(literal)),
        parse_int=lambda literal: int(literal if len(literal) <= _MACHINE_DIGITS else charged(literal)),
    )
