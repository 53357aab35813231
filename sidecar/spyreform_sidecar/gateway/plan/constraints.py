"""Finds every constraint that a request asks for, in whichever field, and takes it out of the body."""

import json
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from spyreform.api.schema import MAX_TEXT_LENGTH
from spyreform.constraint import Constraint, Kind
from spyreform.documents import compact_json
from spyreform_sidecar.gateway.bodies import Json
from spyreform_sidecar.gateway.check.rendering import RenderFormat
from spyreform_sidecar.gateway.errors import ApiError, conflict, invalid_field, unsupported

ANY_OBJECT = Constraint(kind=Kind.JSON, text='{"type":"object"}')
RENDER = "structured_outputs.render"

# vLLM dropped these in 0.12, and now answers them with unconstrained text.
_RETIRED_FIELDS = {
    "guided_json": Kind.JSON,
    "guided_regex": Kind.REGEX,
    "guided_choice": Kind.CHOICE,
    "guided_grammar": Kind.GRAMMAR,
    "structural_tag": Kind.STRUCTURAL_TAG,
}
_KINDS = {kind.value: kind for kind in Kind}
_DEPLOYMENTS_OWN = (
    "The engine ignores it. Whitespace follows the deployment's structuredOutputs.whitespace, "
    "and all else belongs in the constraint."
)


@dataclass(frozen=True, slots=True)
class InlineConstraint:
    """A constraint that the request spells out. It is not read any further if a name wins over it."""

    param: str
    kind: Kind
    value: Any
    json_mode: bool = False
    """`json_object`, which is no schema of the caller's."""

    def constraint(self) -> Constraint:
        if self.json_mode:
            return ANY_OBJECT
        if isinstance(self.value, str):
            self._require_short(self.value)
        try:
            text = self._text()
            text.encode()
        except (ValueError, RecursionError) as error:
            raise invalid_field(self.param, f"valid JSON ({error})") from None
        self._require_short(text)
        return Constraint(kind=self.kind, text=text)

    def _require_short(self, text: str) -> None:
        if len(text) > MAX_TEXT_LENGTH:
            message = f"`{self.param}` has more than {MAX_TEXT_LENGTH} characters."
            raise ApiError(413, "request_too_large", message, param=self.param)

    def _text(self) -> str:
        match self.kind, self.value:
            case Kind.REGEX | Kind.GRAMMAR, str(text) if text:
                return text
            case Kind.REGEX | Kind.GRAMMAR, _:
                raise invalid_field(self.param, "a string that is not empty")
            case Kind.CHOICE, [_, *_] if all(isinstance(choice, str) for choice in self.value):
                return compact_json(self.value)
            case Kind.CHOICE, _:
                raise invalid_field(self.param, "a list of at least one string")
        document = json.loads(self.value) if isinstance(self.value, str) else self.value
        if not isinstance(document, dict):
            raise invalid_field(self.param, "an object, or the JSON text of one")
        return compact_json(document)


@dataclass(slots=True)
class RequestedConstraints:
    names: dict[str, str] = field(default_factory=dict)
    """References, by the field that holds them."""
    inline: list[InlineConstraint] = field(default_factory=list)
    rendering: RenderFormat | None = None

    def add_name(self, param: str, name: Any) -> None:
        if not isinstance(name, str):
            raise invalid_field(param, "a format with a `schema`, or with the `name` of a registered one")
        self.names[param] = name

    def only_inline(self) -> Constraint:
        first, *others = self.inline
        constraint = first.constraint()
        for other in others:
            if other.constraint() != constraint:
                raise conflict(first.param, other.param)
        return constraint


def take_constraints(body: Json) -> RequestedConstraints:
    """Looks in the fields of every API, because the engine silently ignores those of another route."""
    requested = RequestedConstraints()
    if (options := body.pop("structured_outputs", None)) is not None:
        _read_structured_outputs(options, requested)
    for param, output_format in _take_formats(body):
        _read_format(param, output_format, requested)
    for param in _RETIRED_FIELDS.keys() & body.keys():
        if (value := body.pop(param)) is not None:
            requested.inline.append(InlineConstraint(param, _RETIRED_FIELDS[param], value))
    if body.get("guided_whitespace_pattern") is not None:
        raise unsupported("guided_whitespace_pattern", _DEPLOYMENTS_OWN)
    if body.get("function_call") not in (None, "none", "auto"):
        raise unsupported("function_call", "The engine ignores it. Use `tools` and `tool_choice`.")
    if body.get("functions") and body.get("function_call") != "none":
        raise unsupported("functions", "The engine would not show them to the model. Use `tools`.")
    return requested


def _take_formats(body: Json) -> Iterator[tuple[str, Any]]:
    for param in ("response_format", "output_format"):
        if (output_format := body.pop(param, None)) is not None:
            yield param, output_format
    for param in ("text", "output_config"):
        holder = body.get(param)
        if isinstance(holder, dict) and (output_format := holder.pop("format", None)) is not None:
            yield f"{param}.format", output_format


def _read_structured_outputs(options: Any, requested: RequestedConstraints) -> None:
    if not isinstance(options, dict):
        raise invalid_field("structured_outputs", "an object")
    for key, value in options.items():
        if value is None:
            continue
        if key == "name":
            requested.add_name("structured_outputs.name", value)
        elif key == "render":
            if value not in ("json", *RenderFormat):
                raise invalid_field(RENDER, f"one of json, {', '.join(RenderFormat)}")
            requested.rendering = None if value == "json" else RenderFormat(value)
        elif key in _KINDS:
            requested.inline.append(InlineConstraint(f"structured_outputs.{key}", _KINDS[key], value))
        elif key == "json_object":
            if value is not True:
                raise invalid_field("structured_outputs.json_object", "true")
            requested.inline.append(
                InlineConstraint("structured_outputs.json_object", Kind.JSON, None, json_mode=True)
            )
        elif value is not False:
            raise unsupported(f"structured_outputs.{key}", _DEPLOYMENTS_OWN)
    if not (requested.names or requested.inline or options.get("render")):
        raise invalid_field("structured_outputs", f"given one of name, json_object, {', '.join(_KINDS)}")


def _read_format(param: str, output_format: Any, requested: RequestedConstraints) -> None:
    match output_format.get("type", "json_schema") if isinstance(output_format, dict) else None:
        case "text" | "json_object" if output_format.get("schema") or output_format.get("json_schema"):
            raise invalid_field(f"{param}.type", "json_schema in a format that has a schema")
        case "text":
            pass
        case "json_object":
            requested.inline.append(InlineConstraint(param, Kind.JSON, None, json_mode=True))
        case "structural_tag":
            requested.inline.append(InlineConstraint(param, Kind.STRUCTURAL_TAG, output_format))
        case "json_schema":
            described = output_format.get("json_schema") if param == "response_format" else output_format
            if not isinstance(described, dict):
                raise invalid_field(f"{param}.json_schema", "an object")
            if described.get("schema") is None:
                requested.add_name(param, described.get("name"))
            else:
                requested.inline.append(InlineConstraint(param, Kind.JSON, described["schema"]))
        case _:
            raise invalid_field(param, "an object of type text, json_object, json_schema or structural_tag")
