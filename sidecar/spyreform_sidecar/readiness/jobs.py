"""Takes the schedule's jobs through the compiler and the engine, and rejects those that fail there."""

import asyncio
import logging
import time
from typing import NoReturn

import aiohttp

from spyreform.api.deployment import Backend
from spyreform.findings import Finding, FindingCode, error
from spyreform_sidecar.analysis.pool import CompilerUnavailable
from spyreform_sidecar.engine.client import EngineError
from spyreform_sidecar.engine.warming import SLOW_SECONDS
from spyreform_sidecar.gateway.app import Gateway
from spyreform_sidecar.readiness.crash_tracker import MAX_CRASHES, CrashTracker
from spyreform_sidecar.readiness.schedule import Job, Schedule
from spyreform_sidecar.services import Services

logger = logging.getLogger(__name__)

# Each works for another tenant, so one tenant's slow compile holds up no other.
ANALYSES_AT_ONCE = 2

_ENGINE_FIX = "The engine container's log has the cause. Edit the schema to try again."
_QUARANTINED = error(
    FindingCode.QUARANTINED,
    f"The engine failed {MAX_CRASHES} times while it worked on this schema.",
    _ENGINE_FIX,
)


class JobRunner:
    def __init__(self, schedule: Schedule, services: Services, gateway: Gateway) -> None:
        self._schedule = schedule
        self._services = services
        self._gateway = gateway
        self._crashes = CrashTracker()
        self._busy_tenants: set[str] = set()

    async def keep_analyzing(self) -> NoReturn:
        while True:
            while not (job := self._schedule.next_to_analyze(self._busy_tenants)):
                await self._schedule.wait_for_change()
            self._busy_tenants.add(job.tenant)
            try:
                await self._analyze(job)
            except CompilerUnavailable as failure:
                logger.warning("The compiler is unavailable", extra={"cause": str(failure)})
                await asyncio.sleep(self._services.timing.retry)
            self._busy_tenants.remove(job.tenant)

    async def warm(self, job: Job, backend: Backend) -> None:
        if backend is Backend.GUIDANCE:
            # It builds its matcher anew for every request, so a warm-up would gain nothing.
            await self._serve(job, 0.0)
            await asyncio.sleep(0)
            return
        assert job.verdict.engine
        began = time.monotonic()
        try:
            await self._services.warmer.warm(job.key, job.verdict.engine, job.verdict.compile_seconds)
        except aiohttp.ClientConnectorError:
            await asyncio.sleep(self._services.timing.retry)
        except EngineError as failure:
            await self._warming_failed(job, failure)
        else:
            await self._serve(job, time.monotonic() - began)
            logger.info("Warmed a schema", extra=_log_fields(job))

    def record_crash(self, since: float) -> None:
        """Counts the crash against each schema in flight, and quarantines the cause once it is clear."""
        traffic = self._services.engine.traffic
        keys = traffic.seen_since(since)
        jobs = [self._schedule.in_use(key) for key in keys if key]
        in_flight = {f"{job.key}@{job.version.id}": job for job in jobs if job}
        answers = {name: traffic.answers[job.key] for name, job in in_flight.items()}
        # Requests that name no schema can be the cause too. Then there is nothing to quarantine.
        unnamed = {"": traffic.answers[None]} if None in keys else {}
        if cause := self._crashes.record_crash(answers | unnamed, time.monotonic()):
            self._reject(in_flight[cause], _QUARANTINED)

    async def _analyze(self, job: Job) -> None:
        if self._schedule.is_within_quota(job):
            began = time.monotonic()
            policy = self._schedule.policy_for(job)
            verdict = await self._services.analyzer.verdict(job.version.definition, policy)
            self._schedule.analyzed(job, verdict, time.monotonic() - began)
        else:
            self._schedule.refuse_over_quota(job)
            # Refusing thousands must not hold the event loop.
            await asyncio.sleep(0)
        _log_if_rejected(job)

    async def _serve(self, job: Job, warm_seconds: float) -> None:
        served = self._schedule.warmed(job, warm_seconds)
        # A quick schema's validator is built in no time, and thousands of idle ones would only take memory.
        if served.compile_seconds > SLOW_SECONDS:
            await self._gateway.prepare(job.key, served)

    async def _warming_failed(self, job: Job, failure: EngineError) -> None:
        job.engine_failures += 1
        if failure.status == 400:
            message = f"The engine refused the warm-up with {failure}"
            self._reject(job, error(FindingCode.ENGINE_REFUSED, message, _ENGINE_FIX))
        elif job.engine_failures >= MAX_CRASHES:
            self._reject(job, _QUARANTINED)
        else:
            logger.warning("A warm-up failed", extra=_log_fields(job) | {"cause": str(failure)})
            await asyncio.sleep(self._services.timing.retry)

    def _reject(self, job: Job, finding: Finding) -> None:
        self._schedule.reject(job, finding)
        _log_if_rejected(job)


def _log_if_rejected(job: Job) -> None:
    if job.errors:
        codes = sorted({finding.code for finding in job.errors})
        logger.warning("Rejected a schema", extra=_log_fields(job) | {"findings": codes})


def _log_fields(job: Job) -> dict[str, object]:
    return {"schema": job.key, "revision": job.version.definition.revision}
