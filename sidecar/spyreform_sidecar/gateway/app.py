"""The handler of the API port: takes a request through the stages, and accounts for it however it ends."""

import asyncio
import time
from typing import Self

import aiohttp
from aiohttp import web

from spyreform_runtime.fair_queue import FairSemaphore
from spyreform_sidecar.gateway.admission import Admission
from spyreform_sidecar.gateway.attempt.loop import AttemptLoop
from spyreform_sidecar.gateway.bodies import Json
from spyreform_sidecar.gateway.check.guard import Guard
from spyreform_sidecar.gateway.context import UNKNOWN, Outcome, Request, RequestContext
from spyreform_sidecar.gateway.dialects import DIALECTS
from spyreform_sidecar.gateway.dialects.base import Dialect
from spyreform_sidecar.gateway.dialects.choices import Chat
from spyreform_sidecar.gateway.errors import ApiError, engine_failed
from spyreform_sidecar.gateway.exchange import HttpExchange
from spyreform_sidecar.gateway.identify import Identities, identify
from spyreform_sidecar.gateway.local_exchange import LocalExchange
from spyreform_sidecar.gateway.memory import MemoryBudget, Reservation
from spyreform_sidecar.gateway.plan.inline import InlineGate
from spyreform_sidecar.gateway.plan.planner import Planner
from spyreform_sidecar.gateway.present import pass_through, present_error
from spyreform_sidecar.gateway.read import read_request
from spyreform_sidecar.gateway.routes.engine_load import LOAD_ROUTE, EngineLoad
from spyreform_sidecar.gateway.routes.schemas import SCHEMAS_ROUTE, serve_schemas
from spyreform_sidecar.gateway.routes.tokens import TOKEN_ROUTES, relay_tokens
from spyreform_sidecar.gateway.telemetry.metrics import Metrics
from spyreform_sidecar.gateway.telemetry.request_log import AccessLog, log_bug
from spyreform_sidecar.pod_state import Drain
from spyreform_sidecar.schema_table import ServedSchema, TableEntry
from spyreform_sidecar.services import Services

NOT_READY_RETRY_SECONDS = 5

MODELS_ROUTE = "/v1/models"
ROUTES = {
    **dict.fromkeys([*DIALECTS, *TOKEN_ROUTES], "POST"),
    **dict.fromkeys([MODELS_ROUTE, SCHEMAS_ROUTE, LOAD_ROUTE], "GET"),
}


