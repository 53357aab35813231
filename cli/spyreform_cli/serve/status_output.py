"""What `serve` prints as the sidecar's state changes."""

from collections.abc import Iterator

from spyreform.api.schema import SchemaState
from spyreform.report import PodReport, SchemaReport
from spyreform_cli.definitions import LocatedFinding
from spyreform_cli.manifests import SchemaManifest


def status_changes(before: PodReport | None, now: PodReport) -> Iterator[str]:
    known = before.schemas if before else {}
    for key, schema in now.schemas.items():
        if schema != known.get(key) and schema.state is not SchemaState.WARMING:
            yield _headline(key, schema)
            yield from (f"  {each.severity} [{each.code}] {each}" for each in schema.findings)
    yield from (f"Deleted {key}" for key in known if key not in now.schemas)
    if before is None or (before.phase, before.message) != (now.phase, now.message):
        yield f"{now.phase}: {now.message}"


def unreadable(manifest: SchemaManifest, findings: list[LocatedFinding]) -> Iterator[str]:
    yield f"Rejected {manifest.metadata.key}"
    for finding, line in findings:
        yield f"  {manifest.origin.file}:{line}: {finding.severity} [{finding.code}] {finding}"


def _headline(key: str, schema: SchemaReport) -> str:
    if schema.state is SchemaState.SERVING:
        return f"Serving {key}@{schema.serving_revision} ({schema.enforcement})"
    return f"{schema.state} {key}" + (
        f", still serving {schema.serving_revision}" if schema.serving_revision else ""
    )
