"""Sends a schema's cases, and tells a case that fails from a server that does."""

import asyncio
import time
from collections.abc import Callable

from spyreform.documents import compact_json
from spyreform.evaluation import Grader, messages_of
from spyreform.model import digest
from spyreform_cli.api_client import CHAT_ROUTE, ApiClient, ApiReply, NoReplyError, ServerError
from spyreform_cli.errors import CliError
from spyreform_cli.eval.grading import grade
from spyreform_cli.eval.requests import RequestTemplate
from spyreform_cli.eval.runs import NOT_REACHED, CaseResult, Score
from spyreform_cli.eval.suites import Suite

MAX_UNANSWERED_IN_A_ROW = 3

_ABOUT_THE_PROMPT = (400, 413, 422)
_ABOUT_THE_SCHEMA = ("schema_rejected", "schema_ambiguous", "invalid_reference")


class InlineDeniedError(CliError):
    """It ends one pass over the cases, where a ServerError ends the run."""


class Scorer:
    """Sends the cases of one run, and stops sending once the server has failed."""

    def __init__(self, client: ApiClient, concurrency: int, advance: Callable[[], None]) -> None:
        self.ended_by: ServerError | None = None
        """Once it is set, no more is sent, and the cases that are left count as unanswered."""
        self._client = client
        self._concurrency = concurrency
        self._advance = advance
        self._unanswered_in_a_row = 0

    async def score(self, suite: Suite, template: RequestTemplate) -> Score:
        """Raises InlineDeniedError."""
        cases = [
            CaseResult(name=grader.case.name, passed=False, reason=NOT_REACHED, unanswered=True)
            for grader in suite.graders
        ]
        waiting = iter(enumerate([] if self.ended_by else suite.graders))

        async def work() -> None:
            for index, grader in waiting:
                began = time.perf_counter()
                result = await self._ask(grader, suite, template)
                seconds = round(time.perf_counter() - began, 3)
                cases[index] = result.model_copy(update={"seconds": seconds, "digest": _digest(grader)})
                self._advance()

        workers = [asyncio.create_task(work()) for _ in range(min(self._concurrency, len(cases)))]
        try:
            await asyncio.gather(*workers)
        except ServerError as error:
            self.ended_by = error
        finally:
            for worker in workers:
                worker.cancel()
        if not self.ended_by and all(case.output is None for case in cases):
            key = suite.manifest.metadata.key
            self.ended_by = ServerError(f"The model answered no case of {key}: {cases[0].reason}")
        sent, described = template.variant
        return Score(sent=sent, described=described, cases=cases)

    async def _ask(self, grader: Grader, suite: Suite, template: RequestTemplate) -> CaseResult:
        try:
            reply = await self._client.send("POST", CHAT_ROUTE, template.body(grader.case))
        except NoReplyError as error:
            return self._unanswered(grader, error)
        if not (result := grade(reply, grader, suite.check, template.sending)):
            if reply.status >= 500 and reply.status != 503:
                return self._unanswered(grader, self._client.failure(CHAT_ROUTE, reply))
            result = self._refused(grader, reply)
        self._unanswered_in_a_row = 0
        return result

    def _refused(self, grader: Grader, reply: ApiReply) -> CaseResult:
        """A prompt that is too long fails its case, as it would fail a caller."""
        code = reply.error.get("code")
        if code == "inline_schema_denied":
            raise InlineDeniedError(
                f"{self._client.url} takes no inline schemas. Apply the edit under another name,"
                " and evaluate that."
            )
        if code == "revision_mismatch":
            raise ServerError(f"The schema changed during the run: {reply.refusal} Run it again.")
        if reply.status not in _ABOUT_THE_PROMPT or code in _ABOUT_THE_SCHEMA:
            raise self._client.failure(CHAT_ROUTE, reply)
        return CaseResult(
            name=grader.case.name, passed=False, reason=f"the request is refused with {reply.refusal}"
        )

    def _unanswered(self, grader: Grader, error: ServerError) -> CaseResult:
        """One prompt that trips the server should not cost a long run its other results."""
        self._unanswered_in_a_row += 1
        if self._unanswered_in_a_row >= MAX_UNANSWERED_IN_A_ROW:
            raise error
        return CaseResult(name=grader.case.name, passed=False, reason=str(error), unanswered=True)


def _digest(grader: Grader) -> str:
    expected = None if grader.case.expect is None else [grader.expected]
    return digest(compact_json([messages_of(grader.case), expected, grader.case.assertions]).encode())
