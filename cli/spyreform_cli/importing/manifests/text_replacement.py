"""Replaces the constraint in a manifest's text, and leaves every other character as it is."""

import json
import re
from dataclasses import dataclass
from typing import Any

import yaml

from spyreform.documents import DocumentError
from spyreform.documents.kubectl_text import read_stream
from spyreform.documents.yaml_writer import to_yaml
from spyreform.pointers import follow, steps
from spyreform_cli.errors import CliError
from spyreform_cli.manifests import CONSTRAINT_FIELDS, SchemaManifest

_LINE_BREAK = re.compile(r"\r\n|\n|\r")
_BLOCK_HEADER = re.compile(r"((?:[&!]\S*\s+)*)(?:[|>][-+0-9]*([ \t]+#[^\r\n]*)?)?")
_REST_OF_LINE = re.compile(r"[^\r\n]*")
# For the marks' sake, each stands in for one character that PyYAML's own scanner stumbles over.
_SCANNABLE = str.maketrans({"\t": " ", "\ufeff": "\n"})


@dataclass(frozen=True)
class _SpecField:
    """A key of `spec`, and its value."""

    key: yaml.Node
    value: yaml.Node
    is_flow: bool


def constraint_in(spec: dict[str, Any]) -> dict[str, Any]:
    return {field: spec[field] for field in CONSTRAINT_FIELDS if field in spec}


def written_constraint(manifest: SchemaManifest) -> dict[str, Any]:
    """Its one field. It is not validated, since a manifest with a fault can be updated all the same."""
    spec = follow(manifest.origin.document.value, manifest.origin.pointer).get("spec")
    fields = constraint_in(spec) if isinstance(spec, dict) else {}
    if len(fields) != 1:
        raise CliError(
            f"{manifest.origin.place('/spec')}: {manifest.metadata.name} has {len(fields)} constraints."
            f" Give its spec exactly one of {', '.join(CONSTRAINT_FIELDS)}."
        )
    return fields


def with_constraint(text: str, manifest: SchemaManifest, field: str, value: Any) -> str:
    documents = read_stream(text)
    index = documents.index(manifest.origin.document)
    [old_field] = written_constraint(manifest)
    # Through JSON, so that what an alias shares is no longer one object.
    expected = json.loads(json.dumps([each.value for each in documents], default=str))
    spec = follow(expected[index], f"{manifest.origin.pointer}/spec")
    del spec[old_field]
    spec[field] = value
    try:
        root = list(yaml.compose_all(text.translate(_SCANNABLE), Loader=yaml.BaseLoader))[index]
        updated = _replaced(
            text, _entry(root, [*steps(manifest.origin.pointer), "spec", old_field]), field, value
        )
        if [each.value for each in read_stream(updated)] == expected:
            return updated
    except (yaml.YAMLError, LookupError, DocumentError):
        pass
    raise CliError(
        f"{manifest.origin.place('/spec')}: Its {old_field} cannot be replaced without changing something"
        " else. Write it out under `spec` with no YAML alias, and put --- between documents."
    )


def _entry(node: Any, path: list[str]) -> _SpecField:
    for step in path:
        if isinstance(node, yaml.SequenceNode):
            node = node.value[int(step)]
        else:
            entry = {key.value: _SpecField(key, value, bool(node.flow_style)) for key, value in node.value}[
                step
            ]
            node = entry.value
    if entry.value.start_mark.index < entry.key.end_mark.index:
        raise LookupError("It is an alias.")
    return entry


def _replaced(text: str, entry: _SpecField, field: str, value: Any) -> str:
    key_start, key_end = entry.key.start_mark.index, entry.key.end_mark.index
    start, end = entry.value.start_mark.index, _end(text, entry.value)
    before = text[:key_start] + text[key_start:key_end].replace(entry.key.value, field)
    header = _BLOCK_HEADER.match(text, start)
    anchor, comment = header.groups("") if header and isinstance(entry.value, yaml.ScalarNode) else ("", "")
    if entry.is_flow:
        return before + text[key_end:start] + anchor + json.dumps(value, ensure_ascii=False) + text[end:]
    first, *lines = to_yaml({field: value}).removeprefix(f"{field}:").removesuffix("\n").split("\n")
    # A comment after the old value moves up, since after a block it would become part of the text.
    rest = _REST_OF_LINE.match(text, end)
    comments = [comment, rest[0] if rest else "", *re.findall(r"\s#[^\r\n]*", text[key_end:start])]
    line_break = (_LINE_BREAK.search(text, key_end) or _LINE_BREAK.search(text) or "\n")[0]
    indent = " " * entry.key.start_mark.column
    head = f":{f' {anchor.strip()}' if anchor else ''}{first}{''.join(filter(str.strip, comments))}"
    after = text[rest.end() if rest else end :] or line_break * bool(lines)
    return before + line_break.join([head, *(indent + line if line else "" for line in lines)]) + after


def _end(text: str, node: yaml.Node) -> int:
    """Before the blank lines and comments that follow it."""
    if isinstance(node, yaml.CollectionNode) and not node.flow_style:
        last = node.value[-1]
        return _end(text, last[1] if isinstance(node, yaml.MappingNode) else last)
    start: int = node.start_mark.index
    return start + len(text[start : node.end_mark.index].rstrip())
