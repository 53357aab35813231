"""What the gateway needs to know about an API: where a request keeps things, and how to read an answer."""

import json
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto
from io import StringIO
from typing import Any, ClassVar

from spyreform.verdict import EngineConstraint
from spyreform_sidecar.gateway.bodies import Json, dump_body
from spyreform_sidecar.gateway.dialects.calls import CallFormat
from spyreform_sidecar.gateway.errors import ApiError

END_OF_EVENT = b"\n\n"
DONE = b"[DONE]"


class Finish(Enum):
    COMPLETE = auto()
    TOOL_CALLS = auto()
    TOKEN_LIMIT = auto()
    STOP_STRING = auto()
    EARLY = auto()
    """For any other reason, or none."""


@dataclass(slots=True)
class ToolCall:
    name: str
    arguments: str


@dataclass(slots=True)
class Answer:
    """One choice."""

    text: str
    finish: Finish
    reasoned: bool = False
    tool_calls: list[ToolCall] = field(default_factory=list)
    rendering: str | None = None
    """What the client gets in place of the text."""


@dataclass(slots=True)
class PartialCall:
    name: str = ""
    arguments: StringIO = field(default_factory=StringIO)


@dataclass(slots=True)
class PartialAnswer:
    """One choice that is still being streamed."""

    text: StringIO = field(default_factory=StringIO)
    finish: Finish = Finish.EARLY
    reasoned: bool = False
    tool_calls: defaultdict[int, PartialCall] = field(default_factory=lambda: defaultdict(PartialCall))
    """By their index in the stream."""

    def answer(self) -> Answer:
        calls = [ToolCall(call.name, call.arguments.getvalue()) for call in self.tool_calls.values()]
        return Answer(self.text.getvalue(), self.finish, self.reasoned, calls)


class EventRole(Enum):
    """What one event is to its stream."""

    PREAMBLE = auto()
    """Carries no token."""
    OUTPUT = auto()
    ENDING = auto()
    """Tells the client that an answer is whole, or has to come after an event that does."""
    USAGE = auto()
    """An ending that the client gets only if it asked for it."""


class Transcript(ABC):
    """Follows one stream."""

    usage: Json | None = None
    closed: bool = False
    """Whether the API's last event has come. A stream that stops before it was cut off."""
    characters: int = 0
    """Of all the text that it has kept."""
    pieces: int = 0
    """Of text, reasoning and arguments so far. Each has at least one token."""

    @abstractmethod
    def read(self, event: Json) -> EventRole: ...

    @abstractmethod
    def answers(self) -> list[Answer]: ...

    def at_token_limit(self, ending: bytes) -> bytes:
        """An event that ends a tool call, reworded to say that the token limit did."""
        return ending

    def present(self, events: list[bytes]) -> bytes:
        """What the client is sent for some events that have been read."""
        return END_OF_EVENT.join([*events, b""])


class CallParser(ABC):
    """Restates one response, whose text may hold tool calls, as if the engine had parsed them."""

    def __init__(self, call_format: CallFormat) -> None:
        self._format = call_format

    @abstractmethod
    def parse_response(self, response: Json) -> None: ...

    @abstractmethod
    def parse_event(self, event: Json) -> list[Json]:
        """The events that take its place."""


@dataclass(frozen=True)
class Tool:
    """A function on offer. Its schema is `definition[schema_key]`."""

    name: str
    definition: Json
    schema_key: str


@dataclass(frozen=True, slots=True)
class Part:
    """A request for some of another's answers."""

    body: Json
    index: int
    """Of its first answer among all."""
    width: int
    repeats_prompt: bool
    """An earlier part has the same, and the usage counts a prompt once."""


