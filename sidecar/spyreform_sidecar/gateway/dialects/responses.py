"""OpenAI's Responses API."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from spyreform_sidecar.gateway.bodies import Json, dump_body, objects
from spyreform_sidecar.gateway.dialects.allowed_tools import keep_allowed_tools
from spyreform_sidecar.gateway.dialects.base import (
    Answer,
    CallParser,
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
    with_turn,
)
from spyreform_sidecar.gateway.dialects.calls import CallFormat
from spyreform_sidecar.gateway.dialects.responses_calls import ResponsesCallParser
from spyreform_sidecar.gateway.dialects.responses_input import normalize_input
from spyreform_sidecar.gateway.dialects.responses_result import restate_answer, restate_event
from spyreform_sidecar.gateway.errors import ApiError, unsupported

_FINISHES = {"completed": Finish.COMPLETE, "incomplete": Finish.TOKEN_LIMIT}
_NOT_NULL_IN_ENGINE = ("background", "service_tier", "tool_choice", "tools", "truncation")


class Responses(Dialect):
    path = "/v1/responses"
    constraint_fields = ("structured_outputs", "text.format")
    stores_responses = True
    limit_fields = ("max_output_tokens",)
    reports_aborts = False  # vLLM calls an aborted answer `completed`.

    def __init__(self, text_format: bytes = b"") -> None:
        self._text_format = text_format

    def normalize(self, body: Json) -> bool:
        nulls = [name for name in _NOT_NULL_IN_ENGINE if name in body and body[name] is None]
        for name in nulls:
            del body[name]
        changed = normalize_input(body.get("input")) or bool(nulls)
        match body.get("tool_choice"):
            case {"type": "allowed_tools"} as choice:
                keep_allowed_tools(body, choice, _function_name)
                return True
        return changed

    def for_request(self, body: Json) -> Dialect:
        match body.get("text"):
            case {"format": dict(text_format)}:
                return Responses(dump_body(text_format))
        return self

    def instruct(self, body: Json, instruction: str) -> None:
        body["instructions"] = with_instruction(body.get("instructions"), instruction)

    def add_turn(self, body: Json, choice: int, answer: str, reply: str) -> bool:
        given = body["input"]
        items = [{"role": "user", "content": given}] if isinstance(given, str) else given
        body["input"] = with_turn(items, answer, reply)
        return True

    def tools(self, body: Json) -> list[Tool]:
        tools = []
        for tool in objects(body.get("tools")):
            namespace, members = None, [tool]
            if tool.get("type") == "namespace":
                namespace, members = tool.get("name"), objects(tool.get("tools"))
            for member in members:
                match member:
                    case {"type": "custom", "format": {"type": "grammar"}}:
                        raise unsupported("tools", "The engine ignores a custom tool's grammar.")
                    case _ if member.get("type", "function") == "function":
                        tools.append(Tool(_full_name(namespace, member.get("name")), member, "parameters"))
        return tools

    def forced_tools(self, body: Json) -> list[Tool]:
        match body.get("tool_choice"):
            case None | "none" | "auto":
                return []
            case "required":
                return self.tools(body)
            case {"type": "function", "name": str(name)}:
                tools = self.tools(body)
                # vLLM also knows a tool by the last part of its name.
                return [tool for tool in tools if tool.name == name] or [
                    replace(tool, name=name) for tool in tools if tool.name.rpartition("__")[2] == name
                ][:1]
        raise unsupported("tool_choice", "The engine ignores this choice. Only a function can be forced.")

    def call_parser(self, call_format: CallFormat) -> CallParser:
        return ResponsesCallParser(call_format)

    def answers(self, response: Json) -> list[Answer]:
        return [_answer(response)]

    def replace_texts(self, response: Json, texts: Sequence[str]) -> None:
        [text] = texts
        replace_parts(_text_parts(response), text)

    def replace_streamed_texts(self, events: list[Json], texts: Sequence[str]) -> list[Json]:
        text = texts[0]
        deltas = [event for event in events if event["type"] == "response.output_text.delta"]
        for number, event in enumerate(deltas):
            event["delta"] = "" if number else text
        kept = [event for event in events if event.get("delta") != ""]
        for number, event in enumerate(kept):
            event["sequence_number"] = number
            match event:
                case {"type": "response.output_text.done"}:
                    event["text"] = text
                case {"type": "response.content_part.done", "part": {"type": "output_text"} as part}:
                    part["text"] = text
                case {"type": "response.output_item.done", "item": item}:
                    self.replace_texts({"output": [item]}, [text])
                case {"response": response}:
                    self.replace_texts(response, [text])
        return kept

    def present(self, answer: bytes) -> bytes:
        return restate_answer(answer, self._text_format)

    def transcript(self) -> Transcript:
        return _ResponsesTranscript(self._text_format)

    def error_event(self, error: ApiError) -> bytes:
        # The API defines a flat event, while the official client raises only on a nested `error`.
        flat = {"code": error.code, "message": error.message, "param": error.param}
        return sse_event(error.envelope() | flat)


class _ResponsesTranscript(Transcript):
    def __init__(self, text_format: bytes) -> None:
        self._text_format = text_format
        self._partial = PartialAnswer()
        self._final = Answer("", Finish.EARLY)
        self._ending = False

    def read(self, event: Json) -> EventRole:
        self.pieces += "delta" in event
        match event["type"]:
            case "response.output_text.delta":
                self.characters += self._partial.text.write(event["delta"])
            case "response.output_item.added" if event["item"]["type"] == "function_call":
                self._partial.tool_calls[event["output_index"]].name = _called(event["item"])
            case "response.function_call_arguments.delta":
                call = self._partial.tool_calls[event["output_index"]]
                self.characters += call.arguments.write(event["delta"])
            case "response.created" | "response.in_progress":
                return EventRole.PREAMBLE
            case "response.output_text.done" | "response.function_call_arguments.done":
                self._ending = True
            case "response.output_item.done" if event["item"]["type"] == "function_call":
                self._ending = True
            case "response.completed" | "response.incomplete" | "response.failed":
                self._ending = self.closed = True
                self._final = _answer(event["response"])
                self.usage = event["response"].get("usage")
        return EventRole.ENDING if self._ending else EventRole.OUTPUT

    def answers(self) -> list[Answer]:
        # vLLM parses the output afresh for the last event, and a client may believe either text.
        streamed = replace(self._partial.answer(), finish=self._final.finish, reasoned=self._final.reasoned)
        return [streamed] if streamed == self._final else [streamed, self._final]

    def present(self, events: list[bytes]) -> bytes:
        return super().present([restate_event(event, self._text_format) for event in events])


def _function_name(tool: Any) -> str | None:
    match tool:
        case {"type": "function", "name": str(name)}:
            return name
    return None


def _answer(response: Json) -> Answer:
    items = response["output"]
    return Answer(
        text="".join(part["text"] for part in _text_parts(response)),
        finish=_FINISHES.get(response["status"], Finish.EARLY),
        reasoned=any(item["type"] == "reasoning" for item in items),
        tool_calls=[
            ToolCall(_called(item), item["arguments"]) for item in items if item["type"] == "function_call"
        ],
    )


def _text_parts(response: Json) -> list[Json]:
    parts = (part for item in response["output"] if item["type"] == "message" for part in item["content"])
    return [part for part in parts if part["type"] == "output_text"]


def _called(item: Json) -> str:
    return _full_name(item.get("namespace"), item["name"])


def _full_name(namespace: object, name: object) -> str:
    return f"{namespace}__{name}" if namespace else str(name)
