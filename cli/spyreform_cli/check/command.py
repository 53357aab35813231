"""The options of `spyreform check`, what it reads, and how it ends."""

import asyncio
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

import typer

from spyreform_cli.check.analysis import check_all
from spyreform_cli.check.baseline import Baseline, commit_for, without_deleted
from spyreform_cli.check.reports import Report, ReportFormat, render
from spyreform_cli.check.results import Result
from spyreform_cli.errors import COULD_NOT_RUN, FAILED, CliError
from spyreform_cli.flags import BackendFlag, DisableFallbackFlag, Flags, WhitespaceFlag
from spyreform_cli.manifests import Manifests, read_manifests
from spyreform_cli.terminal import print_report, progress_bar, tell
from spyreform_operator.comparer import COMPARISON_FAILED


def check(
    paths: Annotated[list[Path], typer.Argument(help="Files, folders, or - for standard input.")],
    backend: BackendFlag = None,
    whitespace: WhitespaceFlag = None,
    disable_fallback: DisableFallbackFlag = False,
    against: Annotated[
        str | None,
        typer.Option(
            metavar="GIT_REF_OR_PATH", help="Refuse edits that break the schemas as they are there."
        ),
    ] = None,
    allow_empty: Annotated[bool, typer.Option("--allow-empty", help="Pass if there is no schema.")] = False,
    format: Annotated[ReportFormat, typer.Option(help="How to print the verdicts.")] = ReportFormat.TEXT,
) -> None:
    """Give the verdicts that a cluster would give on the StructuredSchemas in some manifests.

    Settings come from the flags, and else from a SpyreModelDeployment among them.
    Exits 1 if a schema is rejected, breaking or deleted without notice, or a deployment is refused.
    Exits 2 if the check could not run, or found no schema.
    """
    flags = Flags(backend, whitespace, disable_fallback)
    manifests, baseline = _read(paths, against)
    deleted = [
        Result.deleted(each.manifest, is_relied_on=each.is_relied_on)
        for each in baseline.deleted(manifests.schemas)
    ]
    if not (manifests.schemas or deleted or manifests.refusals or allow_empty):
        raise CliError(
            "There is no StructuredSchema in these manifests. `spyreform import` makes one.",
            "If none is expected, add --allow-empty.",
        )
    tell(*manifests.refusals)
    if against is not None and baseline.is_empty:
        tell(f"There is no StructuredSchema in {against} to compare with.")
    with progress_bar("Checking", len(manifests.schemas)) as advance:
        results = asyncio.run(check_all(manifests, baseline, flags, advance))
    report = Report(results + deleted, has_baseline=against is not None)
    print_report(render(report, format))
    if any(located.finding == COMPARISON_FAILED for result in results for located in result.findings):
        raise typer.Exit(COULD_NOT_RUN)
    if manifests.refusals or report.failures:
        raise typer.Exit(FAILED)


def _read(paths: Sequence[Path], against: str | None) -> tuple[Manifests, Baseline]:
    if against is None:
        return read_manifests(paths), Baseline([])
    if (commit := commit_for(against, paths)) is None:
        return read_manifests(paths), Baseline.from_path(Path(against))
    if commit.is_shallow():
        tell("This clone is shallow, so going back to an earlier revision may be taken for a breaking edit.")
    manifests = read_manifests(without_deleted(paths, commit))
    return manifests, Baseline.from_commit(commit, paths, manifests.schemas)
