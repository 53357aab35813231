"""A finished response as OpenAI would give it, where clients cannot read the engine's."""

from pydantic_core import from_json

from spyreform_sidecar.gateway.bodies import UNREADABLE, Json, dump_body, objects
from spyreform_sidecar.gateway.dialects.base import dump_event, event_data

_LAST_EVENTS = tuple(b"event: response.%b\n" % each for each in (b"completed", b"incomplete", b"failed"))


def restate_answer(answer: bytes, text_format: bytes) -> bytes:
    try:
        return dump_body(response) if _restate(response := from_json(answer), text_format) else answer
    except UNREADABLE:  # An answer without a constraint is passed on all the same.
        return answer


def restate_event(event: bytes, text_format: bytes) -> bytes:
    if not event.startswith(_LAST_EVENTS):
        return event
    try:
        parsed = from_json(event_data(event))
        return dump_event(parsed) if _restate(parsed["response"], text_format) else event
    except UNREADABLE:
        return event


def _restate(response: Json, text_format: bytes) -> bool:
    """Returns whether it changed anything."""
    changed = bool(text_format)
    # Clients take the details for a map of numbers, and vLLM adds lists with a count for each turn.
    for details in objects(list((response.get("usage") or {}).values())):
        for name in [name for name, count in details.items() if not isinstance(count, int)]:
            del details[name]
            changed = True
    # Clients parse the text only if the response names a format, and the engine got that in another field.
    if text_format:
        response["text"] = (response.get("text") or {}) | {"format": from_json(text_format)}
    return changed
