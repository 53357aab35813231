"""Takes a pod to Ready: the versions, then for each run of the engine its model, canary and schemas."""

import asyncio
import contextlib
import logging
import time
from enum import Enum, auto
from typing import NoReturn

import aiohttp

from spyreform.api.deployment import Backend, Versions
from spyreform.catalog import Catalog
from spyreform.engine.versions import mismatch
from spyreform.findings import FindingCode
from spyreform.report import Phase, PodIdentity, PodReport
from spyreform_sidecar.analysis.pool import Build, CompilerUnavailable
from spyreform_sidecar.gateway.app import Gateway
from spyreform_sidecar.readiness.canary import enforcement_fault
from spyreform_sidecar.readiness.evaluator import Evaluator
from spyreform_sidecar.readiness.jobs import ANALYSES_AT_ONCE, JobRunner
from spyreform_sidecar.readiness.schedule import Job, Schedule
from spyreform_sidecar.readiness.watchdog import wait_for_hang
from spyreform_sidecar.services import Services

logger = logging.getLogger(__name__)

# A pod that is warming takes in edits only this often, or a tenant who keeps editing would keep it unready.
MAX_CATCH_UPS = 2
# vLLM reads one request while it compiles and runs others.
FIRST_WARM_UPS_AT_ONCE = 4


class Startup(Enum):
    FIRST_TRY = auto()
    AFTER_CRASH = auto()
    """The engine has failed before the pod was ever Ready."""
    COMPLETE = auto()
    """The pod has been Ready, whether or not it is now."""


def next_phase(schedule: Schedule, startup: Startup) -> tuple[Phase, str]:
    """For a pod whose engine has passed the canary: its phase, and why."""
    if damaged := schedule.catalog.damaged:
        return Phase.WAITING_FOR_CATALOG, f"The catalog lacks a readable {', '.join(damaged)}."
    if schedule.pending:
        return Phase.WARMING, "Compiling and warming schemas."
    # Only a new pod: one that has served must not take every tenant down with a quarantined schema.
    if startup is not Startup.COMPLETE:
        if lost := schedule.lost():
            return Phase.SCHEMA_LOST, (
                f"This pod rejects {len(lost)} of the schemas that the deployment serves. Edit them, or name"
                f" them in rollout.allowBroken. The first is {lost[0].key}: {lost[0].errors[0]}"
            )
        if awaited := schedule.awaited():
            message = f"Waiting for the cases of {len(awaited)} schemas to be run, such as {awaited[0]}."
            return Phase.EVALUATING, message
    return Phase.READY, "The engine enforces constraints, and every schema is warm or rejected."


