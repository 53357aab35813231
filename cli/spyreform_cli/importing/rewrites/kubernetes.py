"""Restates the `x-kubernetes-*` extensions of one subschema."""

from spyreform_cli.importing.notes import add_note, not_carried_over
from spyreform_cli.importing.subschemas import Schema, as_list

_PREFIX = "x-kubernetes-"


def with_extensions_restated(original: Schema) -> Schema:
    schema = {key: value for key, value in original.items() if not key.startswith(_PREFIX)}
    extension = {key.removeprefix(_PREFIX): value for key, value in original.items() if key not in schema}
    # Kubernetes' own Swagger document says it with a format, on the type string.
    if extension.get("int-or-string") is True or schema.get("format") == "int-or-string":
        schema.pop("format", None)
        schema["type"] = ["integer", "string"]
        if schema.get("anyOf") == [{"type": "integer"}, {"type": "string"}]:
            del schema["anyOf"]
    if extension.get("embedded-resource") is True:
        schema = as_resource(schema, {"type": "string", "minLength": 1}, {"type": "string", "minLength": 1})
    if extension.get("preserve-unknown-fields") is True and (
        "properties" in schema or schema.get("type") == "object"
    ):
        schema.setdefault("additionalProperties", True)
    if extension.get("list-type") == "set":
        schema["uniqueItems"] = True
    if isinstance(keys := extension.get("list-map-keys"), list):
        add_note(schema, not_carried_over(f"That no two items have the same {' and '.join(map(str, keys))}"))
    for each in as_list(extension.get("validations")):
        rule = " ".join(str(each.get("rule") if isinstance(each, dict) else each).split())
        add_note(schema, not_carried_over(f"The rule `{rule}` of x-kubernetes-validations"))
    return schema


def as_resource(schema: Schema, api_version: Schema, kind: Schema) -> Schema:
    """The API server demands these fields of a resource, whether or not its schema declares them."""
    properties, required = schema.get("properties", {}), schema.get("required", [])
    if not isinstance(properties, dict) or not isinstance(required, list):
        return schema
    header = {"apiVersion": api_version, "kind": kind}
    for name, rules in header.items():
        header[name] = rules | properties[name] if isinstance(properties.get(name), dict) else rules
    metadata = properties.get("metadata", {"type": "object"})
    if isinstance(metadata, dict) and "properties" in metadata:
        metadata = metadata | {"additionalProperties": True}
    others = {name: each for name, each in properties.items() if name not in (*header, "metadata")}
    return schema | {
        "type": "object",
        "properties": header | {"metadata": metadata} | others,
        "required": [*header, *(name for name in required if name not in list(header))],
    }
