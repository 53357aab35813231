"""Which importer reads which source."""

from collections.abc import Sequence
from dataclasses import replace
from enum import StrEnum
from pathlib import Path
from typing import Any

from spyreform_cli.errors import CliError
from spyreform_cli.importing.constraint import ImportedConstraint
from spyreform_cli.importing.reading.files import is_json_lines, read_document, read_values
from spyreform_cli.importing.sources.crd import from_crd, is_crd
from spyreform_cli.importing.sources.examples import from_outputs
from spyreform_cli.importing.sources.json_schema import from_schema, is_schema
from spyreform_cli.importing.sources.openapi import from_openapi, is_openapi
from spyreform_cli.importing.sources.pydantic.classes import from_class, is_class
from spyreform_cli.importing.sources.requests import from_request, is_batch_line, is_request
from spyreform_cli.importing.sources.zod import from_zod, is_script
from spyreform_cli.text_files import shown


class SourceType(StrEnum):
    SCHEMA = "schema"
    PYDANTIC = "pydantic"
    ZOD = "zod"
    OPENAPI = "openapi"
    CRD = "crd"
    REQUEST = "request"
    EXAMPLES = "examples"


# In the order in which they are recognised: a Swagger document has definitions, as a schema does.
_DOCUMENTS = {
    SourceType.OPENAPI: (is_openapi, from_openapi),
    SourceType.CRD: (is_crd, from_crd),
    SourceType.SCHEMA: (is_schema, from_schema),
    SourceType.REQUEST: (is_request, from_request),
}


def import_sources(
    sources: Sequence[str],
    source_type: SourceType | None,
    picks: Sequence[str],
    python: Path,
    split_lists: bool | None,
) -> list[ImportedConstraint]:
    for source in sources:
        if source.startswith(("http://", "https://")):
            raise CliError(f"{source}: Nothing is fetched. Save it, and import the file.")
    if source_type is None and all(_holds_outputs(Path(source)) for source in sources):
        source_type = SourceType.EXAMPLES
    if source_type is SourceType.EXAMPLES:
        _refuse_picks(picks, sources[0])
        inferred = from_outputs([Path(source) for source in sources], split_lists)
        return [replace(inferred, source=shown(Path(sources[0])))]
    return [
        replace(each, source=shown(Path(source)))
        for source in sources
        for each in _import_source(source, source_type, picks, python)
    ]


def _holds_outputs(path: Path) -> bool:
    return is_json_lines(path) and not is_batch_line(next(read_values(path)))


def _import_source(
    source: str, source_type: SourceType | None, picks: Sequence[str], python: Path
) -> list[ImportedConstraint]:
    if source_type is SourceType.ZOD or (source_type is None and is_script(source)):
        _refuse_picks(picks, source)
        return [from_zod(source)]
    if source_type is SourceType.PYDANTIC or (source_type is None and is_class(source)):
        _refuse_picks(picks, source)
        return [from_class(source, python)]
    document = read_document(path := Path(source))
    _, importer = _DOCUMENTS[source_type or _recognised(path, document)]
    return importer(path, document, picks)


def _refuse_picks(picks: Sequence[str], source: str) -> None:
    if picks:
        raise CliError(
            f"{source}: --pick chooses from a schema, an OpenAPI document, a CRD or a request only."
        )


def _recognised(path: Path, document: Any) -> SourceType:
    if isinstance(document, dict) and document.get("kind") == "StructuredSchema":
        raise CliError(f"{shown(path)}: It is a StructuredSchema already. Try it with `spyreform check`.")
    for source_type, (fits, _) in _DOCUMENTS.items():
        if fits(document):
            return source_type
    raise CliError(
        f"{shown(path)}: It does not look like a JSON Schema, an OpenAPI document, a CRD or a request."
        " If it is an example output, add --from examples; else name its kind with --from."
    )
