"""Messages for a constraint that the engine is not sent as a JSON Schema.

The engine's Messages route takes no other. It is itself a translation to chat completions, so the gateway
translates instead: `messages_as_chat` the request, and this module the answer.
"""

from collections.abc import Hashable, Iterator
from typing import Any

from pydantic_core import from_json, to_json

from spyreform_sidecar.gateway.bodies import Json
from spyreform_sidecar.gateway.dialects.base import EventRole, Transcript, sse_event
from spyreform_sidecar.gateway.dialects.choices import Chat, ChoicesTranscript
from spyreform_sidecar.gateway.errors import ApiError


class MessagesOverChat(Chat):
    def ask_for_stream_usage(self, body: Json) -> bool:
        if body.get("stream"):
            body["stream_options"] = {"include_usage": True}
        return False

    def present(self, answer: bytes) -> bytes:
        completion = from_json(answer)
        choice = completion["choices"][0]
        message, calls = choice["message"], choice["message"].get("tool_calls") or ()
        content = [_block("thinking", reasoning)] if (reasoning := message.get("reasoning")) else []
        if message.get("content") or not calls:
            content.append(_block("text", message.get("content") or ""))
        content += [_tool_use(call) | {"input": _arguments(call["function"]["arguments"])} for call in calls]
        return to_json(_message(completion) | {"content": content} | _stop(choice, has_calls=bool(calls)))

    def transcript(self) -> Transcript:
        return _MessagesOverChatTranscript()

    def error_event(self, error: ApiError) -> bytes:
        return sse_event(error.anthropic_envelope())


class _MessagesOverChatTranscript(ChoicesTranscript):
    def __init__(self) -> None:
        super().__init__()
        self._started = False
        self._blocks: list[Hashable] = []
        """`thinking`, `text`, or the index of a call."""
        self._stop: Json = {}

    def read(self, event: Json) -> EventRole:
        role = super().read(event)
        # A second call ends the block of the first, which has yet to be checked.
        ends_a_call = any(len(each.tool_calls) > 1 for each in self._partials.values())
        return EventRole.ENDING if ends_a_call and role is not EventRole.USAGE else role

    def present(self, events: list[bytes]) -> bytes:
        chunks = [
            from_json(event.removeprefix(b"data: ")) for event in events if event.startswith(b"data: {")
        ]
        return b"".join(sse_event(event) for chunk in chunks for event in self._translate(chunk))

    def _translate(self, chunk: Json) -> Iterator[Json]:
        if not self._started:
            self._started = True
            yield {"type": "message_start", "message": _message(chunk)}
        if not chunk["choices"]:
            yield from self._close_block()
            yield {"type": "message_delta", "delta": self._stop, "usage": _usage(chunk)}
            yield {"type": "message_stop"}
            return
        choice = chunk["choices"][0]
        delta = choice["delta"]
        for kind, piece in (("thinking", delta.get("reasoning")), ("text", delta.get("content"))):
            if piece:
                yield from self._write(kind, _block(kind, ""), {"type": f"{kind}_delta", kind: piece})
        for call in delta.get("tool_calls") or ():
            arguments = (call.get("function") or {}).get("arguments") or ""
            yield from self._write(
                call["index"], _tool_use(call), {"type": "input_json_delta", "partial_json": arguments}
            )
        if choice.get("finish_reason"):
            self._stop = _stop(choice, has_calls=any(isinstance(each, int) for each in self._blocks))

    def _write(self, key: Hashable, empty_block: Json, delta: Json) -> Iterator[Json]:
        if self._blocks[-1:] != [key]:
            yield from self._close_block()
            self._blocks.append(key)
            yield self._about_block("content_block_start", content_block=empty_block)
        yield self._about_block("content_block_delta", delta=delta)

    def _close_block(self) -> list[Json]:
        return [self._about_block("content_block_stop")] if self._blocks else []

    def _about_block(self, event_type: str, **members: Json) -> Json:
        return {"type": event_type, "index": len(self._blocks) - 1, **members}


def _message(completion: Json) -> Json:
    return {
        "id": completion["id"],
        "type": "message",
        "role": "assistant",
        "model": completion["model"],
        "content": [],
        "stop_reason": None,
        "usage": _usage(completion),
    }


def _stop(choice: Json, *, has_calls: bool) -> Json:
    if choice["finish_reason"] == "length":
        return {"stop_reason": "max_tokens"}
    if isinstance(sequence := choice.get("stop_reason"), str):
        return {"stop_reason": "stop_sequence", "stop_sequence": sequence}
    return {"stop_reason": "tool_use" if has_calls else "end_turn"}


def _block(kind: str, text: str) -> Json:
    return {"type": kind, kind: text} | ({"signature": ""} if kind == "thinking" else {})


def _tool_use(call: Json) -> Json:
    name = (call.get("function") or {}).get("name")
    return {"type": "tool_use", "id": call.get("id"), "name": name, "input": {}}


def _arguments(text: str) -> Any:
    """A call that reached the token limit has as many of them as are whole."""
    try:
        return from_json(text, allow_partial=True)
    except ValueError:
        return {}


def _usage(completion: Json) -> Json:
    usage = completion.get("usage") or {}
    return {"input_tokens": usage.get("prompt_tokens", 0), "output_tokens": usage.get("completion_tokens", 0)}
