"""Makes a request's plan, from top to bottom: its options, its constraint, its tools and its guard."""

from weakref import WeakKeyDictionary

from spyreform.constraint import Kind
from spyreform.verdict import EngineConstraint
from spyreform_sidecar.gateway.admission import Admission
from spyreform_sidecar.gateway.bodies import dump_body, parsed_size, whole_number
from spyreform_sidecar.gateway.check.guard import Guard
from spyreform_sidecar.gateway.check.rendering import RenderFormat
from spyreform_sidecar.gateway.context import INLINE, PLAIN, Plan, Request, RequestContext
from spyreform_sidecar.gateway.dialects.base import Dialect
from spyreform_sidecar.gateway.dialects.choices import Completions
from spyreform_sidecar.gateway.dialects.messages import Messages
from spyreform_sidecar.gateway.dialects.messages_as_chat import as_chat_request
from spyreform_sidecar.gateway.dialects.messages_over_chat import MessagesOverChat
from spyreform_sidecar.gateway.errors import conflict
from spyreform_sidecar.gateway.plan import options
from spyreform_sidecar.gateway.plan.answer_format import AnswerFormat, cannot_render
from spyreform_sidecar.gateway.plan.constraints import RequestedConstraints, take_constraints
from spyreform_sidecar.gateway.plan.inline import InlineGate
from spyreform_sidecar.gateway.plan.isolation import isolate
from spyreform_sidecar.gateway.plan.names import NamedSchema, SchemaView, require_served, take_model_reference
from spyreform_sidecar.gateway.plan.token_counts import (
    drop_unreachable_limit,
    estimate_prompt,
    set_message_limit,
    set_token_limit,
)
from spyreform_sidecar.gateway.plan.tools import ToolPlanner
from spyreform_sidecar.schema_table import ServedSchema, TableEntry
from spyreform_sidecar.services import Services

_OVERRIDING_NAMES = {"model", "structured_outputs.name"}
_FORMAT_FIELDS = {"response_format", "output_format", "text.format", "output_config.format"}


