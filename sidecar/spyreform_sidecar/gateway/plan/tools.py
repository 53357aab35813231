"""Plans a request's tools. The engine compiles their schemas too, so they are admitted like inline ones.

A tool parser enforces either a call or an answer, and only from a JSON Schema. So if a call is forced, or
may take the place of an answer, the engine gets a grammar of ours and no tool choice, and we read the calls.
"""

import asyncio
import json
from collections.abc import Sequence
from contextlib import suppress

from spyreform.constraint import Constraint, Kind
from spyreform.verdict import EngineConstraint
from spyreform_sidecar.analysis.pool import AnalyzerPool
from spyreform_sidecar.gateway.bodies import Json
from spyreform_sidecar.gateway.context import INLINE, Plan, Request, RequestContext
from spyreform_sidecar.gateway.dialects.base import Tool
from spyreform_sidecar.gateway.dialects.calls import CallFormat, Calling
from spyreform_sidecar.gateway.errors import ApiError
from spyreform_sidecar.gateway.output import Check
from spyreform_sidecar.gateway.plan.answer_format import AnswerFormat
from spyreform_sidecar.gateway.plan.call_grammars import can_join, turn_grammar
from spyreform_sidecar.gateway.plan.constraints import ANY_OBJECT, InlineConstraint
from spyreform_sidecar.gateway.plan.inline import InlineGate
from spyreform_sidecar.gateway.plan.options import may_call
from spyreform_sidecar.gateway.plan.tool_schemas import tool_schema

MAX_COMPILED_TOOLS = 128
MAX_JOINED_CHARACTERS = 256 * 1024
"""vLLM parses a grammar for every request, so tools past this go as schemas, which are far shorter."""

_NO_PARAMETERS = {"type": "object", "properties": {}, "additionalProperties": False}
_NO_ARGUMENTS = EngineConstraint(kind=Kind.CHOICE, text='["{}"]')
_ANY_ARGUMENTS = EngineConstraint(kind=Kind.JSON, text=ANY_OBJECT.text)
_PYDANTIC_AI_ANSWER = "final_result"


