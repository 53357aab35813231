"""An OpenAPI 3.1 document of chat completions by name."""

import json
from collections.abc import Sequence
from typing import Any

from spyreform.model import digest
from spyreform_cli.generate.comments import NOTICE, about_call
from spyreform_cli.generate.components import component, components
from spyreform_cli.generate.names import TypeNames
from spyreform_cli.generate.schemas import RegisteredSchema

_STRING = {"type": "string"}
_ERRORS = {
    "404": "The deployment has no schema of that name (`schema_not_found`).",
    "409": "The deployment serves another revision (`revision_mismatch`).",
    "422": "The model gave no valid answer (`output_invalid` or `output_truncated`).",
    "default": "Any other error.",
}


def openapi_document(schemas: Sequence[RegisteredSchema]) -> str:
    names = TypeNames(schemas)
    # "Error" is reserved, so no schema has it.
    described = {"Error": _object(error=_object(message=_STRING))}
    described["Error"]["properties"]["error"]["properties"]["code"] = {"type": ["string", "integer", "null"]}
    requests, completions = [], []
    for schema in schemas:
        name = names.roots[schema.key]
        request, completion = names.take(f"{name}Request"), names.take(f"{name}Completion")
        described |= components(schema.answer_schema(), name, names)
        described |= {request: _request(schema), completion: _completion(schema, name)}
        requests.append(component(request))
        completions.append(component(completion))
    # OpenAPI has one operation for a path, so the schemas are alternatives within it.
    operation = {
        "operationId": "createChatCompletion",
        "summary": "Ask for an answer that follows a registered schema.",
        "requestBody": {"required": True, **_content({"oneOf": requests})},
        "responses": {
            "200": {
                "description": "A valid answer.",
                "headers": {
                    "X-Spyreform-Schema": {"description": "`namespace/name@revision`", "schema": _STRING}
                },
                **_content({"anyOf": completions}),
            },
            **{
                status: {"description": meaning, **_content(component("Error"))}
                for status, meaning in _ERRORS.items()
            },
        },
    }
    version = digest(" ".join(each.reference for each in schemas).encode())
    document = {
        "openapi": "3.1.0",
        "info": {"title": "Spyreform schemas", "description": NOTICE, "version": version},
        "security": [{"key": []}, {}],
        "paths": {"/v1/chat/completions": {"post": operation}},
        "components": {
            "securitySchemes": {"key": {"type": "http", "scheme": "bearer"}},
            "schemas": described,
        },
    }
    return json.dumps(document, indent=2, ensure_ascii=False, default=float) + "\n"


def _request(schema: RegisteredSchema) -> dict[str, Any]:
    request = _object(
        model=_STRING,
        messages={"type": "array", "items": {"type": "object"}},
        structured_outputs=_object(name={"type": "string", "const": schema.reference}),
    )
    about = {"description": "\n".join(about_call(schema, "Deprecated:"))}
    return about | ({"deprecated": True} if schema.deprecated else {}) | request


def _completion(schema: RegisteredSchema, name: str) -> dict[str, Any]:
    embedded = {**_STRING, "contentMediaType": "application/json", "contentSchema": component(name)}
    message = _object(content=embedded if schema.is_json else component(name))
    return _object(choices={"type": "array", "items": _object(message=message)})


def _object(**properties: Any) -> dict[str, Any]:
    return {"type": "object", "properties": properties, "required": list(properties)}


def _content(schema: dict[str, Any]) -> dict[str, Any]:
    return {"content": {"application/json": {"schema": schema}}}
