"""Imports a Zod 4 schema that a TypeScript or JavaScript module exports."""

import re
from pathlib import Path

from spyreform.schema.keywords import subschemas
from spyreform_cli.errors import CliError
from spyreform_cli.importing.constraint import ImportedConstraint
from spyreform_cli.importing.notes import not_carried_over
from spyreform_cli.importing.regexes.urls import url_pattern
from spyreform_cli.importing.rewrites.bundling import bundle
from spyreform_cli.importing.sources.workers import WorkerFailedError, run_worker
from spyreform_cli.importing.subschemas import restrict
from spyreform_cli.text_files import read_text

_WORKER = Path(__file__).with_name("zod_worker.mjs")
_URL_SCHEMES = "x-zod-url"
_SCRIPT = re.compile(r"(.+\.[cm]?[jt]sx?)(?::([\w$]+))?", re.IGNORECASE)
_CANNOT_LOAD = re.compile(r"\[ERR_|SyntaxError")
_OTHER_WAYS = "Or import a JSON Schema: Zod has z.toJSONSchema(), and ts-json-schema-generator reads types."


def is_script(source: str) -> bool:
    return bool(_SCRIPT.fullmatch(source))


def from_zod(source: str) -> ImportedConstraint:
    if not (parts := _SCRIPT.fullmatch(source)) or not parts[2]:
        raise CliError(f"{source}: Name an exported Zod schema, as in schemas.ts:Ticket. {_OTHER_WAYS}")
    path, name = Path(parts[1]), parts[2]
    read_text(path)  # Node would blame its own lack of the folder.
    node = ["node", "--input-type=module", "-e", _WORKER.read_text(encoding="utf-8")]
    try:
        # From the module's folder, so that the worker finds the same Zod as the module does.
        description = run_worker([*node, Path.cwd(), path.resolve(), name], source, path.resolve().parent)
    except CliError as error:
        if isinstance(error, WorkerFailedError) and not _CANNOT_LOAD.search(str(error)):
            raise
        raise CliError(
            f"{error} Node.js 22.18 or later must be able to load the module, and Zod 4. {_OTHER_WAYS}"
        ) from error
    for _, each in subschemas(description["schema"]):
        if _URL_SCHEMES in each:
            each.pop("format", None)
            restrict(each, {"pattern": url_pattern(each.pop(_URL_SCHEMES), needs_host=False)})
    return ImportedConstraint(
        path.stem if name == "default" else name.removesuffix("Schema") or name,
        bundle(path, description["schema"]),
        tolerant_clients=description["tolerant"],
        notes=[f"{pointer}: {not_carried_over(what)}" for pointer, what in description["lost"]],
    )
