"""The options of `spyreform generate`."""

import asyncio
import difflib
import re
from collections.abc import Sequence
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from spyreform_cli.api_client import ApiKeyFlag, require_url
from spyreform_cli.errors import FAILED, CliError
from spyreform_cli.generate.from_deployment import from_deployment
from spyreform_cli.generate.from_manifests import from_manifests
from spyreform_cli.generate.openapi import openapi_document
from spyreform_cli.generate.python import python_module
from spyreform_cli.generate.schemas import GeneratorError, RegisteredSchema
from spyreform_cli.generate.typescript import typescript_module
from spyreform_cli.manifests import read_schemas
from spyreform_cli.terminal import print_lines, tell
from spyreform_cli.text_files import file_errors


class OutputKind(StrEnum):
    PYTHON = "python"
    TYPESCRIPT = "typescript"
    OPENAPI = "openapi"


_WRITERS = {
    OutputKind.PYTHON: python_module,
    OutputKind.TYPESCRIPT: typescript_module,
    OutputKind.OPENAPI: openapi_document,
}


def generate(
    target: Annotated[OutputKind, typer.Argument(help="What to write: python, typescript or openapi.")],
    paths: Annotated[
        list[Path] | None, typer.Argument(help="Manifests: files, folders, or - for standard input.")
    ] = None,
    url: Annotated[
        str | None,
        typer.Option(help="Read a deployment's schemas instead. It is like http://localhost:8000/v1."),
    ] = None,
    api_key: ApiKeyFlag = None,
    timeout: Annotated[int, typer.Option(min=1, help="Seconds to wait for one answer from --url.")] = 30,
    schema: Annotated[
        list[str] | None,
        typer.Option(help="Only this name, or namespace/name. May be repeated.", show_default="all"),
    ] = None,
    namespace: Annotated[
        str | None,
        typer.Option("--namespace", "-n", help="For manifests that name none.", show_default="the caller's"),
    ] = None,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="The file to write.", show_default="standard output")
    ] = None,
    check: Annotated[
        bool, typer.Option("--check", help="Write nothing, and show how --output is out of date.")
    ] = False,
) -> None:
    """Write types and a typed call that asserts the revision, or an OpenAPI document, for each schema.

    Exits 1 if --check finds a difference, and 2 if it could not run.
    """
    if bool(paths) == bool(url):
        raise CliError("Give either the paths of manifests, or --url.")
    if url:
        require_url(url)
    if url and namespace:
        raise CliError("--namespace is for manifests. With --url, choose schemas with --schema.")
    if namespace is not None and not re.fullmatch("[a-z0-9-]{1,63}", namespace):
        raise CliError(f"{namespace!r} is not a namespace. Use lower-case letters, digits and -.")
    if check and not output:
        raise CliError("--check needs --output, the file to compare with.")
    wanted, place = schema or [], url or ", ".join(map(str, paths or []))
    if url:
        schemas = asyncio.run(from_deployment(url, api_key, timeout, wanted))
    else:
        schemas = _read(paths or [], namespace, wanted, output)
    _require(schemas, wanted, place)
    try:
        text = _WRITERS[target](sorted(schemas, key=lambda each: each.key))
    except GeneratorError as error:
        cause, *details = error.args
        advice = "If one schema is the cause, --schema helps to find it."
        raise CliError(f"{place}: {cause}", *details, advice) from error
    if output is None:
        # As bytes, so that neither the locale nor the platform changes it.
        typer.echo(text.encode(), nl=False)
        return
    with file_errors(output):
        if check:
            _compare(output, text)
        else:
            output.write_bytes(text.encode())


def _read(
    paths: Sequence[Path], namespace: str | None, wanted: Sequence[str], output: Path | None
) -> list[RegisteredSchema]:
    manifests = read_schemas(paths)
    if output and output.resolve() in {Path(each.origin.file).resolve() for each in manifests}:
        raise CliError(f"{output}: This is one of the manifests. Give --output another file.")
    return from_manifests(manifests, namespace, wanted)


def _require(schemas: Sequence[RegisteredSchema], wanted: Sequence[str], place: str) -> None:
    found = {name for each in schemas for name in (each.name, each.key)}
    if missing := [name for name in wanted if name not in found]:
        raise CliError(*(f"{place}: There is no schema {name}." for name in missing))
    if not schemas:
        raise CliError(f"{place}: There is no StructuredSchema to generate for.")


def _compare(file: Path, text: str) -> None:
    if not file.exists():
        tell(f"{file} does not exist. Run the same command without --check.")
        raise typer.Exit(FAILED)
    if (written := file.read_text(encoding="utf-8-sig")) != text:
        old, new = written.split("\n"), text.split("\n")
        print_lines(*difflib.unified_diff(old, new, str(file), "generated", lineterm=""))
        tell(f"{file} is out of date. Run the same command without --check.")
        raise typer.Exit(FAILED)
