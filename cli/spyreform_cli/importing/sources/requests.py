"""Imports the constraint of a saved request to an OpenAI, Anthropic or vLLM server."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from spyreform.constraint import Kind
from spyreform.documents import DocumentError, compact_json, parse_document
from spyreform_cli.errors import CliError, errors_at
from spyreform_cli.importing.constraint import ImportedConstraint
from spyreform_cli.importing.reading.files import title_of
from spyreform_cli.importing.rewrites.bundling import bundle
from spyreform_cli.importing.sources.picks import check_selection
from spyreform_cli.text_files import shown

Json = dict[str, Any]

_LEGACY = {f"guided_{kind}": kind for kind in Kind} | {"structural_tag": Kind.STRUCTURAL_TAG}
_FIELDS = {"response_format", "structured_outputs", "output_config", "output_format", "tools", *_LEGACY}
_LIMITS = ("max_completion_tokens", "max_output_tokens", "max_tokens")
_COUNT = re.compile(r"([1-9][0-9]{0,17})(\.0)?")
_WRAPPERS = ("body", "params")


def is_request(document: Any) -> bool:
    body = next(_bodies(document), {})
    return "model" in body or bool(body.keys() & _FIELDS) or any(_constraints(body)) or any(_tools(body))


def is_batch_line(value: Any) -> bool:
    return "custom_id" in _object(value) and any(_object(value.get(name)) for name in _WRAPPERS)


def from_request(path: Path, document: Any, picks: Sequence[str]) -> list[ImportedConstraint]:
    """The requests of a batch mostly share one constraint. The first with it gives the token limit."""
    found: dict[str, ImportedConstraint] = {}
    for body in _bodies(document):
        # Some servers take -1 for no limit.
        limit = next(
            (int(count[1]) for name in _LIMITS if (count := _COUNT.fullmatch(str(body.get(name))))), None
        )
        for each in _chosen(body, picks, shown(path)):
            found.setdefault(compact_json([each.title, each.constraint]), replace(each, max_tokens=limit))
    return [
        replace(each, title=each.title or title_of(path), constraint=_read(path, each))
        for each in found.values()
    ]


def _bodies(document: Any) -> Iterator[Json]:
    """A line of a batch wraps the body, and a client's keyword arguments keep vLLM's fields apart."""
    requests = _object(document).get("requests", document)
    if not (isinstance(requests, list) and requests):
        requests = [document]
    elif all(any(_tools({"tools": [each]})) for each in requests):
        requests = [{"tools": requests}]
    for request in map(_object, requests):
        body = next(filter(None, (_object(request.get(name)) for name in _WRAPPERS)), request)
        yield {
            key: value for key, value in (body | _object(body.get("extra_body"))).items() if value is not None
        }


def _chosen(body: Json, picks: Sequence[str], file: str) -> list[ImportedConstraint]:
    constraints = list(_constraints(body))
    tools = {tool.title: tool for tool in _tools(body)}
    choice = _object(body.get("tool_choice") or body.get("function_call"))
    # As in vLLM, a forced tool sets a response format aside.
    if not picks and (forced := _object(choice.get("function")).get("name") or choice.get("name")):
        picks = [str(forced)]
    if picks or (len(tools) > 1 and not constraints):
        check_selection(picks, tools, "tools", file)
        return [tools[name] for name in picks]
    if any(
        (each.kind, each.constraint) != (constraints[0].kind, constraints[0].constraint)
        for each in constraints
    ):
        raise CliError(f"{file}: The request has different constraints. Remove all but one.")
    if not constraints and not tools:
        raise CliError(
            f"{file}: The request has no schema, regex, choice, grammar or tool. To infer a schema from"
            " answers, save some and use --from examples."
        )
    return constraints[:1] or list(tools.values())


def _constraints(body: Json) -> Iterator[ImportedConstraint]:
    formats = [
        body.get("response_format"),
        _object(body.get("text")).get("format"),
        _object(body.get("output_config")).get("format"),
        body.get("output_format"),
        body,  # A format is often saved without its request.
    ]
    for format in map(_object, formats):
        wrapper = _object(format.get("json_schema")) or format
        if format.get("type") == "structural_tag":
            yield ImportedConstraint("", format, Kind.STRUCTURAL_TAG)
        elif isinstance(wrapper.get("schema"), dict):
            yield _named(wrapper, wrapper["schema"])
    outputs = _object(body.get("structured_outputs"))
    yield from (ImportedConstraint("", outputs[kind], kind) for kind in Kind if outputs.get(kind) is not None)
    yield from (ImportedConstraint("", body[field], kind) for field, kind in _LEGACY.items() if field in body)


def _tools(body: Json) -> Iterator[ImportedConstraint]:
    tools = body.get("tools") or body.get("functions")
    for tool in map(_object, tools if isinstance(tools, list) else [body]):
        function = _object(tool.get("function")) or tool
        if schema := _object(
            function.get("parameters") or function.get("input_schema") or function.get("inputSchema")
        ):
            yield _named(function, schema)


def _named(wrapper: Json, schema: Json) -> ImportedConstraint:
    name, description = str(wrapper.get("name") or ""), str(wrapper.get("description") or "")
    return ImportedConstraint(name, schema, description=description)


def _read(path: Path, imported: ImportedConstraint) -> Any:
    constraint = imported.constraint
    if imported.kind in (Kind.JSON, Kind.STRUCTURAL_TAG) and isinstance(constraint, str):
        with errors_at(f"{shown(path)}: In the text of its constraint", DocumentError):
            constraint = parse_document(constraint)
    return bundle(path, constraint) if imported.kind is Kind.JSON else constraint


def _object(value: Any) -> Json:
    return value if isinstance(value, dict) else {}
