"""Chooses the checks for a constraint, runs them on every answer, and says what to change if one fails."""

from collections.abc import Sequence
from dataclasses import dataclass

from spyreform.api.schema import RuleAction
from spyreform.constraint import Constraint, Kind
from spyreform.definition import Definition
from spyreform.validation import Violation
from spyreform_runtime.fair_queue import FairSemaphore
from spyreform_sidecar.gateway.bodies import Json
from spyreform_sidecar.gateway.check.grammar import GrammarCheck, GrammarMatcher
from spyreform_sidecar.gateway.check.rules import RuleCache, RuleCheck
from spyreform_sidecar.gateway.check.stop_strings import StopStringCheck
from spyreform_sidecar.gateway.check.validation import ValidationCheck, ValidationWorkers, ValidatorCache
from spyreform_sidecar.gateway.context import Outcome, Plan, RequestContext
from spyreform_sidecar.gateway.dialects.base import Answer, Finish, ToolCall
from spyreform_sidecar.gateway.errors import ApiError
from spyreform_sidecar.gateway.output import BrokenRules, Cause, Check, ModelOutput
from spyreform_sidecar.gateway.present import name_warnings
from spyreform_sidecar.services import Services

WHITESPACE_LOOP_LENGTH = 16

_NO_CALL = Violation("tool_choice", "it calls no tool")
_OTHER_TOOL = Violation("tool_choice", "it calls a tool that the request does not allow")

_EXPLANATIONS = {
    Cause.TOKEN_LIMIT: (
        "The answer was cut off at the token limit. Raise the request's limit, or leave it out and raise the "
        "schema's generation.maxTokens or retryMaxTokens; or bound the schema's strings and arrays."
    ),
    Cause.WHITESPACE_LOOP: (
        "The model wrote whitespace until it ran out of tokens, and a higher limit will not help. Set the "
        "schema's generation.describeInPrompt, and for a JSON Schema the deployment's "
        "structuredOutputs.whitespace to Compact."
    ),
    Cause.EMPTY_AFTER_REASONING: (
        "The model reasoned but never began its answer. Raise the token limit or turn thinking off, and "
        "check that the deployment's structuredOutputs.reasoningParser fits the model."
    ),
    Cause.STOP_STRING: "One of the request's stop strings cut the answer off. Leave them out.",
    Cause.ENDED_EARLY: "The engine ended the answer before the model did. Send the request again.",
    Cause.VIOLATION: "The answer breaks the schema: {detail}.",
    Cause.RULE: "The answer breaks the schema's rules. {detail}",
    Cause.UNRENDERABLE: "The answer is valid, but cannot be rendered: {detail}.",
    Cause.UNCHECKABLE: (
        "The answer is withheld because {detail}. Simplify the schema's patterns and recursion, or bound the "
        "length of its strings."
    ),
}


class Guard:
    def __init__(self, services: Services, compiler_slot: FairSemaphore) -> None:
        self.grammars = GrammarMatcher(services, compiler_slot)
        self._validators = ValidatorCache(services.limits)
        self._workers = ValidationWorkers()
        self._rules = RuleCache()

    async def close(self) -> None:
        await self._workers.pool.close()

    def checks_for(self, constraint: Constraint) -> Sequence[Check]:
        """In the order that they run. The first fault ends the list."""
        return (
            GrammarCheck(constraint, self.grammars)
            if constraint.kind is Kind.GRAMMAR
            else ValidationCheck(constraint, self._validators, self._workers),
            StopStringCheck(constraint.kind),
        )

    def checks_by_name(self, definition: Definition) -> Sequence[Check]:
        rules = [self.rule_check(definition)] if definition.validations else []
        return (*self.checks_for(definition.constraint), *rules)

    def rule_check(self, definition: Definition) -> Check:
        return RuleCheck(definition, self._rules, self._workers)


