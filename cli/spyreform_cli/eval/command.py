"""The options of `spyreform eval`, and how it ends."""

import asyncio
import json
import math
import os
from dataclasses import replace
from enum import StrEnum
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from spyreform_cli.api_client import ApiClient, ApiKeyFlag, RetryPolicy, TimeoutFlag, is_url, require_url
from spyreform_cli.errors import FAILED, CliError
from spyreform_cli.eval.comparison import Comparison
from spyreform_cli.eval.junit import as_junit
from spyreform_cli.eval.runner import RunOptions, run_suites
from spyreform_cli.eval.runs import Run, Sending
from spyreform_cli.eval.suites import read_suites
from spyreform_cli.eval.text import as_text
from spyreform_cli.terminal import print_report
from spyreform_cli.text_files import file_errors


class RunFormat(StrEnum):
    TEXT = "text"
    JSON = "json"
    JUNIT = "junit"


def eval_(
    context: typer.Context,
    paths: Annotated[
        list[Path] | None, typer.Argument(help="Files, folders, or - for standard input.")
    ] = None,
    url: Annotated[
        list[str] | None, typer.Option(help="A server's base URL, such as http://localhost:8000/v1.")
    ] = None,
    model: Annotated[str | None, typer.Option(help="The model.", show_default="the server's first")] = None,
    api_key: ApiKeyFlag = None,
    schema: Annotated[list[str] | None, typer.Option(help="Only this schema. May be repeated.")] = None,
    namespace: Annotated[
        str | None,
        typer.Option(
            "--namespace", "-n", help="Where the schemas are served.", show_default="the manifest's"
        ),
    ] = None,
    cases: Annotated[
        Path | None, typer.Option(help="A JSON Lines file, in place of the manifest's cases.")
    ] = None,
    send: Annotated[
        Sending | None,
        typer.Option(help="How to give the constraint.", show_default="name on Spyreform, else inline"),
    ] = None,
    variants: Annotated[
        bool,
        typer.Option("--variants", help="Also run with and without the constraint and describeInPrompt."),
    ] = False,
    against: Annotated[
        str | None,
        typer.Option(metavar="URL_OR_PATH", help="Another server, or a saved run, to compare with."),
    ] = None,
    against_model: Annotated[
        str | None, typer.Option(help="The other server's model.", show_default="--model, or its first")
    ] = None,
    against_api_key: Annotated[
        str | None,
        typer.Option(
            envvar="SPYREFORM_AGAINST_API_KEY", help="The other server's key.", show_default="the same"
        ),
    ] = None,
    save: Annotated[Path | None, typer.Option(help="Also write the run to this file, as JSON.")] = None,
    saved: Annotated[Path | None, typer.Option(help="Report a saved run, in place of making one.")] = None,
    min_pass_percent: Annotated[
        float | None,
        typer.Option(min=0, max=100, help="The share that must pass.", show_default="the schema's"),
    ] = None,
    max_tokens: Annotated[
        int | None, typer.Option(min=1, help="An answer's token limit.", show_default="the schema's")
    ] = None,
    concurrency: Annotated[int, typer.Option(min=1, help="How many cases at once.")] = 1,
    timeout: TimeoutFlag = 300,
    format: Annotated[RunFormat, typer.Option(help="How to print the results.")] = RunFormat.TEXT,
) -> None:
    """Run the cases of some StructuredSchemas at temperature 0, on any OpenAI-compatible server.

    Exits 1 if a schema falls short of its minPassPercent.
    Exits 2 if the cases could not be read, or the server did not answer them.
    """
    urls = url or []
    _require_one_source(paths, urls, saved, against)
    if min_pass_percent is not None and math.isnan(min_pass_percent):
        raise CliError("--min-pass-percent takes a number from 0 to 100.")
    if save:
        _require_writable(save)
    options = RunOptions(send, namespace, variants, max_tokens, concurrency)
    retries = context.ensure_object(RetryPolicy)
    client_for = partial(ApiClient, timeout=timeout, retries=retries, expected="an OpenAI-compatible server")
    run, ended_by = None, None
    try:
        suites = read_suites(paths, schema or [], cases) if paths else []
        before = Run.load(Path(against)) if against and not is_url(against) else None
        if saved:
            run = Run.load(saved)
        else:
            run, ended_by = asyncio.run(run_suites(suites, client_for(urls[0], api_key), model, options))
        run = run if min_pass_percent is None else run.with_min_pass_percent(min_pass_percent)
        if save:
            with file_errors(save):
                save.write_text(_as_json(run, None) + "\n", encoding="ascii")
        if against and not (before or ended_by):
            key = api_key if against_api_key is None else against_api_key
            other, once = client_for(against, key), replace(options, variants=False)
            before, ended_by = asyncio.run(run_suites(suites, other, against_model or model, once))
        if ended_by:
            raise ended_by
    except CliError as error:
        if run:  # It may have taken an hour.
            _print(run, None, format)
        # A server's own message may have several lines.
        raise CliError(*str(error).split("\n")) from error
    comparison = Comparison.between(before, run) if before else None
    _print(run, comparison, format)
    _end(run, comparison)


def _require_one_source(
    paths: list[Path] | None, urls: list[str], saved: Path | None, against: str | None
) -> None:
    if len(urls) > 1:
        raise CliError("--url is given twice. To compare two servers, give the older one as --against.")
    if saved and (paths or urls or is_url(against or "")):
        raise CliError("--saved runs nothing, so it takes no manifests and no URL.")
    if not (saved or (paths and urls)):
        raise CliError("Give manifests and a server, as in `spyreform eval schemas --url URL`.")
    for url in urls:
        require_url(url)


def _require_writable(file: Path) -> None:
    """Fails before the run, which may take an hour."""
    is_open = (
        os.access(file, os.W_OK)
        if file.exists()
        else file.parent.is_dir() and os.access(file.parent, os.W_OK)
    )
    if file.is_dir() or not is_open:
        raise CliError(f"{file} cannot be written. Give --save a file in a folder that exists.")


def _as_json(run: Run, comparison: Comparison | None) -> str:
    return json.dumps(run.model_dump() | (comparison.model_dump() if comparison else {}), indent=2)


def _print(run: Run, comparison: Comparison | None, format: RunFormat) -> None:
    if format is RunFormat.JUNIT:
        print_report(as_junit(run))
    else:
        print_report((_as_json if format is RunFormat.JSON else as_text)(run, comparison))


def _end(run: Run, comparison: Comparison | None) -> None:
    if any(each.falls_short and not each.is_undecided for each in run.schemas):
        raise typer.Exit(FAILED)
    if undecided := [each.key for each in run.schemas if each.is_undecided]:
        raise CliError(f"The server did not answer cases that decide {', '.join(undecided)}.")
    if comparison and not comparison.changes:
        raise CliError("The two runs have no schema in common.")
