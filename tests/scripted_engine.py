"""A stand-in for vLLM that says what it is told to, for the faults and loads that the real one cannot give.

tests/engine/test_gateway.py runs the same cases on it and on the real engine.

    async with ScriptedEngine() as engine:
        engine.play(Reply('{"a": 1}'), Reply('{"a"', finish="length"))    # in turn; the last one repeats
        engine.responder = my_async_function                              # or (path, body) -> a script
"""

import asyncio
import json
import time
from collections.abc import Awaitable, Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

from aiohttp import web

Json = dict[str, Any]
PROMPT_TOKENS = 7


@dataclass(frozen=True)
class Reply:
    """One choice. A list of them is an answer with several."""

    text: str = "ok"
    finish: str = "stop"
    stop_reason: str | None = None
    reasoning: str = ""
    tool_calls: Sequence[tuple[str, str]] = ()
    """Each tool's name and arguments."""
    token_length: int = 4

    def tokens(self, text: str) -> list[str]:
        return [text[at : at + self.token_length] for at in range(0, len(text), self.token_length)]

    @property
    def token_count(self) -> int:
        texts = (self.reasoning, self.text, *(arguments for _, arguments in self.tool_calls))
        return sum(len(self.tokens(text)) for text in texts)


@dataclass(frozen=True)
class Refusal:
    """An error as vLLM gives it: to a streamed request, as an event under status 200."""

    status: int = 400
    message: str = "refused"

    def body(self) -> Json:
        return {
            "error": {"message": self.message, "type": "BadRequestError", "param": None, "code": self.status}
        }


Script = Reply | list[Reply] | Refusal | web.StreamResponse
Responder = Callable[[str, Json], Awaitable[Script]]


class ScriptedEngine:
    def __init__(
        self,
        responder: Responder | None = None,
        *,
        model: str = "scripted",
        port: int = 0,
        record: bool = True,
    ) -> None:
        self.model = model
        self.weights = "/models/scripted"
        self.port = port
        self.healthy = True
        self.start_time = time.time()
        """Change it to play a restart."""
        self.requests: list[Json] = []
        """The bodies of all POSTs."""
        self.received: list[tuple[web.Request, bytes]] = []
        """Every request to any path, with its bytes."""
        self.active = 0
        """Generations under way. A hang-up ends one."""
        self.before_event: Callable[[web.Request, int], Awaitable[None]] | None = None
        """Awaited with the number of each event of a stream: a place to pause it or to cut it."""
        self._record = record
        self.responder: Responder
        self.play(Reply())
        if responder:
            self.responder = responder

    @property
    def url(self) -> str:
        return f"http://127.0.0.1:{self.port}"

    def play(self, *scripts: Script) -> None:
        remaining = list(scripts)

        async def responder(path: str, body: Json) -> Script:
            return remaining.pop(0) if len(remaining) > 1 else remaining[0]

        self.responder = responder

    async def __aenter__(self) -> Self:
        app = web.Application(client_max_size=64 * 1024 * 1024)
        app.router.add_route("*", "/{path:.*}", self._handle)
        self._runner = web.AppRunner(app, handler_cancellation=True, access_log=None, shutdown_timeout=0.1)
        await self._runner.setup()
        await web.TCPSite(self._runner, "127.0.0.1", self.port).start()
        self.port = self._runner.addresses[0][1]
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._runner.cleanup()

    async def _handle(self, request: web.Request) -> web.StreamResponse:
        raw = await request.read()
        if self._record:
            self.received.append((request, raw))
        match request.method, request.path:
            case "GET", "/health":
                return web.Response(status=200 if self.healthy else 503)
            case "GET", "/v1/models":
                card = {
                    "id": self.model,
                    "object": "model",
                    "created": 0,
                    "owned_by": "vllm",
                    "root": self.weights,
                    "max_model_len": 1024,
                }
                return web.json_response({"object": "list", "data": [card]})
            case "GET", "/metrics":
                lines = (
                    f"process_start_time_seconds {self.start_time}\nvllm:num_requests_running {self.active}\n"
                    "vllm:num_requests_waiting 0\n"
                )
                return web.Response(text=lines)
            case "POST", "/tokenize" | "/detokenize":
                return web.json_response({"count": PROMPT_TOKENS})
            case "POST", "/v1/messages/count_tokens":
                return web.json_response({"input_tokens": PROMPT_TOKENS})
            case "POST", path if path in _APIS:
                self.active += 1
                try:
                    return await self._generate(request, json.loads(raw))
                finally:
                    self.active -= 1
        return web.json_response({"detail": "Not Found"}, status=404)

    async def _generate(self, request: web.Request, body: Json) -> web.StreamResponse:
        if self._record:
            self.requests.append(body)
        script = await self.responder(request.path, body)
        if isinstance(script, web.StreamResponse):
            return script
        if isinstance(script, Refusal):
            if not body.get("stream"):
                return web.json_response(script.body(), status=script.status)
            return await self._stream(request, iter([script.body(), "[DONE]"]))
        whole, events = _APIS[request.path]
        replies = script if isinstance(script, list) else [script]
        if body.get("tool_choice") == "none" and "structured_outputs" in body:
            replies = [
                _with_calls_as_text(reply, json.dumps(body["structured_outputs"])) for reply in replies
            ]
        if body.get("stream"):
            return await self._stream(request, events(body, replies))
        return web.json_response(whole(body, replies))

    async def _stream(self, request: web.Request, events: Iterator[Json | str]) -> web.StreamResponse:
        response = web.StreamResponse(headers={"Content-Type": "text/event-stream; charset=utf-8"})
        await response.prepare(request)
        for number, event in enumerate(events):
            await (self.before_event(request, number) if self.before_event else asyncio.sleep(0))
            name = f"event: {event['type']}\n" if isinstance(event, dict) and "type" in event else ""
            data = (
                event
                if isinstance(event, str)
                else json.dumps(event, ensure_ascii=False, separators=(",", ":"))
            )
            await response.write(f"{name}data: {data}\n\n".encode())
        await response.write_eof()
        return response


