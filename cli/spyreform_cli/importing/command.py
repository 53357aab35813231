"""The options of `spyreform import`."""

import sys
from collections import Counter
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

import typer

from spyreform.constraint import Kind
from spyreform.documents.yaml_writer import to_yaml
from spyreform.findings import ConstraintError
from spyreform_cli.errors import FAILED, CliError, errors_at
from spyreform_cli.importing.constraint import Body, ImportedConstraint
from spyreform_cli.importing.manifests.building import manifest_for, name_for
from spyreform_cli.importing.manifests.update import ManifestFile
from spyreform_cli.importing.rewrites.bounds import DEFAULT_MAX_ITEMS, DEFAULT_MAX_LENGTH
from spyreform_cli.importing.rewrites.pipeline import PrepareOptions, prepare
from spyreform_cli.importing.sources.detection import SourceType, import_sources
from spyreform_cli.terminal import printable, tell


def import_(
    sources: Annotated[
        list[str],
        typer.Argument(
            help="Files, - for standard input, or types such as models.py:Ticket and schemas.ts:Ticket."
        ),
    ],
    source_type: Annotated[
        SourceType | None,
        typer.Option("--from", help="What the sources are.", show_default="by their content"),
    ] = None,
    pick: Annotated[
        list[str] | None,
        typer.Option(help="A component, body, definition, tool, or CRD's kind or version. May be repeated."),
    ] = None,
    name: Annotated[
        str | None, typer.Option(help="The resource's name.", show_default="the source's")
    ] = None,
    namespace: Annotated[str | None, typer.Option("--namespace", "-n", help="Its namespace.")] = None,
    description: Annotated[
        str | None, typer.Option(help="Its description.", show_default="the source's")
    ] = None,
    update: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE", help="Replace the constraint in this manifest, and keep the rest of it."
        ),
    ] = None,
    check: Annotated[
        bool, typer.Option("--check", help="With --update, write nothing, and show what would change.")
    ] = False,
    max_length: Annotated[
        int | None,
        typer.Option(min=1, help="A bound for strings that have none.", show_default=str(DEFAULT_MAX_LENGTH)),
    ] = None,
    max_items: Annotated[
        int | None,
        typer.Option(min=1, help="A bound for arrays that have none.", show_default=str(DEFAULT_MAX_ITEMS)),
    ] = None,
    no_default_bounds: Annotated[
        bool, typer.Option("--no-default-bounds", help="Add only the bounds that are asked for.")
    ] = False,
    no_close: Annotated[
        bool,
        typer.Option("--no-close", help="Leave objects open to undeclared properties, as in the source."),
    ] = False,
    body: Annotated[
        Body | None,
        typer.Option(
            help="Leave out what is readOnly (request) or writeOnly (response).",
            show_default="an operation's own, or else neither",
        ),
    ] = None,
    split_lists: Annotated[
        bool | None,
        typer.Option("--split-lists/--keep-lists", help="Whether a list among examples is several outputs."),
    ] = None,
    python: Annotated[
        Path | None, typer.Option(help="The interpreter that can import the class.", show_default="this one")
    ] = None,
) -> None:
    """Print or update a StructuredSchema made from a JSON Schema, a Pydantic class, a Zod schema, an OpenAPI component, a CRD, a saved request or example outputs.

    Properties keep their order, and standard error names what is not carried over. References to local files are bundled, and nothing is fetched. Importing a class or a Zod schema runs its module. Exits 1 if --check finds a difference, and 2 if a source cannot be imported.
    """  # noqa: E501
    if check and not update:
        raise CliError("--check compares with a manifest. Name it with --update FILE.")
    if update and description:
        raise CliError(f"--update changes only the constraint. Edit the description in {update}.")
    options = PrepareOptions(max_length, max_items, not no_default_bounds, not no_close, body)
    try:
        file = ManifestFile(update) if update else None
        imported = import_sources(
            sources, source_type, pick or [], python or Path(sys.executable), split_lists
        )
        # A file's only schema is the one that is meant, whatever it has been renamed to.
        name = name or (file.only_name() if file and len(imported) == 1 else None)
        manifests, notes = [], []
        for each, its_name in zip(imported, _names(imported, name), strict=True):
            described = replace(each, description=description or each.description)
            manifest, its_notes = _prepared_manifest(described, its_name, namespace, options)
            manifests.append(manifest)
            notes += [f"{its_name}: {note}" for note in its_notes] if len(imported) > 1 else its_notes
        if file:
            for manifest in manifests:
                file.update(manifest)
            if file.changed and not check:
                file.save()
    except RecursionError as error:
        raise CliError(f"{', '.join(sources)}: It is nested too deeply, or refers only to itself.") from error
    if not file:
        typer.echo("---\n".join(map(to_yaml, manifests)).encode(), nl=False)
    tell(*notes)
    if file:
        _report(file, str(update), check=check)


def _names(imported: list[ImportedConstraint], name: str | None) -> list[str]:
    names = [name or name_for(each) for each in imported]
    [(commonest, count)] = Counter(names).most_common(1)
    if count > 1:
        sources = dict.fromkeys(
            each.source for each, its in zip(imported, names, strict=True) if its == commonest
        )
        raise CliError(
            f"{', '.join(sources)}: {count} schemas would be named {commonest}. Import them one at a time."
        )
    return names


def _prepared_manifest(
    imported: ImportedConstraint, name: str, namespace: str | None, options: PrepareOptions
) -> tuple[dict[str, Any], list[str]]:
    manifest = manifest_for(imported, name, namespace)
    if imported.kind is not Kind.JSON:
        return manifest, imported.notes
    # Only now, since the schema is known to be valid.
    with errors_at(imported.source, ConstraintError):
        notes = prepare(imported, options)
    return manifest_for(imported, name, namespace), [*imported.notes, *notes]


def _report(file: ManifestFile, path: str, *, check: bool) -> None:
    tell(*file.notes)
    if not file.changed:
        tell(f"{path} is up to date.")
    elif not check:
        tell(f"{path}: Updated {', '.join(file.changed)}.")
    else:
        typer.echo("\n".join(map(printable, file.differences)).encode())
        tell(f"{path}: Out of date: {', '.join(file.changed)}. To update it, run this without --check.")
        raise typer.Exit(FAILED)