class Planner:
    def __init__(self, services: Services, guard: Guard, inline: InlineGate, admission: Admission) -> None:
        self._admission = admission
        self._services = services
        self._guard = guard
        self._inline = inline
        self._named: WeakKeyDictionary[ServedSchema, NamedSchema] = WeakKeyDictionary()

    async def plan(self, context: RequestContext, dialect: Dialect, request: Request) -> Plan:
        """Raises ApiError."""
        body, dialect, engine = request.body, dialect.for_request(request.body), self._services.engine
        options.normalize(request, dialect)
        priority = options.take_priority(request)
        if context.authenticated:
            isolate(request, dialect, context.tenant)
        requested = await self._take_constraints(context, request)
        forced = options.forced_tools(dialect, body, by_name=bool(requested.names))
        plan = Plan(dialect, must_call=bool(forced), priority=priority)
        unlimited = isinstance(dialect, Messages) and await drop_unreachable_limit(body, engine)

        answer = await self._plan_answer(context, plan, request, requested)
        grammar = None
        if "tools" in body:
            tools = ToolPlanner(self._inline, self._services.analyzer, context, plan)
            grammar = await tools.plan(request, forced, answer)
        if answer:
            plan.checks, grammar = answer.checks, grammar or answer.engine
        if grammar:
            _constrain(plan, request, grammar)
        if unlimited and plan.dialect is dialect and not dialect.limit_field(body):
            await set_message_limit(body, engine, may_retry=bool(grammar))
            request.edited = True
        if plan.checks or any(plan.tool_checks.values()):
            _plan_guard(plan, request, answer.constraint.kind if answer else Kind.JSON)
        if plan.dialect.ask_for_stream_usage(request.body):
            request.edited = plan.hides_usage = True

        plan.payload = dump_body(request.body) if request.edited else request.raw
        # What lowering took out of the payload lives on in the checks.
        context.request_memory.hold(max(len(request.raw), len(plan.payload)))
        return plan

    def named(self, key: str, served: ServedSchema) -> NamedSchema:
        if (named := self._named.get(served)) is None:
            checks = self._guard.checks_by_name(served.definition)
            named = self._named[served] = NamedSchema(key, served.definition, served.engine, checks)
        return named

    async def _take_constraints(self, context: RequestContext, request: Request) -> RequestedConstraints:
        body = request.body
        reference = await take_model_reference(body, self._services.engine)
        if request.edited and reference is None:
            # It may need no other edit, and its constraints are still where the client put them.
            request.raw, request.edited = dump_body(body), False
        requested = take_constraints(body)
        if requested.inline or "tools" in body:  # It may have to wait for the compiler.
            context.request_memory.overdraw(2 * len(request.raw) + parsed_size(request.raw))
        if reference is not None:
            requested.names["model"] = reference
        options.refuse_what_harms_others(body, constrained=bool(requested.names or requested.inline))
        return requested

    async def _plan_answer(
        self, context: RequestContext, plan: Plan, request: Request, requested: RequestedConstraints
    ) -> AnswerFormat | None:
        """Admits the request after its name, which may say whose it is, and before any compile."""
        dialect, body = plan.dialect, request.body
        answer: AnswerFormat | None
        if requested.names:
            entry = context.candidate or _named_entry(SchemaView(self._services.table, context), requested)
            answer = self._plan_named(context, plan, request, entry)
            await self._admit(context, dialect, request)
            if dialect.path == Completions.path and not dialect.limit_field(body):
                await set_token_limit(body, self._services.engine)
        else:
            context.schema = INLINE if requested.inline else PLAIN
            await self._admit(context, dialect, request)
            answer = await self._plan_inline(context, plan, request, requested) if requested.inline else None
        return _plan_rendering(plan, request, answer, requested.rendering) if requested.rendering else answer

    async def _admit(self, context: RequestContext, dialect: Dialect, request: Request) -> None:
        self._admission.acquire(context, dialect.answers_wanted(request.body))
        if context.token_budget:
            context.prompt_estimate = await estimate_prompt(request.raw, self._services.engine)

    def _plan_named(
        self, context: RequestContext, plan: Plan, request: Request, entry: TableEntry
    ) -> AnswerFormat:
        plan.schema = entry.key
        context.tenant = context.tenant or entry.namespace
        context.schema = entry.name if entry.namespace == context.tenant else plan.schema
        served = require_served(entry)
        context.deprecated = bool(served.definition.deprecated)
        named = self.named(plan.schema, served)
        context.exchange.headers |= named.headers
        named.apply(plan, request.body)
        request.edited = True
        return named.format

    async def _plan_inline(
        self, context: RequestContext, plan: Plan, request: Request, requested: RequestedConstraints
    ) -> AnswerFormat:
        constraint, inline = requested.only_inline(), requested.inline[0]
        lowered = None
        if plan.must_call:
            # Agents send their final format on every turn. It has no part in a turn that must be a call.
            if inline.param not in _FORMAT_FIELDS or inline.kind is not Kind.JSON:
                raise conflict("tool_choice", inline.param)
        elif not inline.json_mode:
            lowered = await self._inline.admit(context, plan, constraint, inline.param)
        if (
            lowered
            or len(requested.inline) > 1
            or not inline.param.startswith(plan.dialect.constraint_fields)
        ):
            request.edited = True
        engine = lowered or EngineConstraint(kind=constraint.kind, text=constraint.text)
        return AnswerFormat(constraint, engine, self._inline.checks(context, constraint))


def _plan_rendering(
    plan: Plan, request: Request, answer: AnswerFormat | None, rendering: RenderFormat
) -> AnswerFormat:
    if answer is None:
        raise cannot_render("the request has no schema")
    if plan.must_call:
        raise cannot_render("a forced tool's arguments are always JSON")
    plan.renders = request.edited = True
    return answer.rendered(rendering)


def _constrain(plan: Plan, request: Request, grammar: EngineConstraint) -> None:
    """Also if the body goes as it came, since a later step may yet edit it."""
    if (plan.calls or grammar.kind is not Kind.JSON) and isinstance(plan.dialect, Messages):
        plan.dialect, request.body, request.edited = MessagesOverChat(), as_chat_request(request.body), True
    if plan.calls:
        request.body["tool_choice"], request.edited = "none", True  # The prompt still has the tools.
    plan.dialect.constrain(request.body, grammar)


def _named_entry(schemas: SchemaView, requested: RequestedConstraints) -> TableEntry:
    (first, reference), *others = requested.names.items()
    if requested.inline and _OVERRIDING_NAMES.isdisjoint(requested.names):
        raise conflict(first, requested.inline[0].param)
    entry = schemas.find(reference, first)
    for param, reference in others:
        if schemas.find(reference, param) is not entry:
            raise conflict(first, param)
    return entry


def _plan_guard(plan: Plan, request: Request, kind: Kind) -> None:
    dialect, body = plan.dialect, request.body
    options.refuse_what_defeats(kind, dialect, body)
    plan.guarded = True
    plan.hides_stop_strings = not dialect.reports_stop_strings and options.has_stop_strings(body)
    if limit_field := dialect.limit_field(body):
        plan.token_limit = whole_number(body, limit_field)
