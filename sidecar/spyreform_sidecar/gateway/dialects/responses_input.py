"""The earlier turns of a request for Responses, in the one form that the engine reads in full."""

from typing import Any

from spyreform_sidecar.gateway.bodies import Json, objects
from spyreform_sidecar.gateway.errors import unsupported


def normalize_input(items: Any) -> bool:
    """Returns whether it changed any. Raises ApiError."""
    changed = False
    for item in objects(items):
        match item:
            case {"type": "message", "role": "assistant", "content": [{"type": "output_text"}]}:
                pass
            case {"role": "assistant", "content": list(parts)}:
                # vLLM refuses such a turn without its type, and reads only the first of its parts.
                texts = [text for text in map(_text, parts) if text is not None]
                if len(texts) == len(parts):
                    item |= {"type": "message", "content": [{"type": "output_text", "text": "".join(texts)}]}
                    changed = True
            case _ if _is_reference(item):
                # vLLM answers 500, which clients retry.
                reason = (
                    "The engine cannot look up an `item_reference`. "
                    "Send the item itself, as client libraries do with `store` set to false."
                )
                raise unsupported("input", reason)
    return changed


def _text(part: Any) -> str | None:
    match part:
        case {"type": "output_text" | "input_text", "text": str(text)} | {"refusal": str(text)}:
            return text
    return None


def _is_reference(item: Json) -> bool:
    """It is the one item whose type may be left out, apart from a message."""
    return "id" in item and "role" not in item and item.get("type") in (None, "item_reference")
