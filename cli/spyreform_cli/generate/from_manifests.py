"""Reads the schemas to generate for from manifests."""

from collections.abc import Sequence

from spyreform.definition import Definition
from spyreform.findings import ConstraintError
from spyreform_cli.definitions import InvalidSchemaError, locate, read_definition, require_valid
from spyreform_cli.errors import CliError
from spyreform_cli.generate.schemas import RegisteredSchema, is_wanted
from spyreform_cli.manifests import SchemaManifest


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
        try:
            definition = _usable_definition(manifest)
        except InvalidSchemaError as error:
            faults += error.args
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


def _usable_definition(manifest: SchemaManifest) -> Definition:
    definition = read_definition(manifest)
    try:
        require_valid(definition.constraint)
    except ConstraintError as error:
        raise InvalidSchemaError(manifest, locate(manifest, error.finding)) from error
    return definition