class Dialect(ABC):
    path: ClassVar[str]
    constraint_fields: ClassVar[tuple[str, ...]]
    """Those that the engine enforces on this route. It ignores the others in silence."""
    limit_fields: ClassVar[tuple[str, ...]]
    """Where a client may limit tokens. A limit of ours goes into the first."""
    usage_fields: ClassVar[tuple[str, str]] = ("input_tokens", "output_tokens")
    reports_stop_strings: ClassVar[bool] = False
    """Whether the engine says so when one of the request's stop strings ended an answer."""
    reports_aborts: ClassVar[bool] = True
    stores_responses: ClassVar[bool] = False

    def normalize(self, body: Json) -> bool:
        """Rewrites what the API allows and the engine would refuse or misread.

        Returns whether there was any. Raises ApiError if the engine has no way to say it.
        """
        return False

    def for_request(self, body: Json) -> "Dialect":
        """The dialect for one request, which keeps what the answer must repeat and the engine is not sent."""
        return self

    def constrain(self, body: Json, constraint: EngineConstraint) -> None:
        body["structured_outputs"] = constraint.structured_outputs()

    def answers_wanted(self, body: Json) -> int:
        return 1

    def split(self, body: Json) -> Iterator[Part]:
        """Only for a route on which `answers_wanted` can be more than one."""
        raise NotImplementedError

    @abstractmethod
    def instruct(self, body: Json, instruction: str) -> None:
        """Adds to the prompt. A malformed one is left for the engine to refuse."""

    def add_turn(self, body: Json, choice: int, answer: str, reply: str) -> bool:
        """Continues a request that the engine has taken, with one choice's answer and a user's reply to it.

        Returns whether that was possible.
        """
        body["messages"] = with_turn(body["messages"], answer, reply)
        return True

    def ask_for_stream_usage(self, body: Json) -> bool:
        """Returns whether the stream now has a `EventRole.USAGE` that the client did not ask for."""
        return False

    def tokens(self, usage: Json) -> tuple[int, int]:
        """Of the whole prompt, and of the answer."""
        prompt, completion = self.usage_fields
        return usage.get(prompt) or 0, usage.get(completion) or 0

    def limit_field(self, body: Json) -> str | None:
        """The one in which the request limits tokens. Of several, the engine takes the last."""
        for name in reversed(self.limit_fields):
            if body.get(name) is not None:
                return name
        return None

    def tools(self, body: Json) -> list[Tool]:
        return []

    def forced_tools(self, body: Json) -> list[Tool]:
        """The tools of which the model must call one. Raises ApiError if the engine would not see to it."""
        return []

    def allows_parallel_calls(self, body: Json) -> bool:
        return body.get("parallel_tool_calls") is not False

    def call_parser(self, call_format: CallFormat) -> CallParser:
        """Only for a route that has tools."""
        raise NotImplementedError

    @abstractmethod
    def answers(self, response: Json) -> list[Answer]: ...

    @abstractmethod
    def replace_texts(self, response: Json, texts: Sequence[str]) -> None:
        """Puts a text in the place of that of each of `answers`."""

    @abstractmethod
    def replace_streamed_texts(self, events: list[Json], texts: Sequence[str]) -> list[Json]:
        """The same for a whole stream, in which each text then comes as one piece."""

    def present(self, answer: bytes) -> bytes:
        """What the client is sent for a whole answer that has passed the guard."""
        return answer

    @abstractmethod
    def transcript(self) -> Transcript: ...

    @abstractmethod
    def error_event(self, error: ApiError) -> bytes: ...


def sse_event(event: Json) -> bytes:
    return f"event: {event['type']}\ndata: {json.dumps(event)}\n\n".encode()


def event_data(event: bytes) -> bytes:
    return event.partition(b"data: ")[2]


def dump_event(event: Json) -> bytes:
    """As the engine writes one, without its end."""
    name = f"event: {event['type']}\n".encode() if "type" in event else b""
    return name + b"data: " + dump_body(event)


def with_turn(messages: list[Json], answer: str, reply: str) -> list[Json]:
    turn = [{"role": "assistant", "content": answer}, {"role": "user", "content": reply}]
    match messages:
        case [*earlier, {"role": "assistant"} as prefill]:  # The model is to go on from it again.
            return [*earlier, *turn, prefill]
    return [*messages, *turn]


def replace_parts(parts: list[Json], text: str) -> None:
    """An answer's text may be in several parts. The first gets all of the new one."""
    for number, part in enumerate(parts):
        part["text"] = "" if number else text


def with_instruction(content: Any, instruction: str) -> Any:
    """A system prompt, given as text or as parts, with one more paragraph."""
    if not content:
        return instruction
    if isinstance(content, list):
        return [*content, {"type": "text", "text": instruction}]
    return f"{content}\n\n{instruction}" if isinstance(content, str) else content