class Lifecycle:
    def __init__(
        self,
        services: Services,
        gateway: Gateway,
        pins: Versions | None,
        weights: str | None,
        identity: PodIdentity | None,
    ) -> None:
        self._services = services
        self._state, self._engine, self._timing = services.state, services.engine, services.timing
        self._pins = pins
        self._weights = weights
        self._schedule = Schedule(services.table, identity)
        self._jobs = JobRunner(self._schedule, services, gateway)
        self._evaluator = Evaluator(self._schedule, services, gateway)
        self._newest_catalog = self._schedule.catalog
        self._build: Build | None = None
        self._catch_ups = 0
        self._startup = Startup.FIRST_TRY
        self._hung_since: float | None = None

    def report(self) -> PodReport:
        return PodReport(
            phase=self._state.phase,
            message=self._state.message,
            identity=self._schedule.identity,
            versions=self._build.versions if self._build else None,
            catalog=self._schedule.catalog.digest,
            policy_id=self._schedule.catalog.policy_id,
            grammar_bytes=self._services.table.grammar_bytes,
            schemas=self._schedule.reports(),
        )

    def load(self, catalog: Catalog) -> None:
        self._newest_catalog = catalog
        if self._state.phase is not Phase.WARMING:
            self._catch_up()

    async def run(self) -> None:
        async with asyncio.TaskGroup() as tasks:
            backend = await self._verify_build()
            # Compiling does not need the engine, which may take 20 minutes to start.
            for _ in range(ANALYSES_AT_ONCE):
                tasks.create_task(self._jobs.keep_analyzing())
            while True:
                self._enter(Phase.STARTING_ENGINE, "Waiting for the engine to load the model.")
                run = await self._engine.wait_until_started()
                serving = tasks.create_task(self._serve(backend))
                await self._engine.wait_until_stopped(run)
                if self._startup is Startup.FIRST_TRY:
                    self._startup = Startup.AFTER_CRASH
                since = self._hung_since or time.monotonic() - self._timing.crash_notice
                self._jobs.record_crash(since)
                serving.cancel()
                self._schedule.engine_stopped()

    async def _verify_build(self) -> Backend:
        while True:
            with contextlib.suppress(CompilerUnavailable):
                self._build = build = await self._services.analyzer.build()
                # Wrong versions come first: they are the likely cause of any other problem.
                if self._pins and (difference := mismatch(self._pins, build.versions)):
                    self._enter(Phase.VERSION_MISMATCH, difference)
                elif build.problem:
                    self._enter(Phase.COMPILER_FAILED, f"The compiler cannot work: {build.problem}")
                elif build.shape_problem:
                    self._enter(Phase.UNSUPPORTED_SHAPE, build.shape_problem)
                else:
                    return build.backend
            await asyncio.sleep(self._timing.retry)

    async def _serve(self, backend: Backend) -> None:
        """Runs until it is cancelled, which happens when the engine stops."""
        # The served name is a separate argument, so it does not show which weights were loaded.
        if self._weights and (loaded := (await self._engine.models())[0].get("root")) != self._weights:
            self._enter(
                Phase.WRONG_MODEL,
                f"The engine has loaded {loaded or 'a model that it does not name'}, and not"
                f" {self._weights}. Make sure that engine.command, or the image's entrypoint, passes the"
                " container's arguments on to vLLM and names no model of its own.",
            )
            return
        self._enter(
            Phase.STARTING_ENGINE, "The model is loaded. Checking that the engine enforces constraints."
        )
        while True:
            self._hung_since = None
            async with asyncio.TaskGroup() as tasks:
                workers = [
                    tasks.create_task(self._prove_and_warm(backend)),
                    tasks.create_task(self._evaluator.run()),
                ]
                if backend is Backend.XGRAMMAR:
                    workers.append(tasks.create_task(self._services.warmer.keep_warm()))
                self._hung_since = await wait_for_hang(self._engine, self._services.table, self._timing)
                for worker in workers:
                    worker.cancel()
            self._enter(Phase.ENGINE_HUNG, "The engine has stopped generating, and is about to be restarted.")
            await self._engine.wait_for_token()
            self._enter(Phase.WARMING, "The engine answers again.")

    async def _prove_and_warm(self, backend: Backend) -> NoReturn:
        await self._pass_canary(backend)
        self._catch_ups = 0
        while True:
            self._review_readiness()
            if jobs := self._next_to_warm():
                async with asyncio.TaskGroup() as tasks:
                    for job in jobs:
                        tasks.create_task(self._jobs.warm(job, backend))
            else:
                await self._wait_for_work()

    def _next_to_warm(self) -> list[Job]:
        """Later they go one at a time, so that callers wait little and a crash can be traced to one."""
        if self._startup is Startup.FIRST_TRY:
            return self._schedule.several_to_warm(FIRST_WARM_UPS_AT_ONCE)
        return [job] if (job := self._schedule.next_to_warm()) else []

    async def _wait_for_work(self) -> None:
        has_lost = self._state.phase is Phase.SCHEMA_LOST
        try:
            async with asyncio.timeout(self._timing.lost_schema_retry if has_lost else None):
                await self._schedule.wait_for_change()
        except TimeoutError:
            # The node may have been busy.
            for job in self._schedule.lost():
                if any(each.code == FindingCode.COMPILE_TIMEOUT for each in job.errors):
                    self._schedule.try_again(job)

    async def _pass_canary(self, backend: Backend) -> None:
        while True:
            with contextlib.suppress(aiohttp.ClientConnectorError), self._engine.traffic.track(None):
                if (fault := await enforcement_fault(self._engine)) is None:
                    return
                self._enter(
                    Phase.BACKEND_BROKEN,
                    f"The {backend} backend is broken on this engine: {fault}."
                    " Choose another backend or image.",
                )
            await asyncio.sleep(self._timing.canary_retry)

    def _review_readiness(self) -> None:
        phase = self._state.phase
        if phase is Phase.READY:
            return
        if phase is Phase.WARMING and not self._schedule.pending and self._catch_ups < MAX_CATCH_UPS:
            self._catch_ups += 1
            self._catch_up()
        is_behind = self._newest_catalog is not self._schedule.catalog
        phase, message = next_phase(self._schedule, self._startup)
        self._enter(phase, message)
        if phase is Phase.READY:
            self._startup = Startup.COMPLETE
        elif is_behind and phase is not Phase.WARMING:
            # Entering the phase has loaded the newest catalog, which may have what the pod waits for.
            self._review_readiness()

    def _catch_up(self) -> None:
        if self._newest_catalog is not self._schedule.catalog:
            self._schedule.load(self._newest_catalog)
            self._engine.traffic.keep_only(self._newest_catalog.entries)

    def _enter(self, phase: Phase, message: str) -> None:
        if (phase, message) != (self._state.phase, self._state.message):
            logger.info(message, extra={"phase": phase.value})
        self._state.phase, self._state.message = phase, message
        if phase is not Phase.WARMING:
            self._catch_up()