@dataclass(frozen=True)
class Failure:
    cause: Cause
    choice: int
    answer: Answer
    detail: Violation | BrokenRules | str | None = None
    tool_call: ToolCall | None = None

    @property
    def outcome(self) -> Outcome:
        if self.cause is Cause.UNCHECKABLE:
            return Outcome.INVALID
        cut = self.cause is Cause.STOP_STRING or self.answer.finish in (Finish.TOKEN_LIMIT, Finish.EARLY)
        return Outcome.TRUNCATED if cut else Outcome.INVALID

    @property
    def output(self) -> str:
        return self.tool_call.arguments if self.tool_call else self.answer.text

    def error(self, usage: Json | None) -> ApiError:
        details: Json = {
            "cause": self.cause,
            "choice": self.choice,
            "output": self.output,
            "usage": usage,
        }
        if self.tool_call:
            details["tool"] = self.tool_call.name
        if isinstance(self.detail, Violation):
            details["violation"] = {
                "keyword": self.detail.keyword,
                "instance_pointer": self.detail.instance_pointer,
                "schema_pointer": self.detail.schema_pointer,
            }
        detail = self.detail
        if isinstance(detail, BrokenRules):
            details |= {"rules": detail.listed(RuleAction.DENY), "warnings": detail.listed(RuleAction.WARN)}
            detail = detail.sentences(named=True)
        message = _EXPLANATIONS[self.cause].format(detail=detail)
        return ApiError(422, f"output_{self.outcome}", message, **details)


async def check_answers(context: RequestContext, plan: Plan, answers: list[Answer]) -> Failure | None:
    """Sets the request's outcome. One bad choice fails them all."""
    at_limit, earlier_results = None, len(context.rule_results)
    for choice, answer in enumerate(answers if plan.guarded else ()):
        # An inline answer that says it reached its limit is delivered: OpenAI's clients raise on that.
        if answer.finish is Finish.TOKEN_LIMIT and not (plan.schema or plan.renders):
            at_limit = _unfinished(plan, answer)
        elif failure := await _check_answer(context, plan, choice, answer):
            context.causes.append(failure.cause)
            context.outcome = failure.outcome
            return failure
    if context.rule_results:
        name_warnings(context.exchange, context.rule_results[earlier_results:])
    if at_limit:
        context.causes.append(at_limit)
        context.outcome = Outcome.TRUNCATED
    elif context.causes:
        context.outcome = Outcome.RETRIED
    elif answers and answers[0].tool_calls and not plan.must_call:
        context.outcome = Outcome.TOOL_CALL
    else:
        context.outcome = Outcome.VALID if _needs_an_answer(plan) else Outcome.UNCHECKED
    return None


async def _check_answer(context: RequestContext, plan: Plan, choice: int, answer: Answer) -> Failure | None:
    if cause := _unfinished(plan, answer):
        return Failure(cause, choice, answer)
    stopped = answer.finish is Finish.STOP_STRING
    broken = Cause.STOP_STRING if stopped else Cause.VIOLATION
    if plan.must_call and not answer.tool_calls:
        return Failure(broken, choice, answer, _NO_CALL)
    outputs: list[tuple[Sequence[Check], str, ToolCall | None]] = []
    # A turn that calls a tool is not yet the answer, so it may have no text.
    if answer.text.strip() or not (answer.tool_calls and plan.tool_checks):
        outputs.append((plan.checks, answer.text, None))
    for call in answer.tool_calls if any(plan.tool_checks.values()) else ():
        if call.name not in plan.tool_checks:
            return Failure(Cause.VIOLATION, choice, answer, _OTHER_TOOL, call)
        outputs.append((plan.tool_checks[call.name], call.arguments, call))
    for checks, text, source in outputs:
        output = ModelOutput(
            text,
            context.tenant,
            stopped or plan.hides_stop_strings,
            not plan.dialect.reports_aborts,
            context.rule_results,
        )
        for check in checks:
            if fault := await check.run(output):
                cause = broken if fault.cause is Cause.VIOLATION else fault.cause
                return Failure(cause, choice, answer, fault.detail, source)
        if source is None:
            answer.rendering = output.rendering
    return None


def _needs_an_answer(plan: Plan) -> bool:
    """With strict tools alone, the model may write any text, or none."""
    return bool(plan.checks) or plan.must_call


def _unfinished(plan: Plan, answer: Answer) -> Cause | None:
    """Cut-off text fails even if it happens to validate: `12` may have been on its way to `125`."""
    if answer.finish is Finish.EARLY:
        return Cause.ENDED_EARLY
    if answer.reasoned and _needs_an_answer(plan) and not (answer.tool_calls or answer.text.strip()):
        return Cause.EMPTY_AFTER_REASONING
    if answer.finish is Finish.TOKEN_LIMIT:
        looping = len(answer.text) - len(answer.text.rstrip()) >= WHITESPACE_LOOP_LENGTH
        return Cause.WHITESPACE_LOOP if looping else Cause.TOKEN_LIMIT
    return None