class Gateway:
    def __init__(self, services: Services, identities: Identities | None = None) -> None:
        """Without identities, anyone may call any schema."""
        self._services = services
        self._identities = identities
        # Only one, so that requests never crowd registered schemas out of the compiler.
        compiler_slot = FairSemaphore(1)
        self.in_flight = 0
        self.memory = MemoryBudget(services.limits)
        self.guard = Guard(services, compiler_slot)
        self._inline = InlineGate(services, self.guard, compiler_slot)
        self._admission = Admission(services)
        self._planner = Planner(services, self.guard, self._inline, self._admission)
        self._attempts = AttemptLoop(services.engine, self._admission)
        self._load = EngineLoad(services.engine, services.queue)
        self._log = AccessLog()
        self.metrics = Metrics(services, identities, self._admission, self.memory)

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        self._log.flush()
        await self._inline.close()
        await self.guard.close()

    async def prepare(self, key: str, served: ServedSchema) -> None:
        """Does now what the first request for the schema would have to do."""
        for check in self._planner.named(key, served).format.checks:
            await check.prepare()

    async def answer_case(self, candidate: TableEntry, messages: list[Json]) -> str:
        """Takes a case the way of its tenant's requests, also before the pod is ready.

        Raises ApiError, or aiohttp.ClientError if the engine is gone.
        """
        exchange, dialect = LocalExchange(), DIALECTS[Chat.path]
        context = RequestContext(exchange, Reservation(self.memory), Reservation(self.memory))
        context.candidate, context.authenticated = candidate, self._identities is not None
        context.belongs_to(candidate.namespace)
        body = {
            "model": (await self._services.engine.models())[0]["id"],
            "messages": messages,
            "temperature": 0,
            "structured_outputs": {"name": candidate.key},
        }
        try:
            plan = await self._planner.plan(context, dialect, Request(body, b"", edited=True))
            await self._attempts.run(context, plan)
        finally:
            self._release(context)
            self.metrics.record_case(context)
        return dialect.answers(exchange.answer())[0].text

    async def handle(self, request: web.BaseRequest) -> web.StreamResponse:
        exchange = HttpExchange(request)
        context = RequestContext(exchange, Reservation(self.memory), Reservation(self.memory))
        path, started = exchange.path, time.monotonic()
        dialect = DIALECTS.get(path)
        self.in_flight += 1
        # A client that keeps its connection would come back to a draining pod, whatever the Service does.
        exchange.keep_alive = self._services.state.drain is Drain.NONE
        try:
            if error := await self._serve(request.method, exchange, context, dialect):
                await present_error(exchange, context, dialect, error)
        except asyncio.CancelledError:
            context.outcome = Outcome.CANCELLED
            raise
        finally:
            self.in_flight -= 1
            self._release(context)
            seconds = time.monotonic() - started
            if dialect:
                self.metrics.record(context, seconds)
            if path != LOAD_ROUTE:  # An endpoint picker asks twenty times a second.
                self._log.add(context, path if dialect else _route_of(path), request.remote, seconds)
        return exchange.response()

    async def _serve(
        self, method: str, exchange: HttpExchange, context: RequestContext, dialect: Dialect | None
    ) -> ApiError | None:
        """Returns what the client is to be told, if it gets no answer or not all of one."""
        try:
            if self._identities and exchange.path != LOAD_ROUTE:
                identify(context, self._identities)
            _require_route(exchange, method)
            self._require_ready()
            if dialect:
                # In one expression, so that the parsed body is freed before the wait for the engine.
                plan = await self._planner.plan(
                    context, dialect, await read_request(exchange, context.request_memory)
                )
                self._require_ready()  # Again: an upload or a compile can outlast the engine.
                await self._attempts.run(context, plan)
            else:
                await self._serve_other(exchange, context)
        except ApiError as error:
            return error
        except (aiohttp.ClientError, TimeoutError):
            return engine_failed("cannot be reached, or closed the connection")
        except Exception as error:
            log_bug(context, error)
            return ApiError(500, "internal_error", "The sidecar's log has the cause.")
        return None

    def _release(self, context: RequestContext) -> None:
        self._admission.release(context)
        context.request_memory.release()
        context.answer_memory.release()

    async def _serve_other(self, exchange: HttpExchange, context: RequestContext) -> None:
        if exchange.path in TOKEN_ROUTES:
            await relay_tokens(exchange, context, self._services, self._admission)
        elif exchange.path == LOAD_ROUTE:
            await self._load.serve(exchange)
        elif exchange.path == MODELS_ROUTE:
            async with self._services.engine.get(MODELS_ROUTE, check=False) as response:
                await pass_through(exchange, response)
        else:
            await serve_schemas(context, exchange.path, self._services.table)
        context.outcome = Outcome.UNCHECKED if exchange.status == 200 else Outcome.REFUSED

    def _require_ready(self) -> None:
        if not self._services.state.ready:
            message = "The engine is starting, or has yet to be proven and warmed."
            raise ApiError(503, "not_ready", message, retry_after=NOT_READY_RETRY_SECONDS)


def _route_of(path: str) -> str:
    """One of our own constants, and never a caller's text."""
    return path if path in ROUTES else SCHEMAS_ROUTE if path.startswith(f"{SCHEMAS_ROUTE}/") else UNKNOWN


def _require_route(exchange: HttpExchange, method: str) -> None:
    allowed = ROUTES.get(_route_of(exchange.path))
    # The load needs no key, so it must stay inside the cluster.
    if allowed is None or (exchange.path == LOAD_ROUTE and exchange.came_through_proxy):
        routes = ", ".join(route for route in ROUTES if route != LOAD_ROUTE)
        raise ApiError(404, "route_not_found", f"This server has only {routes}.")
    if method != allowed:
        exchange.headers["allow"] = allowed
        raise ApiError(405, "method_not_allowed", f"This route takes {allowed} only.")
