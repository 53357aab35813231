"""The gateway on real sockets, over a schema table that the test fills."""

import asyncio
import contextlib
import functools
import json
import re
import socket
import ssl
from dataclasses import dataclass, replace

import aiohttp
import anthropic
import openai
import uvicorn
from fastapi import FastAPI
from openai.resources import AsyncCompletions
from prometheus_client.parser import text_string_to_metric_families

from spyreform.api.schema import Enforcement, Generation, SchemaState
from spyreform.constraint import Constraint, Kind
from spyreform.definition import Definition
from spyreform.documents import compact_json
from spyreform.report import Phase
from spyreform.verdict import EngineConstraint
from spyreform_sidecar.admin import metrics_routes
from spyreform_sidecar.engine.client import EngineClient
from spyreform_sidecar.gateway.app import Gateway
from spyreform_sidecar.gateway.connection import ApiServer
from spyreform_sidecar.gateway.identify import Identities
from spyreform_sidecar.schema_table import ServedSchema, TableEntry
from spyreform_sidecar.services import Services
from spyreform_sidecar.settings import DEFAULT_LIMITS
from tests.scripted_engine import Reply, ScriptedEngine

CHAT, COMPLETIONS = "/v1/chat/completions", "/v1/completions"
RESPONSES, MESSAGES = "/v1/responses", "/v1/messages"
ROUTES = [CHAT, COMPLETIONS, RESPONSES, MESSAGES]
HELLO = [{"role": "user", "content": "Checkout is down."}]

TRIAGE = {
    "type": "object",
    "properties": {"severity": {"enum": ["sev1", "sev2", "sev3"]}, "urgent": {"type": "boolean"}},
    "required": ["severity", "urgent"],
    "additionalProperties": False,
}
GOOD = '{"severity": "sev1", "urgent": true}'
BAD = '{"severity": "high", "urgent": true}'

_TLS = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)


def table_entry(
    name,
    source,
    kind=Kind.JSON,
    *,
    namespace="support",
    engine_text=None,
    description="",
    deprecated="",
    validations=(),
    **generation,
):
    text = source if isinstance(source, str) else compact_json(source)
    definition = Definition(
        constraint=Constraint(kind=kind, text=text),
        description=description,
        deprecated=deprecated,
        validations=validations,
        generation=Generation(**generation),
    )
    engine = EngineConstraint(kind=kind, text=engine_text or text)
    served = ServedSchema(definition, engine, Enforcement.FULL, [], compile_seconds=0.25, warm_seconds=0.5)
    return TableEntry(namespace, name, SchemaState.SERVING, [], served)


def request_for(route, model):
    prompt = {
        CHAT: {"messages": HELLO},
        COMPLETIONS: {"prompt": "Checkout is down."},
        RESPONSES: {"input": "Checkout is down."},
        MESSAGES: {"messages": HELLO, "max_tokens": 200},
    }
    return {"model": model, **prompt[route]}


def offering(route, choice, strict=None, **schemas):
    """Tools in a route's own spelling. The choice is "auto", "required" or a tool's name."""
    key = "input_schema" if route == MESSAGES else "parameters"
    tools = [{"name": name, key: schema, "strict": name == strict} for name, schema in schemas.items()]
    if route == MESSAGES:
        kinds = {"auto": {"type": "auto"}, "required": {"type": "any"}}
        return {"tools": tools, "tool_choice": kinds.get(choice, {"type": "tool", "name": choice})}

    def function(members):
        return {"type": "function", **({"function": members} if route == CHAT else members)}

    forced = function({"name": choice}) if choice in schemas else choice
    return {"tools": list(map(function, tools)), "tool_choice": forced}


def token_limit(route, tokens):
    return {"max_output_tokens" if route == RESPONSES else "max_tokens": tokens}


@dataclass
class Received:
    status: int
    headers: dict
    text: str

    @property
    def json(self):
        return json.loads(self.text)

    @property
    def events(self):
        lines = [line.removeprefix("data: ") for line in self.text.split("\n") if line.startswith("data: ")]
        return [json.loads(line) for line in lines if line != "[DONE]"]

    @property
    def error(self):
        """Of the answer, or of the event that ended the stream."""
        streamed = self.headers["content-type"].startswith("text/event-stream")
        return (self.events[-1] if streamed else self.json).get("error")

    @property
    def says_token_limit(self):
        reasons = r'"finish_reason": ?"length"|"status": ?"incomplete"|"stop_reason": ?"max_tokens"'
        return re.search(reasons, self.text) is not None

    @property
    def refusal(self):
        return self.status, (self.error or {}).get("code")


