"""The options of `spyreform status`."""

import asyncio
import json
import re
from pathlib import Path
from typing import Annotated

import typer

from spyreform_cli.errors import FAILED, CliError
from spyreform_cli.status.cluster import connect
from spyreform_cli.status.fetch import fetch_summaries
from spyreform_cli.status.summaries import StatusSummary
from spyreform_cli.status.text import details, overview
from spyreform_cli.terminal import Output, tell
from spyreform_operator.kube.resources import MODEL_DEPLOYMENTS, SCHEMAS, Resource

_KINDS = {
    **dict.fromkeys(["smd", "deployment", "spyremodeldeployment"], MODEL_DEPLOYMENTS),
    **dict.fromkeys(["sschema", "schema", "structuredschema"], SCHEMAS),
}
_NAME = re.compile(r"[a-z0-9][-a-z0-9.]*")


def status(
    resource: Annotated[
        str, typer.Argument(help="A name, or smd/NAME or sschema/NAME.", show_default="every resource")
    ] = "",
    namespace: Annotated[
        str | None, typer.Option("--namespace", "-n", help="Where to look.", show_default="the context's")
    ] = None,
    all_namespaces: Annotated[bool, typer.Option("--all-namespaces", "-A", help="Look everywhere.")] = False,
    context: Annotated[
        str | None, typer.Option(help="A context of the kubeconfig.", show_default="the current one")
    ] = None,
    kubeconfig: Annotated[
        Path | None, typer.Option(help="The kubeconfig.", show_default="as for kubectl")
    ] = None,
    output: Annotated[Output, typer.Option("--output", "-o", help="How to print it.")] = Output.TEXT,
) -> None:
    """Explain deployments and schemas: what is served, why something is not Ready, and what to do next.

    Exits 0 if all that it shows is Ready, 1 if not, and 2 if it could not look.
    """
    kinds, name = _parse(resource)
    for text in (name, namespace):
        if text and not _NAME.fullmatch(text):
            raise CliError(f"{text!r} is not a name. Names have lower-case letters, digits, - and .")

    async def look() -> StatusSummary:
        async with connect(kubeconfig, context) as cluster:
            scope = "" if all_namespaces else namespace or cluster.namespace
            summaries = await fetch_summaries(cluster, kinds, scope, name)
            if not summaries.deployments and not summaries.schemas:
                tell(f"No resources found in {f'the namespace {scope}' if scope else 'any namespace'}.")
            return summaries

    summaries = asyncio.run(look())
    if output is Output.JSON:
        typer.echo(json.dumps(summaries.model_dump(mode="json"), indent=2))
    elif text := details(summaries) if name else overview(summaries):
        typer.echo(text)
    for refusal in summaries.forbidden:
        tell(f"Not shown: {refusal}")
    if any(each.state != "Ready" for each in (*summaries.deployments, *summaries.schemas)):
        raise typer.Exit(FAILED)


def _parse(resource: str) -> tuple[list[Resource], str]:
    spelling, _, name = resource.rpartition("/")
    if not spelling:
        return [MODEL_DEPLOYMENTS, SCHEMAS], name
    # kubectl's own output spells a kind as structuredschema.spyreform.dev.
    if not (kind := _KINDS.get(spelling.lower().partition(".")[0].removesuffix("s"))):
        raise CliError(f"{spelling} is not a kind. Use smd/NAME or sschema/NAME, and -n for a namespace.")
    return [kind], name
