"""Gives each schema its verdicts, and compares it with the baseline."""

import asyncio
from collections.abc import Callable, Sequence
from contextlib import AsyncExitStack
from itertools import islice

from spyreform.api.deployment import Backend, SpyreModelDeployment, Whitespace
from spyreform.api.schema import StructuredSchemaSpec
from spyreform.definition import Definition
from spyreform.findings import Finding
from spyreform_cli.check.baseline import Baseline, BaselineSchema
from spyreform_cli.check.cases import with_case_findings
from spyreform_cli.check.results import CheckOutcome, Result
from spyreform_cli.check.settings import CheckSettings, settings_for
from spyreform_cli.compiler import working_analyzer
from spyreform_cli.definitions import InvalidSchemaError, read_definition
from spyreform_cli.flags import Flags
from spyreform_cli.manifests import Manifests, SchemaManifest
from spyreform_cli.terminal import tell
from spyreform_operator.comparer import Comparer
from spyreform_sidecar.analysis.pool import AnalyzerPool

_Analyzers = dict[tuple[Backend, Whitespace], AnalyzerPool]


async def check_all(
    manifests: Manifests, baseline: Baseline, flags: Flags, advance: Callable[[], None]
) -> list[Result]:
    plans = [
        (schema, settings_for(schema.metadata, manifests.deployments, flags)) for schema in manifests.schemas
    ]
    builds = dict.fromkeys(
        (each.backend, each.whitespace) for schema, settings in plans if schema.resource for each in settings
    )
    async with AsyncExitStack() as stack:
        comparer = await stack.enter_async_context(Comparer())
        analyzers = {build: await stack.enter_async_context(working_analyzer(*build)) for build in builds}
        for analyzer in analyzers.values():
            await _compare_pins(analyzer, manifests.deployments)
        tasks = [
            asyncio.create_task(
                _check_one(schema, settings, analyzers, baseline.predecessors(schema), comparer)
            )
            for schema, settings in plans
        ]
        for task in tasks:
            task.add_done_callback(lambda _: advance())
        try:
            return await asyncio.gather(*tasks)
        finally:
            for task in tasks:
                task.cancel()


async def _check_one(
    schema: SchemaManifest,
    settings: Sequence[CheckSettings],
    analyzers: _Analyzers,
    predecessors: Sequence[BaselineSchema],
    comparer: Comparer,
) -> Result:
    try:
        definition = read_definition(schema)
    except InvalidSchemaError as error:
        return Result(schema, CheckOutcome.REJECTED, error.findings)
    assert schema.resource
    verdicts = [
        await analyzers[each.backend, each.whitespace].verdict(definition, each.policy) for each in settings
    ]
    result = Result.from_verdicts(schema, definition.revision, verdicts)
    result = with_case_findings(result, definition, {each.backend for each in settings})
    findings = await _review(definition, schema.resource.spec, predecessors, comparer)
    return result if findings is None else result.compared(findings)


async def _review(
    new: Definition, spec: StructuredSchemaSpec, predecessors: Sequence[BaselineSchema], comparer: Comparer
) -> list[Finding] | None:
    """The findings on the edit, or None if nothing was served before."""
    # In each history the first revision is serving. An edit may return to the second, which is read lazily.
    histories = [each.served() for each in predecessors]
    served = [last for history in histories for last in islice(history, 1)]
    if not served:
        return None
    is_edited = any(each.revision != new.revision for each in served)
    return await comparer.review(
        new,
        served=served,
        previous={each.revision for history in histories for each in islice(history, 1)} if is_edited else (),
        mode=spec.compatibility,
        tolerant_clients=spec.tolerant_clients,
    )


async def _compare_pins(analyzer: AnalyzerPool, deployments: Sequence[SpyreModelDeployment]) -> None:
    build = await analyzer.build()
    installed = build.versions.backend
    for deployment in deployments:
        pinned = deployment.spec.engine.versions.backend
        is_its_backend = deployment.spec.structured_outputs.backend is build.backend
        if is_its_backend and pinned and pinned.removeprefix("v") != installed:
            tell(
                f"{deployment.metadata.key} pins {build.backend} {pinned}, and {installed} is installed:"
                " verdicts may differ."
            )