@dataclass
class Rig:
    services: Services
    gateway: Gateway
    model: str
    url: str
    admin_url: str
    api: ApiServer
    http: aiohttp.ClientSession
    openai: openai.AsyncOpenAI
    anthropic: anthropic.AsyncAnthropic

    key: str | None = None

    @property
    def table(self):
        return self.services.table

    def holding(self, key):
        """The same rig, with clients that send this key."""
        clients = {name: getattr(self, name).with_options(api_key=key) for name in ("openai", "anthropic")}
        return replace(self, key=key, **clients)

    def serve(self, *args, **options):
        self.table.put(entry := table_entry(*args, **options))
        return entry.served

    async def send(self, method, url, *, headers=None, **options):
        headers = ({"Authorization": f"Bearer {self.key}"} if self.key else {}) | (headers or {})
        async with self.http.request(
            method, self.url + url if url.startswith("/") else url, headers=headers, **options
        ) as reply:
            return Received(reply.status, reply.headers, await reply.text())

    async def post(self, route=CHAT, name=None, *, headers=None, **fields):
        body = request_for(route, f"{self.model}:{name}" if name else self.model) | fields
        return await self.send("POST", route, json=body, headers=headers)

    async def ask(self, route, name, *, stream=False, **fields):
        """The text that the route's official client makes of the answer."""
        request = request_for(route, f"{self.model}:{name}" if name else self.model) | {"extra_body": fields}
        create, whole, piece = {
            CHAT: (
                self.openai.chat.completions.create,
                lambda answer: answer.choices[0].message.content,
                lambda chunk: chunk.choices[0].delta.content,
            ),
            COMPLETIONS: (
                # The client marks this one as deprecated, and would warn at every call.
                functools.partial(AsyncCompletions.create.__wrapped__, self.openai.completions),
                lambda answer: answer.choices[0].text,
                lambda chunk: chunk.choices[0].text,
            ),
            RESPONSES: (
                self.openai.responses.create,
                lambda answer: answer.output_text,
                lambda event: event.type == "response.output_text.delta" and event.delta,
            ),
            MESSAGES: (
                self.anthropic.messages.create,
                lambda answer: "".join(block.text for block in answer.content if block.type == "text"),
                lambda event: event.type == "content_block_delta" and getattr(event.delta, "text", ""),
            ),
        }[route]
        if not stream:
            return whole(await create(**request))
        return "".join([piece(event) or "" async for event in await create(**request, stream=True)])

    async def samples(self):
        await until(lambda: self.gateway.in_flight == 0)
        scrape = await self.send("GET", f"{self.admin_url}/metrics")
        return [sample for family in text_string_to_metric_families(scrape.text) for sample in family.samples]

    async def metric(self, name, **labels):
        samples = await self.samples()
        return sum(
            each.value for each in samples if each.name == name and labels.items() <= each.labels.items()
        )


async def access_log(capsys, count):
    """Waits for that many lines."""
    lines = []
    await until(lambda: lines.extend(capsys.readouterr().err.splitlines()) or len(lines) >= count)
    return list(map(json.loads, lines))


def hold_answers(engine):
    """Until the event that it returns is set."""
    release = asyncio.Event()

    async def responder(path, body):
        await release.wait()
        return Reply(GOOD)

    engine.responder = responder
    return release


async def until(condition, timeout=30):
    async with asyncio.timeout(timeout):
        while not condition():
            await asyncio.sleep(0.005)


@contextlib.asynccontextmanager
async def serving(app):
    """Yields an app's URL. `Server.serve` would poll, and take over signals."""
    config = uvicorn.Config(app, lifespan="off", log_config=None, access_log=False)
    config.load()
    state = uvicorn.server.ServerState()
    listener = socket.create_server(("127.0.0.1", 0))
    server = await asyncio.get_running_loop().create_server(
        lambda: config.http_protocol_class(config=config, server_state=state, app_state={}), sock=listener
    )
    try:
        yield _url_of(listener)
    finally:
        server.close()
        for connection in list(state.connections):
            connection.transport.abort()
        await asyncio.gather(*state.tasks)


@contextlib.asynccontextmanager
async def running_gateway(engine, analyzer, keys=None, limits=DEFAULT_LIMITS, slots=32, tokens=None):
    identities = Identities(keys, tokens) if keys or tokens else None
    services = Services(EngineClient(engine.url), analyzer, limits, slots=slots)
    services.state.phase = Phase.READY
    async with services.engine, Gateway(services, identities) as gateway:
        if isinstance(engine, ScriptedEngine):
            gateway.guard.grammars.engine_constrains_at_once = (
                True  # Asking would use up a reply of the script.
            )
        admin = FastAPI()
        admin.include_router(metrics_routes(services, gateway))
        api, listener = (
            ApiServer(gateway.handle, limits.stall_seconds),
            socket.create_server(("127.0.0.1", 0)),
        )
        url = _url_of(listener)
        async with (
            api.serving(listener),
            _aborting_connections(api),
            serving(admin) as admin_url,
            aiohttp.ClientSession() as http,
            _client(openai.AsyncOpenAI, openai.DefaultAsyncHttpxClient, f"{url}/v1") as openai_client,
            _client(anthropic.AsyncAnthropic, anthropic.DefaultAsyncHttpxClient, url) as anthropic_client,
        ):
            yield Rig(
                services,
                gateway,
                engine.model,
                url,
                admin_url,
                api,
                http,
                openai_client,
                anthropic_client,
            )


@contextlib.asynccontextmanager
async def _aborting_connections(api):
    """At the end, so that no test waits for a request that it has left open."""
    try:
        yield
    finally:
        for connection in api.connections:
            if connection.transport:
                connection.transport.abort()


def _url_of(listener):
    return f"http://127.0.0.1:{listener.getsockname()[1]}"


def _client(client_class, http_class, url):
    # There is no TLS here, and loading the certificate store would take longer than most tests.
    return client_class(base_url=url, api_key="sk-secret", max_retries=0, http_client=http_class(verify=_TLS))
