"""Chat and text completions, whose answers are lists of choices."""

import json
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

from spyreform_sidecar.gateway.bodies import MAX_BODY_BYTES, Json, is_true, objects, whole_number
from spyreform_sidecar.gateway.dialects.allowed_tools import keep_allowed_tools
from spyreform_sidecar.gateway.dialects.base import (
    Answer,
    CallParser,
    Dialect,
    EventRole,
    Finish,
    Part,
    PartialAnswer,
    Tool,
    ToolCall,
    Transcript,
    with_instruction,
)
from spyreform_sidecar.gateway.dialects.calls import CallFormat
from spyreform_sidecar.gateway.dialects.chat_calls import ChatCallParser
from spyreform_sidecar.gateway.errors import ApiError, body_too_large

MAX_CHOICES = 128
"""OpenAI's limit."""

_NO_SEED = -1
_FINISHES = {"stop": Finish.COMPLETE, "tool_calls": Finish.TOOL_CALLS, "length": Finish.TOKEN_LIMIT}


class _Choices(Dialect):
    constraint_fields = ("structured_outputs", "response_format")
    usage_fields = ("prompt_tokens", "completion_tokens")
    reports_stop_strings = True

    def answers_wanted(self, body: Json) -> int:
        return _choices_wanted(body)

    def split(self, body: Json) -> Iterator[Part]:
        choices = _choices_wanted(body)
        width = choices if is_true(body.get("use_beam_search")) else 1  # Beams depend on each other.
        seed = whole_number(body, "seed") if body.get("seed") is not None else _NO_SEED
        for number, prompt in enumerate(self._prompts(body)):
            for choice in range(0, choices, width):
                part = body | prompt | {"n": width}
                if seed != _NO_SEED:  # As vLLM does for the choices of one request.
                    part["seed"] = seed + choice
                yield Part(part, number * choices + choice, width, repeats_prompt=choice > 0)

    def _prompts(self, body: Json) -> list[Json]:
        """For each prompt, the fields that make the body ask for that one alone."""
        return [{}]

    def ask_for_stream_usage(self, body: Json) -> bool:
        if not is_true(body.get("stream")):
            return False
        options = body.get("stream_options") or {}
        if not isinstance(options, dict) or is_true(options.get("include_usage")):
            return False
        body["stream_options"] = {"include_usage": True}
        return True

    def replace_streamed_texts(self, events: list[Json], texts: Sequence[str]) -> list[Json]:
        unsent = dict(enumerate(texts))

        def says_something(choice: Json) -> bool:
            holder, key = (choice["delta"], "content") if "delta" in choice else (choice, "text")
            if not holder.get(key):
                return True
            holder[key] = unsent.pop(choice["index"], "")
            return bool(holder[key] or choice.get("finish_reason") or holder.get("tool_calls"))

        return [each for each in events if [*filter(says_something, each["choices"])] or not each["choices"]]

    def transcript(self) -> Transcript:
        return ChoicesTranscript()

    def error_event(self, error: ApiError) -> bytes:
        return f"data: {json.dumps(error.envelope())}\n\ndata: [DONE]\n\n".encode()


class Chat(_Choices):
    path = "/v1/chat/completions"
    limit_fields = ("max_tokens", "max_completion_tokens")

    def normalize(self, body: Json) -> bool:
        match body.get("tool_choice"):
            case {"type": "allowed_tools", **choice}:
                keep_allowed_tools(body, choice.get("allowed_tools"), _function_name)
                return True
        return False

    def instruct(self, body: Json, instruction: str) -> None:
        match body.get("messages"):
            # Many chat templates allow one system message only, and only in the first place.
            case [{"role": "system" | "developer"} as first, *_]:
                first["content"] = with_instruction(first.get("content"), instruction)
            case list(messages):
                messages.insert(0, {"role": "system", "content": instruction})

    def tools(self, body: Json) -> list[Tool]:
        functions = objects([tool.get("function") for tool in objects(body.get("tools"))])
        return [Tool(str(function.get("name")), function, "parameters") for function in functions]

    def forced_tools(self, body: Json) -> list[Tool]:
        match body.get("tool_choice"):
            case None | "none" | "auto":
                return []
            case {"function": {"name": name}}:
                return [tool for tool in self.tools(body) if tool.name == name]
            case _:
                return self.tools(body)

    def call_parser(self, call_format: CallFormat) -> CallParser:
        return ChatCallParser(call_format)

    def answers(self, response: Json) -> list[Answer]:
        answers = []
        for choice in response["choices"]:
            message = choice["message"]
            calls = [
                ToolCall(call["function"]["name"], call["function"]["arguments"])
                for call in message.get("tool_calls") or ()
            ]
            reasoned = bool(message.get("reasoning"))
            answers.append(Answer(message.get("content") or "", _finish(choice), reasoned, calls))
        return answers

    def replace_texts(self, response: Json, texts: Sequence[str]) -> None:
        for choice, text in zip(response["choices"], texts, strict=True):
            choice["message"]["content"] = text or choice["message"].get("content")