def _with_calls_as_text(reply: Reply, grammar: str) -> Reply:
    """Without a tool choice, vLLM parses no call. The model writes what the sidecar's grammar allows."""
    if not reply.tool_calls:
        return reply
    if "tool_call>" not in grammar:
        return replace(reply, text=reply.tool_calls[0][1], tool_calls=())
    calls = (
        f'{{"name": {json.dumps(name)}, "arguments": {arguments}}}' for name, arguments in reply.tool_calls
    )
    return replace(reply, text=f"{reply.text}[{', '.join(calls)}]", tool_calls=())


def _head(body: Json, kind: str) -> Json:
    return {"id": "cmpl-0123456789abcdef", "object": kind, "created": 1700000000, "model": body.get("model")}


def _usage(replies: list[Reply]) -> Json:
    tokens = sum(reply.token_count for reply in replies)
    return {
        "prompt_tokens": PROMPT_TOKENS,
        "total_tokens": PROMPT_TOKENS + tokens,
        "completion_tokens": tokens,
    }


def _ending(body: Json, reply: Reply) -> Json:
    choice = body.get("tool_choice")
    forced_by_name = isinstance(choice, dict) and choice.get("type") != "any"
    # In a stream, a call hides even the token limit.
    calls = reply.tool_calls and not forced_by_name and (reply.finish == "stop" or body.get("stream"))
    return {"finish_reason": "tool_calls" if calls else reply.finish, "stop_reason": reply.stop_reason}


def _tool_call(name: str, arguments: str) -> Json:
    return {"id": "call-1", "type": "function", "function": {"name": name, "arguments": arguments}}


def _chat(body: Json, replies: list[Reply]) -> Json:
    choices = []
    for index, reply in enumerate(replies):
        message: Json = {
            "role": "assistant",
            "content": reply.text or None,
            "reasoning": reply.reasoning or None,
        }
        if reply.tool_calls:
            message["tool_calls"] = [_tool_call(*call) for call in reply.tool_calls]
        choices.append({"index": index, "message": message, "logprobs": None, **_ending(body, reply)})
    return {**_head(body, "chat.completion"), "choices": choices, "usage": _usage(replies)}


def _completion(body: Json, replies: list[Reply]) -> Json:
    choices = [
        {"index": index, "text": reply.text, "logprobs": None, **_ending(body, reply)}
        for index, reply in enumerate(replies)
    ]
    return {**_head(body, "text_completion"), "choices": choices, "usage": _usage(replies)}


def _choice_events(
    body: Json, replies: list[Reply], kind: str, pieces: Callable[[Reply], list[Json]]
) -> Iterator[Json | str]:
    for index, reply in enumerate(replies):
        *running, last = pieces(reply)
        for piece in running:
            choice = {"index": index, **piece, "logprobs": None, "finish_reason": None}
            yield {**_head(body, kind), "choices": [choice]}
        choice = {"index": index, **last, "logprobs": None, **_ending(body, reply)}
        yield {**_head(body, kind), "choices": [choice]}
    if (body.get("stream_options") or {}).get("include_usage"):
        yield {**_head(body, kind), "choices": [], "usage": _usage(replies)}
    yield "[DONE]"


def _chat_events(body: Json, replies: list[Reply]) -> Iterator[Json | str]:
    def pieces(reply: Reply) -> list[Json]:
        deltas: list[Json] = [
            {"role": "assistant", "content": ""},
            *({"reasoning": token} for token in reply.tokens(reply.reasoning)),
            *({"content": token} for token in reply.tokens(reply.text)),
        ]
        for index, (name, arguments) in enumerate(reply.tool_calls):
            parts = [_tool_call(name, ""), *({"function": {"arguments": t}} for t in reply.tokens(arguments))]
            deltas += [{"tool_calls": [{"index": index, **part}]} for part in parts]
        deltas.append({} if reply.tool_calls else {"content": ""})
        return [{"delta": delta} for delta in deltas]

    return _choice_events(body, replies, "chat.completion.chunk", pieces)


