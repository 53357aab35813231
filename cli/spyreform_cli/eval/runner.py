"""Decides how each schema is sent to one server, and makes the passes over its cases."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import product
from urllib.parse import urlsplit

from spyreform.api.schema import Generation
from spyreform_cli.api_client import ApiClient, ServerError
from spyreform_cli.eval.progress import run_progress
from spyreform_cli.eval.requests import RequestTemplate
from spyreform_cli.eval.runs import Run, SchemaResult, Score, Sending
from spyreform_cli.eval.scoring import InlineDeniedError, Scorer
from spyreform_cli.eval.suites import Suite
from spyreform_cli.terminal import tell

_TO_TRY_THE_MANIFEST = "To evaluate the manifest as it is, add --send inline."


@dataclass(frozen=True)
class RunOptions:
    sending: Sending | None
    namespace: str | None
    variants: bool
    max_tokens: int | None
    concurrency: int


@dataclass
class _Plan:
    suite: Suite
    template: RequestTemplate
    revision: str | None
    variants: list[RequestTemplate]
    notes: list[str] = field(default_factory=list)


async def run_suites(
    suites: Sequence[Suite], client: ApiClient, model: str | None, options: RunOptions
) -> tuple[Run, ServerError | None]:
    """The run, and what ended it early. Raises ServerError if the model answered nothing."""
    async with client:
        model = model or await client.model()
        sending = await _sending(client, options.sending)
        # All are looked up first, so that a missing one does not end a long run.
        plans = [await _plan(client, suite, model, sending, options) for suite in suites]
        total = sum(
            len(plan.suite.graders) * len({plan.template.variant, *(each.variant for each in plan.variants)})
            for plan in plans
        )
        with run_progress(model, total) as advance:
            scorer = Scorer(client, options.concurrency, advance)
            schemas = [await _run_plan(scorer, plan) for plan in plans]
    if scorer.ended_by and all(case.output is None for each in schemas for case in each.cases):
        raise scorer.ended_by
    address = urlsplit(client.url)
    without_password = address._replace(netloc=address.netloc.rpartition("@")[2]).geturl()
    return Run(url=without_password, model=model, schemas=schemas), scorer.ended_by


async def _sending(client: ApiClient, wanted: Sending | None) -> Sending:
    if wanted not in (None, Sending.NAME):
        return wanted
    if await _is_spyreform(client):
        return Sending.NAME
    if wanted:
        raise ServerError(f"{client.url} lists no schemas, so none can be named. Leave out --send name.")
    return Sending.INLINE


async def _is_spyreform(client: ApiClient) -> bool:
    reply = await client.send("GET", "/schemas")
    if reply.status in (429, 502, 503, 504):
        raise client.failure("/schemas", reply)
    # Some servers answer every path alike, so the status alone does not tell.
    match reply.body:
        case {"object": "list", "data": [] | [{"object": "schema"}, *_]}:
            return True
    return False


async def _plan(client: ApiClient, suite: Suite, model: str, sending: Sending, options: RunOptions) -> _Plan:
    template = RequestTemplate(
        model, suite.definition, suite.manifest.metadata.name, sending, options.max_tokens
    )
    ways = product((Sending.INLINE, Sending.UNCONSTRAINED), (True, False)) if options.variants else ()
    variants = [
        replace(template, sending=way).with_describe_in_prompt(is_described) for way, is_described in ways
    ]
    plan = _Plan(suite, template, suite.definition.revision, variants)
    if sending is Sending.NAME:
        await _look_up(client, plan, options.namespace)
    return plan


async def _look_up(client: ApiClient, plan: _Plan, namespace: str | None) -> None:
    """Makes the plan name the served schema, and notes how that differs from the manifest."""
    manifest, ours = plan.suite.manifest, plan.suite.definition
    namespace = manifest.metadata.namespace if manifest.names_namespace and not namespace else namespace
    reference = f"{namespace}/{manifest.metadata.name}" if namespace else manifest.metadata.name
    try:
        served = await client.schema(reference)
    except ServerError as error:
        if error.code not in ("schema_not_found", "schema_ambiguous"):
            raise
        raise ServerError(
            f"{error}\nIf it is in another namespace, add --namespace. {_TO_TRY_THE_MANIFEST}"
        ) from error
    reference, plan.revision = served.get("id", reference), served.get("revision")
    generation = Generation.model_validate(served.get("generation", ours.generation))
    # With the revision, so that an edit under way is not mixed into the results.
    named = replace(plan.template, name=f"{reference}@{plan.revision}" if plan.revision else reference)
    plan.template = named.with_describe_in_prompt(generation.describe_in_prompt)
    if plan.revision not in (None, ours.revision):
        note = f"is served at revision {plan.revision}, and the manifest is revision {ours.revision}"
    elif generation != ours.generation or served.get("description") not in (None, ours.description):
        note = "is served with another description or other generation settings than the manifest's"
    else:
        return
    plan.notes.append(f"{reference} {note}. The served one answers. {_TO_TRY_THE_MANIFEST}")
    tell(plan.notes[-1])


async def _run_plan(scorer: Scorer, plan: _Plan) -> SchemaResult:
    score = await scorer.score(plan.suite, plan.template)
    variants: list[Score] = []
    for template in plan.variants:
        try:
            variant = (
                score
                if template.variant == plan.template.variant
                else await scorer.score(plan.suite, template)
            )
            variants += [] if scorer.ended_by else [variant]
        except InlineDeniedError:
            plan.notes.append("The deployment takes no inline schemas, so those variants are left out.")
    metadata = plan.suite.manifest.metadata
    return SchemaResult(
        name=metadata.name,
        namespace=metadata.namespace,
        revision=plan.revision,
        min_pass_percent=plan.suite.definition.evaluation.min_pass_percent,
        notes=list(dict.fromkeys(plan.notes)),
        variants=variants,
        **dict(score),
    )