class ToolPlanner:
    """For one request."""

    def __init__(self, gate: InlineGate, analyzer: AnalyzerPool, context: RequestContext, plan: Plan) -> None:
        self._gate = gate
        self._analyzer = analyzer
        self._context = context
        self._plan = plan

    async def plan(
        self, request: Request, forced: list[Tool], answer: AnswerFormat | None
    ) -> EngineConstraint | None:
        """Returns the grammar of the turn if `plan.calls` is set. Raises ApiError."""
        plan = self._plan
        tools = forced or plan.dialect.tools(request.body)
        plan.tool_checks = {tool.name: () for tool in tools}
        if not (tools and may_call(request.body)):
            return None
        binding = forced or [tool for tool in tools if tool.definition.get("strict")]
        if binding and len(tools) > MAX_COMPILED_TOOLS:
            message = f"At most {MAX_COMPILED_TOOLS} tools may be forced or strict."
            raise ApiError(400, "invalid_request", message, param="tools")
        if binding and not plan.schema:
            self._context.schema = INLINE
        if len(forced) == 1:
            calling, grammar = Calling.ARGUMENTS, await self._one_call(forced[0], answer)
        elif forced or (answer and can_join(answer.engine, await self._analyzer.backend())):
            calling = Calling.REQUIRED if forced else Calling.OPTIONAL
            grammar = await self._turn(request.body, tools, answer)
        else:
            if binding:
                await self._leave_to_parser(request, tools)
            return None
        names = {tool.name: str(tool.definition.get("name")) for tool in tools}
        plan.calls = CallFormat(calling, names, request.body.get("tool_choice") or "auto")
        return grammar

    async def _one_call(self, tool: Tool, answer: AnswerFormat | None) -> EngineConstraint:
        if answer and answer.name:
            if not answer.may_be_object:
                message = f"A tool's arguments are an object, and an answer to `{answer.name}` is not."
                raise ApiError(400, "conflicting_constraints", message, param="tool_choice")
            self._plan.tool_checks[tool.name] = answer.checks
            return answer.engine
        constraint = _constraint_of(tool)
        self._plan.tool_checks[tool.name] = self._checks(constraint)
        return await self._admitted(constraint) if constraint else _NO_ARGUMENTS

    async def _turn(self, body: Json, tools: list[Tool], answer: AnswerFormat | None) -> EngineConstraint:
        plan = self._plan
        for_answer = _tool_for_answer(tools, answer) if answer and plan.must_call else None
        arguments, room = {}, MAX_JOINED_CHARACTERS
        for number, tool in enumerate(tools):
            await asyncio.sleep(0)  # Many large schemas would hold the loop.
            constraint, is_binding = _constraint_of(tool), plan.must_call or tool.definition.get("strict")
            checks = self._checks(constraint if is_binding else None)
            part = _ANY_ARGUMENTS if constraint else _NO_ARGUMENTS
            if answer and tool is for_answer:
                checks = (*answer.checks, *checks)
                part = await self._as_part(answer.constraint, answer.engine)
            elif constraint and is_binding:
                part = await self._arguments(constraint, room)
            elif constraint and number < MAX_COMPILED_TOOLS and room > 0:
                with suppress(ApiError):  # Its caller has asked for no guarantee.
                    part = await self._arguments(constraint, room)
            arguments[tool.name], plan.tool_checks[tool.name] = part, checks
            room -= len(part.text)
        text = None
        if answer and not plan.must_call:
            text = await self._as_part(answer.constraint, answer.engine)
        backend, parallel = await self._analyzer.backend(), plan.dialect.allows_parallel_calls(body)
        joined = turn_grammar(backend, arguments, text, parallel=parallel)
        return await self._gate.admit_joined(self._context, plan, joined)

    async def _leave_to_parser(self, request: Request, tools: list[Tool]) -> None:
        """With some tool parsers, one strict tool makes vLLM build a grammar from the schemas of all."""
        for number, tool in enumerate(tools):
            await asyncio.sleep(0)
            constraint = _constraint_of(tool)
            if tool.definition.get("strict"):
                self._plan.tool_checks[tool.name] = self._checks(constraint)
            if constraint is None:
                # Left without a schema, the model could write any value as the arguments.
                tool.definition[tool.schema_key], request.edited = _NO_PARAMETERS, True
            elif (text := (await self._as_schema(constraint)).text) != constraint.text:
                prefix = f"t{number}_" if len(tools) > 1 else ""
                tool.definition[tool.schema_key] = tool_schema(text, json.loads(constraint.text), prefix)
                request.edited = True

    def _checks(self, constraint: Constraint | None) -> Sequence[Check]:
        return self._gate.checks(self._context, constraint or ANY_OBJECT)

    async def _arguments(self, constraint: Constraint, room: int) -> EngineConstraint:
        if room > 0:
            return await self._as_part(constraint, await self._admitted(constraint))
        return await self._as_schema(constraint)

    async def _admitted(self, constraint: Constraint) -> EngineConstraint:
        lowered = await self._gate.admit(self._context, self._plan, constraint, "tools")
        return lowered or EngineConstraint(kind=Kind.JSON, text=constraint.text)

    async def _as_part(self, constraint: Constraint, engine: EngineConstraint) -> EngineConstraint:
        """Inside another grammar, a JSON Schema would allow whitespace without end."""
        if engine.kind is Kind.JSON:
            with suppress(ApiError):
                return await self._gate.in_form(self._context, self._plan, constraint, Kind.GRAMMAR)
        return engine

    async def _as_schema(self, constraint: Constraint) -> EngineConstraint:
        if (engine := await self._admitted(constraint)).kind is Kind.JSON:
            return engine
        return await self._gate.in_form(self._context, self._plan, constraint, Kind.JSON)


def _constraint_of(tool: Tool) -> Constraint | None:
    schema = tool.definition.get(tool.schema_key)
    return InlineConstraint("tools", Kind.JSON, schema).constraint() if schema else None


def _tool_for_answer(tools: list[Tool], answer: AnswerFormat) -> Tool | None:
    """An agent library offers its result's type as one more tool, which a schema's name is meant for."""
    if not (answer.name and answer.may_be_object):
        return None
    names = {_letters(answer.name), _letters(_PYDANTIC_AI_ANSWER)}
    by_name = [tool for tool in tools if _letters(tool.name) in names]
    fields = answer.root["properties"]
    by_fields = [tool for tool in tools if fields and _fields(tool) == fields]
    return next((each[0] for each in (by_name, by_fields) if len(each) == 1), None)


def _letters(name: str) -> str:
    return "".join(filter(str.isalnum, name)).lower()


def _fields(tool: Tool) -> set[str]:
    match tool.definition.get(tool.schema_key):
        case {"properties": dict(properties)}:
            return set(properties)
    return set()