def _completion_events(body: Json, replies: list[Reply]) -> Iterator[Json | str]:
    return _choice_events(
        body, replies, "text_completion", lambda reply: [{"text": t} for t in [*reply.tokens(reply.text), ""]]
    )


def _response(body: Json, replies: list[Reply]) -> Json:
    [reply] = replies
    output: list[Json] = []
    if reply.reasoning:
        content: list[Json] = [{"type": "reasoning_text", "text": reply.reasoning}]
        output.append({"id": "rs_1", "type": "reasoning", "summary": [], "content": content})
    if reply.text:
        content = [{"type": "output_text", "text": reply.text, "annotations": []}]
        output.append(
            {"id": "msg_1", "type": "message", "role": "assistant", "status": "completed", "content": content}
        )
    for name, arguments in reply.tool_calls:
        output.append({"type": "function_call", "call_id": "call-1", "name": name, "arguments": arguments})
    tokens = reply.token_count
    return {
        "id": body.get("request_id", "resp_1"),
        "object": "response",
        "model": body.get("model"),
        "status": "incomplete" if reply.finish == "length" else "completed",  # Even if it was aborted.
        "output": output,
        "usage": {
            "input_tokens": PROMPT_TOKENS,
            "input_tokens_details": {"cached_tokens": 0, "cached_tokens_per_turn": []},
            "output_tokens": tokens,
            "total_tokens": PROMPT_TOKENS + tokens,
        },
    }


def _response_events(body: Json, replies: list[Reply]) -> Iterator[Json]:
    [reply], final = replies, _response(body, replies)
    begun: Json = final | {"status": "in_progress", "output": [], "usage": None}
    yield {"type": "response.created", "response": begun}
    yield {"type": "response.in_progress", "response": begun}
    for index, item in enumerate(final["output"]):
        empty: Json = {"arguments": ""} if item["type"] == "function_call" else {"content": []}
        yield {"type": "response.output_item.added", "output_index": index, "item": item | empty}
        if item["type"] == "function_call":
            about: Json = {"item_id": "fc_1", "output_index": index}
            for token in reply.tokens(item["arguments"]):
                yield {"type": "response.function_call_arguments.delta", **about, "delta": token}
            yield {"type": "response.function_call_arguments.done", **about, "arguments": item["arguments"]}
        if item["type"] == "message":
            place, [part] = {"item_id": "msg_1", "output_index": index, "content_index": 0}, item["content"]
            yield {"type": "response.content_part.added", **place, "part": part | {"text": ""}}
            for token in reply.tokens(reply.text):
                yield {"type": "response.output_text.delta", **place, "delta": token}
            yield {"type": "response.output_text.done", **place, "text": reply.text}
            yield {"type": "response.content_part.done", **place, "part": part}
        yield {"type": "response.output_item.done", "output_index": index, "item": item}
    yield {"type": "response.completed", "response": final}


def _message(body: Json, replies: list[Reply]) -> Json:
    [reply] = replies
    content: list[Json] = []
    if reply.reasoning:
        content.append({"type": "thinking", "thinking": reply.reasoning, "signature": "0"})
    if reply.text:
        content.append({"type": "text", "text": reply.text})
    for name, arguments in reply.tool_calls:
        given = arguments if body.get("stream") else json.loads(arguments)
        content.append({"type": "tool_use", "id": "call-1", "name": name, "input": given})
    stop_reasons = {"stop": "end_turn", "length": "max_tokens", "tool_calls": "tool_use"}
    return {
        "id": "chatcmpl-1",
        "type": "message",
        "role": "assistant",
        "content": content,
        "model": body.get("model"),
        "stop_reason": stop_reasons.get(_ending(body, reply)["finish_reason"]),
        "usage": {"input_tokens": PROMPT_TOKENS, "output_tokens": reply.token_count},
    }


def _message_events(body: Json, replies: list[Reply]) -> Iterator[Json]:
    [reply], final = replies, _message(body, replies)
    yield {"type": "message_start", "message": final | {"content": [], "stop_reason": None}}
    for index, block in enumerate(final["content"]):
        kind = block["type"]
        empty: Json
        if kind == "tool_use":
            empty, deltas = (
                {"input": {}},
                [{"type": "input_json_delta", "partial_json": t} for t in reply.tokens(block["input"])],
            )
        else:
            empty, deltas = (
                {kind: ""},
                [{"type": f"{kind}_delta", kind: t} for t in reply.tokens(block[kind])],
            )
        yield {"type": "content_block_start", "index": index, "content_block": block | empty}
        for delta in deltas:
            yield {"type": "content_block_delta", "index": index, "delta": delta}
        yield {"type": "content_block_stop", "index": index}
    yield {"type": "message_delta", "delta": {"stop_reason": final["stop_reason"]}, "usage": final["usage"]}
    yield {"type": "message_stop"}


_APIS: dict[str, tuple[Callable[..., Json], Callable[..., Iterator[Json | str]]]] = {
    "/v1/chat/completions": (_chat, _chat_events),
    "/v1/completions": (_completion, _completion_events),
    "/v1/responses": (_response, _response_events),
    "/v1/messages": (_message, _message_events),
}