class Completions(_Choices):
    path = "/v1/completions"
    limit_fields = ("max_tokens",)

    def answers_wanted(self, body: Json) -> int:
        return max(1, sum(map(len, prompt_batches(body).values()))) * _choices_wanted(body)

    def _prompts(self, body: Json) -> list[Json]:
        batches = prompt_batches(body)
        return [dict.fromkeys(batches) | {name: each} for name in batches for each in batches[name]] or [{}]

    def instruct(self, body: Json, instruction: str) -> None:
        def prefixed(prompt: Any) -> Any:
            return f"{instruction}\n\n{prompt}" if isinstance(prompt, str) else prompt

        prompt = body.get("prompt")
        texts = sum(isinstance(each, str) for each in prompt) if isinstance(prompt, list) else 1
        if texts * len(instruction) > MAX_BODY_BYTES:
            raise body_too_large(f"{MAX_BODY_BYTES} bytes once the schema is described in every prompt")
        body["prompt"] = list(map(prefixed, prompt)) if isinstance(prompt, list) else prefixed(prompt)

    def add_turn(self, body: Json, choice: int, answer: str, reply: str) -> bool:
        turn = f"{answer}\n\n{reply}\n"
        match body.get("prompt"):
            case _ if body.get("prompt_embeds"):
                return False
            case str():
                body["prompt"] += turn
            case [str(), *_] as prompts:
                prompts[choice // _choices_wanted(body)] += turn
            case _:  # Token ids.
                return False
        return True

    def answers(self, response: Json) -> list[Answer]:
        return [Answer(choice["text"], _finish(choice)) for choice in response["choices"]]

    def replace_texts(self, response: Json, texts: Sequence[str]) -> None:
        for choice, text in zip(response["choices"], texts, strict=True):
            choice["text"] = text


class ChoicesTranscript(Transcript):
    def __init__(self) -> None:
        self._partials: defaultdict[int, PartialAnswer] = defaultdict(PartialAnswer)

    def read(self, event: Json) -> EventRole:
        if not (choices := event["choices"]):
            self.usage = event.get("usage")
            return EventRole.USAGE
        carries_output = ends = False
        for choice in choices:
            partial = self._partials[choice["index"]]
            delta = choice.get("delta") or {"content": choice.get("text")}
            if text := delta.get("content"):
                self.characters += partial.text.write(text)
            if reasoning := delta.get("reasoning"):
                partial.reasoned = True
            for call in (calls := delta.get("tool_calls") or ()):
                function, so_far = call.get("function") or {}, partial.tool_calls[call["index"]]
                so_far.name = function.get("name") or so_far.name
                self.characters += so_far.arguments.write(function.get("arguments") or "")
            if choice.get("finish_reason"):
                partial.finish = _finish(choice)
                ends = True
            if text or reasoning or calls:
                carries_output = True
                self.pieces += 1
        return EventRole.ENDING if ends else EventRole.OUTPUT if carries_output else EventRole.PREAMBLE

    def answers(self) -> list[Answer]:
        return [self._partials[index].answer() for index in sorted(self._partials)]

    def at_token_limit(self, ending: bytes) -> bytes:
        return ending.replace(b'"finish_reason":"tool_calls"', b'"finish_reason":"length"')


def _function_name(tool: Any) -> str | None:
    match tool:
        case {"function": {"name": str(name)}}:
            return name
    return None


def _choices_wanted(body: Json) -> int:
    if body.get("n") is None:
        return 1
    if (choices := whole_number(body, "n")) > MAX_CHOICES:
        raise ApiError(400, "too_many_choices", f"`n` may be {MAX_CHOICES} at most.", param="n")
    return max(1, choices)


def prompt_batches(body: Json) -> dict[str, list[Any]]:
    """A text completion's prompts by field, in the order of their answers."""
    batches = {}
    for name in ("prompt_embeds", "prompt"):
        if prompt := body.get(name):
            # A list of numbers is one prompt's tokens.
            is_batch = isinstance(prompt, list) and not all(isinstance(item, int) for item in prompt)
            batches[name] = prompt if is_batch else [prompt]
    return batches


def _finish(choice: Json) -> Finish:
    finish = _FINISHES.get(choice["finish_reason"], Finish.EARLY)
    # A number there is a stop token, which may be one of the model's own.
    by_string = finish in (Finish.COMPLETE, Finish.TOOL_CALLS) and isinstance(choice.get("stop_reason"), str)
    return Finish.STOP_STRING if by_string else finish
