"""Reads the schemas to generate for from manifests."""

from collections.abc import Sequence

from spyreform.analysis.rejections import explain_invalid
from spyreform.constraint import Kind
from spyreform.definition import Definition
from spyreform.documents.json_text import read_json
from spyreform.findings import ConstraintError
from spyreform.validation import OutputValidator
from spyreform.verdict import Verdict
from spyreform_cli.errors import CliError
from spyreform_cli.generate.schemas import RegisteredSchema, is_wanted
from spyreform_cli.manifests import SchemaManifest
from spyreform_cli.results import Result, read_definition


def from_manifests(
    manifests: Sequence[SchemaManifest], namespace: str | None, wanted: Sequence[str]
) -> list[RegisteredSchema]:
    """`namespace` is for the manifests that name none. Raises CliError, with every fault."""
    schemas: dict[str, RegisteredSchema] = {}
    faults: list[str] = []
    for manifest in manifests:
        name = manifest.metadata.name
        home = manifest.metadata.namespace if manifest.names_namespace else namespace
        if not is_wanted(home, name, wanted):
            continue
        if isinstance(definition := _usable_definition(manifest), Result):
            faults += definition.messages
            continue
        schema = RegisteredSchema(
            namespace=home,
            name=name,
            revision=definition.revision,
            constraint=definition.constraint,
            description=definition.description,
            deprecated=definition.deprecated,
            origin=manifest.origin.place(),
        )
        if (first := schemas.setdefault(schema.key, schema)).revision != schema.revision:
            faults.append(
                f"{schema.origin}: {schema.key} is also at {first.origin}, with another revision."
                " Give each a namespace, or generate for one of them at a time."
            )
    if faults:
        raise CliError(*faults)
    return list(schemas.values())


def _usable_definition(manifest: SchemaManifest) -> Definition | Result:
    if isinstance(definition := read_definition(manifest), Result):
        return definition
    constraint = definition.constraint
    try:
        OutputValidator(constraint)
    except ConstraintError as error:
        finding = error.finding
        if constraint.kind is Kind.JSON:
            finding = explain_invalid(finding, read_json(constraint.text))
        return Result.from_verdicts(manifest, definition.revision, [Verdict(findings=[finding])])
    return definition
