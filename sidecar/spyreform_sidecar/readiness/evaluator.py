"""Runs the cases that the catalog has chosen this pod for. They queue behind callers."""

import asyncio
import logging

import aiohttp

from spyreform.api.schema import Case, EvaluationResult, FailedCase, SchemaState, Validation
from spyreform.definition import Definition
from spyreform.evaluation import Grader, messages_of
from spyreform.evaluation.grader import ASSERT_FAILS
from spyreform.report import MAX_FAILED_CASES
from spyreform_runtime.fair_queue import FairSemaphore
from spyreform_sidecar.gateway.app import Gateway
from spyreform_sidecar.gateway.errors import ApiError
from spyreform_sidecar.gateway.output import ModelOutput
from spyreform_sidecar.readiness.schedule import Job, Schedule
from spyreform_sidecar.schema_table import TableEntry
from spyreform_sidecar.services import Services

logger = logging.getLogger(__name__)

# The fewest slots that a Spyre engine has. A pod that has callers runs one case at a time.
CASES_AT_ONCE_BEFORE_READY = 4
ENGINE_FAILURES = 3
MAX_REASON_LENGTH = 200


class Evaluator:
    def __init__(self, schedule: Schedule, services: Services, gateway: Gateway) -> None:
        self._schedule = schedule
        self._services = services
        self._gateway = gateway
        self._beside_callers = FairSemaphore(1)
        self._before_ready = FairSemaphore(CASES_AT_ONCE_BEFORE_READY)

    async def run(self) -> None:
        """Until it is cancelled. A run that is cut short begins again."""
        running: dict[Job, asyncio.Task[None]] = {}
        async with asyncio.TaskGroup() as tasks:
            while True:
                wanted = self._schedule.to_evaluate()
                for job in running.keys() - wanted:
                    running.pop(job).cancel()
                for job in wanted - running.keys():
                    running[job] = tasks.create_task(self._evaluate(job))
                await self._schedule.wait_for_change()

    async def _evaluate(self, job: Job) -> None:
        cases, failed = job.version.definition.evaluation.cases, []
        for number, case in enumerate(cases, start=1):
            if reason := await self._failure(job, case):
                failed.append(FailedCase(number=number, reason=reason[:MAX_REASON_LENGTH]))
        assert self._schedule.identity
        result = EvaluationResult(
            version=job.version.id,
            engine=self._schedule.identity.engine,
            cases=len(cases),
            passed=len(cases) - len(failed),
            failed=failed[:MAX_FAILED_CASES],
        )
        logger.info(
            "Ran a schema's cases", extra={"schema": job.key, "cases": len(cases), "failed": len(failed)}
        )
        self._schedule.evaluated(job, result)

    async def _failure(self, job: Job, case: Case) -> str | None:
        """Why the case has not passed, in words that quote neither it nor the answer."""
        failures = 0
        while failures < ENGINE_FAILURES:
            try:
                text = await self._answer(job, case)
                unexpected = await asyncio.to_thread(_unexpected, job, case, text)
                return unexpected or await self._failed_assert(job, case, text)
            except ApiError as error:
                if error.status in (400, 422):
                    return f"the request got {error.status} {error.code}"
                failures += error.retry_after is None  # Its tenant's limits only put it off.
            except (aiohttp.ClientError, TimeoutError) as error:
                failures += not isinstance(error, aiohttp.ClientConnectorError)
            except Exception as error:  # One tenant's case must not end the sidecar.
                fields = {"schema": job.key, "error_type": type(error).__name__}
                logger.error("A case could not be run", extra=fields)
                return f"the sidecar could not run it: {type(error).__name__}"
            await asyncio.sleep(self._services.timing.retry)
        return f"the engine failed {ENGINE_FAILURES} times"

    async def _answer(self, job: Job, case: Case) -> str:
        candidate = TableEntry(job.tenant, job.key.partition("/")[2], SchemaState.WARMING, [], job.served)
        slots = self._beside_callers if self._services.state.ready else self._before_ready
        async with slots.slot(job.tenant):
            return await self._gateway.answer_case(candidate, messages_of(case))

    async def _failed_assert(self, job: Job, case: Case, text: str) -> str | None:
        """Asserts run as the tenant's rules do. In a thread, costly ones would slow every request."""
        if not case.assertions:
            return None
        rules = [Validation(name="assert", rule=each) for each in case.assertions]
        definition = Definition(constraint=job.version.definition.constraint, validations=rules)
        output = ModelOutput(text, job.tenant, may_be_stopped=False, may_be_aborted=False)
        await self._gateway.guard.rule_check(definition).run(output)
        failed = (number for number, each in enumerate(output.rule_results, start=1) if each.reason)
        return next((ASSERT_FAILS.format(number=number) for number in failed), None)


def _unexpected(job: Job, case: Case, text: str) -> str | None:
    if case.expect is None:
        return None
    grader = Grader(case.model_copy(update={"assertions": []}), job.version.definition.constraint)
    return mismatch.summary if (mismatch := grader.mismatch(text)) else None
