"""Prints summaries as text."""

from collections.abc import Iterator, Mapping, Sequence

import typer

from spyreform.findings import Finding
from spyreform_cli.status.summaries import DeploymentSummary, ResourceSummary, SchemaSummary, StatusSummary
from spyreform_cli.terminal import printable, table

_COLOURS = {"Ready": "green", "Reconciling": "yellow", "Stalled": "red"}


def overview(summaries: StatusSummary) -> str:
    """A row for each resource, and then why some are not Ready."""
    deployments = [
        (each.key, each.state, each.reason, f"{each.ready_replicas}/{each.wanted_replicas}", each.model)
        for each in summaries.deployments
    ]
    schemas = [
        (each.key, each.state, each.reason, each.revision, _serving(each)) for each in summaries.schemas
    ]
    blocks = [
        table(headings, rows)
        for headings, rows in (
            (("DEPLOYMENT", "STATE", "REASON", "REPLICAS", "MODEL"), deployments),
            (("SCHEMA", "STATE", "REASON", "REVISION", "SERVING"), schemas),
        )
        if rows
    ]
    blocks += [
        [*_readiness(each), *_next_steps(each)]
        for each in (*summaries.deployments, *summaries.schemas)
        if each.state != "Ready" or each.advice
    ]
    return "\n\n".join(map("\n".join, blocks))


def details(summaries: StatusSummary) -> str:
    blocks = [*map(_deployment, summaries.deployments), *map(_schema, summaries.schemas)]
    return "\n\n".join(map("\n".join, blocks))


def _deployment(summary: DeploymentSummary) -> Iterator[str]:
    yield from _readiness(summary)
    pinned, found = summary.pinned_versions.to_wire(), summary.found_versions
    counts = summary.schema_counts
    facts = {
        "Model": f"{summary.model} ({summary.environment})",
        "URL": summary.url,
        "Backend": f"{summary.backend}, fallback {'disabled' if summary.disable_fallback else 'allowed'}",
        "Pinned": _versions(pinned),
        "Found": found and _versions(found.to_wire()),
        "Replicas": f"{summary.ready_replicas} ready and {summary.updated_replicas} up to date,"
        f" of {summary.wanted_replicas}",
        "Schemas": counts
        and f"{counts.serving} serving and {counts.rejected} rejected, of {counts.selected}",
    }
    yield from _facts(facts)
    yield from _table(
        ("POD", "READY", "RESTARTS", "NODE", "TROUBLE"),
        [
            (pod.name, "yes" if pod.ready else "no", pod.restarts, pod.node, pod.trouble)
            for pod in summary.pods
        ],
    )
    yield from _table(
        ("SCHEMA NOT READY", "REASON", "MESSAGE"),
        [(each.key, each.reason, each.message) for each in summary.schemas_not_ready],
    )
    yield from _next_steps(summary)


def _schema(summary: SchemaSummary) -> Iterator[str]:
    yield from _readiness(summary)
    yield from _facts({"Revision": summary.revision, "Deprecated": summary.deprecated})
    yield from _table(
        ("DEPLOYMENT", "STATE", "SERVING", "ENFORCEMENT"),
        [
            (
                f"{each.namespace}/{each.name}",
                "Unavailable" if each.unavailable else each.state,
                each.serving_revision,
                each.enforcement,
            )
            for each in summary.deployments
        ],
    )
    yield from _table(
        ("URL", "MODEL", "BACKEND"),
        [
            (url, each.model, each.backend)
            for each in summary.deployments
            for url in filter(None, (each.url, each.external_url))
        ],
    )
    yield from _table(("SERVED REVISION", "SINCE"), [(each.revision, each.since) for each in summary.history])
    yield from _findings("Findings", summary.findings)
    for each in summary.deployments:
        its_own = [finding for finding in each.findings if finding not in summary.findings]
        yield from _findings(f"Findings on {each.namespace}/{each.name}", its_own)
    yield from _next_steps(summary)


def _readiness(summary: ResourceSummary) -> Iterator[str]:
    kind = "StructuredSchema" if isinstance(summary, SchemaSummary) else "SpyreModelDeployment"
    state = typer.style(summary.state, fg=_COLOURS[summary.state])
    since = f" since {summary.since}" if summary.since else ""
    yield f"{kind} {typer.style(summary.key, bold=True)} is {state} ({printable(summary.reason)}){since}"
    yield f"  {printable(summary.message)}"
    yield from (printable(f"  {each.type}: {each.message}") for each in summary.advice)


def _facts(facts: Mapping[str, object]) -> list[str]:
    lines = [printable(f"  {f'{name}:':<12}{value}") for name, value in facts.items() if value]
    return ["", *lines] if lines else []


def _table(headings: Sequence[str], rows: Sequence[Sequence[object]]) -> list[str]:
    return ["", *(f"  {line}" for line in table(headings, rows))] if rows else []


def _findings(title: str, findings: Sequence[Finding]) -> list[str]:
    lines = [printable(f"    {each.severity} [{each.code}] {each}") for each in findings]
    return ["", f"  {title}:", *lines] if lines else []


def _next_steps(summary: ResourceSummary) -> list[str]:
    return ["", "  Next:", *(f"    {step}" for step in summary.next_steps)] if summary.next_steps else []


def _versions(versions: dict[str, str]) -> str:
    return ", ".join(map(" ".join, versions.items()))


def _serving(summary: SchemaSummary) -> str | None:
    revisions = {each.serving_revision for each in summary.deployments if each.serving_revision}
    return ",".join(sorted(revisions)) or None
