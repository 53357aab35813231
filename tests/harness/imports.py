"""`spyreform import`, for tests in any tier."""

from typer.testing import CliRunner

from hack.machine import ROOT
from spyreform.documents import parse_document
from spyreform_cli.importing.subschemas import unused_definitions
from spyreform_cli.main import app
from spyreform_cli.manifests import schemas_in

OPENAPI = ROOT / "tests/data/import-openapi.yaml"
LABELLED_COMPONENTS = {
    name: each
    for name, each in parse_document(OPENAPI.read_text())["components"]["schemas"].items()
    if "x-valid" in each
}


def run_import(*arguments, input=None):
    return CliRunner().invoke(app, ["import", *map(str, arguments)], input=input, catch_exceptions=False)


def imported_schema(*arguments):
    result = run_import(*arguments)
    assert result.exit_code == 0, result.stderr
    [manifest] = schemas_in("imported.yaml", result.stdout)
    return parse_document(manifest.resource.spec.json_schema)


def with_only(schema, *names):
    """The schema of an object that has just these of its properties."""
    definitions = dict(schema["$defs"])
    part = {
        "type": "object",
        "properties": {name: schema["properties"][name] for name in names},
        "required": list(names),
        "additionalProperties": False,
        "$defs": definitions,
    }
    for _, name in unused_definitions(part, []):
        del definitions[name]
    return part
