"""The options of `spyreform bench`."""

import asyncio
import json
from collections.abc import Callable
from pathlib import Path
from typing import Annotated

import typer

from spyreform_cli.api_client import ApiClient, ApiKeyFlag, TimeoutFlag, require_url
from spyreform_cli.bench.measure import BenchOptions, measure
from spyreform_cli.bench.summary import Summary, as_text
from spyreform_cli.errors import FAILED, CliError
from spyreform_cli.terminal import Output, progress_bar
from spyreform_cli.text_files import file_errors


def bench(
    url: Annotated[str, typer.Argument(help="A deployment's base URL, such as http://localhost:8000/v1.")],
    schema: Annotated[str, typer.Argument(help="The schema's name, or namespace/name.")],
    prompt: Annotated[list[str] | None, typer.Option(help="A prompt. May be repeated.")] = None,
    prompts: Annotated[Path | None, typer.Option(help="A text file with a prompt on each line.")] = None,
    requests: Annotated[int, typer.Option(min=2, help="How many of each sort. The prompts repeat.")] = 20,
    concurrency: Annotated[int, typer.Option(min=1, help="How many at once.")] = 1,
    max_tokens: Annotated[
        int | None, typer.Option(min=1, help="The constrained requests' limit.", show_default="the schema's")
    ] = None,
    admin_url: Annotated[
        str | None, typer.Option(help="The pod's admin port, to count retried answers.")
    ] = None,
    api_key: ApiKeyFlag = None,
    timeout: TimeoutFlag = 300,
    output: Annotated[Output, typer.Option("--output", "-o", help="How to print the figures.")] = Output.TEXT,
) -> None:
    """Measure requests by name against plain ones of the same length, and count how the answers end.

    Exits 1 if a request got no answer from the model, and 2 if it could not run.
    """
    require_url(url)
    if admin_url:
        require_url(admin_url)
    texts = [*(prompt or []), *(_read_prompts(prompts) if prompts else [])]
    if not texts:
        raise CliError("There is no prompt. Give --prompt TEXT, or --prompts FILE with one on each line.")
    options = BenchOptions(schema, texts, requests, concurrency, max_tokens, admin_url)

    async def run(advance: Callable[[], None]) -> Summary:
        async with ApiClient(url, api_key, timeout) as client:
            return await measure(client, options, advance)

    with progress_bar("Measuring", 2 * requests) as advance:
        summary = asyncio.run(run(advance))
    typer.echo(json.dumps(summary.model_dump(), indent=2) if output is Output.JSON else as_text(summary))
    if summary.errors:
        raise typer.Exit(FAILED)


def _read_prompts(file: Path) -> list[str]:
    with file_errors(file):
        return [line.strip() for line in file.read_text(encoding="utf-8-sig").split("\n") if line.strip()]
