"""The operator's port: probes for the kubelet, and metrics."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from aiohttp import web
from prometheus_client import CONTENT_TYPE_LATEST, REGISTRY, generate_latest

from spyreform_operator.controller import Controller
from spyreform_operator.metrics import StateCollector


@asynccontextmanager
async def serving_probes(
    controller: Controller, host: str, port: int, stuck_seconds: float
) -> AsyncIterator[None]:
    REGISTRY.register(StateCollector(controller.cache, controller.queues, lambda: controller.problem is None))

    def stuck() -> str | None:
        queues = (each for each in controller.queues if each.longest_running_seconds() > stuck_seconds)
        return next((f"The {each.name} queue has stopped moving." for each in queues), None)

    async def livez(_: web.Request) -> web.Response:
        # Not an outage: a restart would not bring an API server back, and would delay catching up.
        return _answer(stuck())

    async def healthz(_: web.Request) -> web.Response:
        return _answer(stuck() or controller.problem)

    async def metrics(_: web.Request) -> web.Response:
        return web.Response(body=generate_latest(), headers={"Content-Type": CONTENT_TYPE_LATEST})

    app = web.Application()
    app.add_routes([web.get("/livez", livez), web.get("/healthz", healthz), web.get("/metrics", metrics)])
    runner = web.AppRunner(app, access_log=None)
    await runner.setup()
    try:
        await web.TCPSite(runner, host or None, port).start()
        yield
    finally:
        await runner.cleanup()


def _answer(problem: str | None) -> web.Response:
    return web.Response(status=503 if problem else 200, text=problem or "ok")
