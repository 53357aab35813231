"""Runs the sidecar: its two ports, its lifecycle, and a source of catalogs."""

import asyncio
import contextlib
import secrets
import signal
import socket
from collections.abc import AsyncIterator, Iterator
from dataclasses import dataclass
from pathlib import Path

import uvicorn
from fastapi import FastAPI

from spyreform.api.deployment import Versions
from spyreform.catalog import Catalog
from spyreform.engine.shapes import LARGEST_BATCH
from spyreform.report import PodIdentity
from spyreform_sidecar.admin import admin_app
from spyreform_sidecar.analysis.pool import AnalyzerPool
from spyreform_sidecar.engine.client import EngineClient
from spyreform_sidecar.gateway.app import Gateway
from spyreform_sidecar.gateway.connection import SHUTDOWN_SECONDS, ApiServer
from spyreform_sidecar.gateway.identify import Identities
from spyreform_sidecar.readiness.draining import Drainer
from spyreform_sidecar.readiness.lifecycle import Lifecycle
from spyreform_sidecar.services import Services
from spyreform_sidecar.settings import DEFAULT_TIMING, Timing


@dataclass(frozen=True)
class Listeners:
    api: socket.socket
    admin: socket.socket


def listen(host: str, port: int) -> socket.socket:
    """An empty host means every address, of both families if the pod has both."""
    if not host and socket.has_dualstack_ipv6():
        return socket.create_server(("", port), family=socket.AF_INET6, dualstack_ipv6=True)
    return socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)


def stop_signal() -> asyncio.Event:
    stop = asyncio.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        asyncio.get_running_loop().add_signal_handler(number, stop.set)
    return stop


@contextlib.asynccontextmanager
async def running_sidecar(
    listeners: Listeners,
    catalogs: AsyncIterator[Catalog],
    analyzer: AnalyzerPool,
    engine_url: str,
    pins: Versions | None = None,
    *,
    weights: str | None = None,
    keys: Path | None = None,
    service_accounts: bool = False,
    engine_id: str | None = None,
    slots: int = LARGEST_BATCH,
    timing: Timing = DEFAULT_TIMING,
) -> AsyncIterator[Lifecycle]:
    """Serves for as long as the block runs. If a part fails, the block is cancelled and the error raised.

    `weights` is the folder or repository that the engine must have loaded.
    `keys` is a folder with a file of API keys for each tenant.
    `service_accounts` takes the tokens that the catalog trusts. With neither, anyone may call.
    `engine_id` is the operator's name for the model and engine. Without it, no schema waits for its cases.
    """
    identities = await Identities.load(keys, service_accounts=service_accounts)
    api_keys = identities.keys if identities else None
    identity = PodIdentity(engine=engine_id, instance=secrets.token_hex(6)) if engine_id else None
    services = Services(EngineClient(engine_url, timing), analyzer, timing=timing, slots=slots)
    async with services.engine, Gateway(services, identities) as gateway, asyncio.TaskGroup() as tasks:
        lifecycle = Lifecycle(services, gateway, pins, weights, identity)
        api = ApiServer(gateway.handle, services.limits.stall_seconds)
        drainer = Drainer(services.state, timing, lambda: gateway.in_flight, api.close_connections)
        admin = _AdminServer(admin_app(services, lifecycle, drainer, gateway, api_keys))
        tasks.create_task(admin.serve([listeners.admin]))
        workers = [
            tasks.create_task(lifecycle.run()),
            tasks.create_task(_feed(catalogs, lifecycle, identities)),
        ]
        if api_keys:
            workers.append(tasks.create_task(api_keys.follow(timing.keys_poll)))
        async with api.serving(listeners.api):
            yield lifecycle
            for worker in workers:
                worker.cancel()
            admin.should_exit = True


async def _feed(
    catalogs: AsyncIterator[Catalog], lifecycle: Lifecycle, identities: Identities | None
) -> None:
    async for catalog in catalogs:
        if identities:
            identities.admit(catalog.access)
        lifecycle.load(catalog)


class _AdminServer(uvicorn.Server):
    def __init__(self, app: FastAPI) -> None:
        config = uvicorn.Config(
            app,
            lifespan="off",
            log_config=None,
            log_level="warning",
            access_log=False,
            proxy_headers=False,
            timeout_graceful_shutdown=SHUTDOWN_SECONDS,
        )
        super().__init__(config)

    @contextlib.contextmanager
    def capture_signals(self) -> Iterator[None]:
        # It shares the process, so it may not own the signals.
        yield
