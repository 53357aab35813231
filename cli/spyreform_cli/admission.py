"""Refuses the manifests that `kubectl apply` would refuse for their fields."""

import re
from collections.abc import Iterator
from difflib import get_close_matches
from functools import cache
from typing import Any, NamedTuple, TypeVar

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from spyreform.api.meta import API_VERSION, ObjectMeta
from spyreform.documents import compact_json
from spyreform.findings import FindingCode
from spyreform.model import Model
from spyreform.pointers import child, steps
from spyreform_cli.crd_rules import RuleViolation, violations

Spec = TypeVar("Spec", bound=Model)

_NAME = re.compile(r"(?=.{1,253}$)[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*")
_TOP_LEVEL = {"apiVersion", "kind", "metadata", "spec", "status"}
_CODES = {("StructuredSchema", "/spec"): FindingCode.NOT_ONE_CONSTRAINT}
_IN_PLACE_OF_KUBERNETES_FIELDS = {
    "expression": "Write it as rule.",
    "messageExpression": "Write a fixed text as message.",
    "fieldPath": "Remove it, and name the field in message.",
    "reason": "Remove it. The rule's name identifies a failure.",
}


class FieldError(NamedTuple):
    pointer: str
    """Points to the field in the manifest."""
    message: str
    fix: str
    code: FindingCode = FindingCode.INVALID_MANIFEST


def admit(
    resource: dict[str, Any], spec_type: type[Spec]
) -> tuple[ObjectMeta, Spec | None, list[FieldError]]:
    """The resource's metadata, spec and errors. The spec is None if there is any error."""
    resource = _without_nulls(resource)
    field_errors = list(_envelope_errors(resource))
    try:
        metadata = ObjectMeta.model_validate(resource.get("metadata", {}))
        if not _NAME.fullmatch(metadata.name):
            fix = "Use lower-case letters, digits, - and ."
            field_errors.append(FieldError("/metadata/name", f"{metadata.name!r} is not a valid name.", fix))
    except ValidationError as error:
        metadata = ObjectMeta(name="(unnamed)")
        field_errors += [_field_error("metadata", each, ObjectMeta) for each in error.errors()]
    try:
        spec = spec_type.model_validate_json(
            compact_json(resource.get("spec", {})), strict=True, extra="forbid", by_name=False
        )
    except ValidationError as error:
        return (
            metadata,
            None,
            field_errors + [_field_error("spec", each, spec_type) for each in error.errors()],
        )
    if not field_errors:
        kind = spec_type.__name__.removesuffix("Spec")
        applied = {"metadata": {"name": metadata.name}, "spec": resource.get("spec", {})}
        field_errors += [_rule_error(kind, each) for each in violations(kind, applied)]
    return metadata, None if field_errors else spec, field_errors


def _envelope_errors(resource: dict[str, Any]) -> Iterator[FieldError]:
    if resource.get("apiVersion") != API_VERSION:
        yield FieldError("/apiVersion", "The apiVersion is missing or unknown.", f"Use {API_VERSION}.")
    for key in resource:
        if key not in _TOP_LEVEL:
            yield FieldError(
                child("", key), f"{key} is not a field of the resource.", "Check its indentation."
            )


def _rule_error(kind: str, violation: RuleViolation) -> FieldError:
    problem, _, fix = violation.message.partition(". ")
    place = ".".join(steps(violation.pointer or violation.field_pointer))
    code = _CODES.get((kind, violation.pointer), FindingCode.INVALID_MANIFEST)
    return FieldError(violation.field_pointer, f"{place}: {problem}.", fix and f"{fix}.", code)


def _field_error(section: str, error: ErrorDetails, model: type[Model]) -> FieldError:
    path = [section, *error["loc"]]
    name, key, value = ".".join(map(str, path)), str(path[-1]), error["input"]
    message, fix = f"{name}: {error['msg']}.", ""
    if error["type"] == "extra_forbidden":
        near = get_close_matches(key, _field_names(model) - {key}, n=1)
        message = f"{name} is not a field."
        fix = f"Did you mean {near[0]}?" if near else "Check its indentation."
        if "validations" in path:
            fix = _IN_PLACE_OF_KUBERNETES_FIELDS.get(key, fix)
    elif error["type"] == "string_type" and isinstance(value, dict | list):
        message = f"{name} must be text, because the API server would reorder an object's keys."
        fix = (
            f"Write `{key}: |` and keep the lines below it."
            if isinstance(path[-1], str)
            else "Put it in quotes."
        )
    elif error["type"] == "string_type":
        message = f"{name} must be text, and kubectl reads it as {compact_json(value)}."
        fix = "Put it in quotes."
    return FieldError(child("", *path), message, fix)


@cache
def _field_names(model: type[Model]) -> frozenset[str]:
    schema = model.model_json_schema()
    return frozenset(
        name for each in [schema, *schema.get("$defs", {}).values()] for name in each.get("properties", ())
    )


def _without_nulls(value: Any) -> Any:
    """The API server treats a field that is null as one that is absent."""
    if isinstance(value, dict):
        return {key: _without_nulls(item) for key, item in value.items() if item is not None}
    return [_without_nulls(item) for item in value] if isinstance(value, list) else value
