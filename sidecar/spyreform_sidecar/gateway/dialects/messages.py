"""Anthropic's Messages API."""

import json
from collections.abc import Sequence

from spyreform.verdict import EngineConstraint
from spyreform_sidecar.gateway.bodies import Json, objects
from spyreform_sidecar.gateway.dialects.base import (
    Answer,
    Dialect,
    EventRole,
    Finish,
    PartialAnswer,
    Tool,
    ToolCall,
    Transcript,
    replace_parts,
    sse_event,
    with_instruction,
)
from spyreform_sidecar.gateway.errors import ApiError, invalid_field

_FINISHES = {
    "end_turn": Finish.COMPLETE,
    "tool_use": Finish.TOOL_CALLS,
    "max_tokens": Finish.TOKEN_LIMIT,
    "stop_sequence": Finish.STOP_STRING,
}


class Messages(Dialect):
    path = "/v1/messages"
    constraint_fields = ("output_config.format",)
    limit_fields = ("max_tokens",)

    def constrain(self, body: Json, constraint: EngineConstraint) -> None:
        # vLLM takes an empty schema for none at all.
        schema = json.loads(constraint.text) or {"title": "Any value"}
        output_format = {"type": "json_schema", "schema": schema}
        if not isinstance(config := body.get("output_config") or {}, dict):
            raise invalid_field("output_config", "an object")
        body["output_config"] = config | {"format": output_format}

    def instruct(self, body: Json, instruction: str) -> None:
        body["system"] = with_instruction(body.get("system"), instruction)

    def tokens(self, usage: Json) -> tuple[int, int]:
        prompt, completion = super().tokens(usage)
        # With --enable-prompt-tokens-details, vLLM leaves these out of `input_tokens`, as Anthropic does.
        cached = (usage.get("cache_read_input_tokens") or 0) + (usage.get("cache_creation_input_tokens") or 0)
        return prompt + cached, completion

    def tools(self, body: Json) -> list[Tool]:
        return [Tool(str(tool.get("name")), tool, "input_schema") for tool in objects(body.get("tools"))]

    def forced_tools(self, body: Json) -> list[Tool]:
        match body.get("tool_choice"):
            case None | {"type": "none" | "auto"}:
                return []
            case {"type": "tool", "name": name}:
                return [tool for tool in self.tools(body) if tool.name == name]
            case _:
                return self.tools(body)

    def allows_parallel_calls(self, body: Json) -> bool:
        choice = body.get("tool_choice")
        return not (isinstance(choice, dict) and choice.get("disable_parallel_tool_use"))

    def answers(self, response: Json) -> list[Answer]:
        blocks = response["content"]
        calls = [block for block in blocks if block["type"] == "tool_use"]
        answer = Answer(
            text="".join(block["text"] for block in blocks if block["type"] == "text"),
            finish=_FINISHES.get(response.get("stop_reason", ""), Finish.EARLY),
            reasoned=any(block["type"] == "thinking" for block in blocks),
            tool_calls=[ToolCall(call["name"], json.dumps(call["input"])) for call in calls],
        )
        return [answer]

    def replace_texts(self, response: Json, texts: Sequence[str]) -> None:
        [text] = texts
        replace_parts([block for block in response["content"] if block["type"] == "text"], text)

    def replace_streamed_texts(self, events: list[Json], texts: Sequence[str]) -> list[Json]:
        [text] = texts
        deltas = (event.get("delta", {}) for event in events)
        replace_parts([delta for delta in deltas if delta.get("type") == "text_delta"], text)
        return [event for event in events if event.get("delta", {}).get("text") != ""]

    def transcript(self) -> Transcript:
        return _MessagesTranscript()

    def error_event(self, error: ApiError) -> bytes:
        return sse_event(error.anthropic_envelope())


class _MessagesTranscript(Transcript):
    def __init__(self) -> None:
        self._partial = PartialAnswer()
        self._ending = False

    def read(self, event: Json) -> EventRole:
        self.pieces += event.get("type") == "content_block_delta"
        match event:
            case {"type": "content_block_delta", "delta": {"type": "text_delta", "text": text}}:
                self.characters += self._partial.text.write(text)
            case {"type": "content_block_delta", "delta": {"type": "input_json_delta", "partial_json": text}}:
                self.characters += self._partial.tool_calls[event["index"]].arguments.write(text)
            case {"type": "content_block_start", "content_block": {"type": "thinking"}}:
                self._partial.reasoned = True
            case {"type": "content_block_start", "content_block": {"type": "tool_use", "name": name}}:
                self._partial.tool_calls[event["index"]].name = name
            case {"type": "content_block_stop"} if self.characters or self._partial.tool_calls:
                self._ending = True
            case {"type": "message_delta", "delta": delta}:
                self._ending = True
                self._partial.finish = _FINISHES.get(delta.get("stop_reason"), Finish.EARLY)
                self.usage = event.get("usage")
            case {"type": "message_stop"}:
                self._ending = self.closed = True
            case {"type": "message_start"}:
                return EventRole.PREAMBLE
        return EventRole.ENDING if self._ending else EventRole.OUTPUT

    def answers(self) -> list[Answer]:
        answer = self._partial.answer()
        for call in answer.tool_calls:
            call.arguments = call.arguments or "{}"  # What its block began with.
        return [answer]

    def at_token_limit(self, ending: bytes) -> bytes:
        return ending.replace(b'"stop_reason":"tool_use"', b'"stop_reason":"max_tokens"')
