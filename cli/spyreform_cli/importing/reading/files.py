"""Reads the files to import. They may be far larger than a schema, since only a part is taken."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from spyreform.documents import DocumentError, parse_document
from spyreform.documents.json_text import read_json
from spyreform.documents.limits import exact_fraction
from spyreform.findings import FindingCode
from spyreform_cli.errors import CliError
from spyreform_cli.importing.reading.yaml_scalars import read_with_declared_types
from spyreform_cli.manifests import SUFFIXES
from spyreform_cli.text_files import STDIN, read_text, shown

# Broken JSON is often valid YAML with another meaning.
_JSON = re.compile(r'\s*(\[\s*)?\{\s*("|//|/\*)')
_NEXT_VALUE = re.compile(r"\S")


def title_of(path: Path) -> str:
    return "" if path == STDIN else path.stem.removesuffix(".schema")


def is_json_lines(path: Path) -> bool:
    return path.suffix.lower() in (".jsonl", ".ndjson")


def read_document(path: Path) -> Any:
    """JSON Lines, and Kubernetes resources with --- between them, come as a list."""
    if is_json_lines(path):
        return list(read_values(path))
    if not (text := read_text(path)).strip():
        raise CliError(f"{shown(path)}: It is empty.")
    try:
        return _from_json(text) if path.suffix.lower() == ".json" or _JSON.match(text) else _from_yaml(text)
    except DocumentError as error:
        if path.suffix.lower() in ("", *SUFFIXES):
            raise CliError(f"{shown(path)}: {error}") from error
        raise CliError(
            f"{shown(path)}: Only JSON and YAML are read, so make a JSON Schema of a {path.suffix} file."
            f" If it is one already: {error}"
        ) from error


def read_values(path: Path) -> Iterator[Any]:
    """JSON values one after another, whether on a line each or indented."""
    text, end = read_text(path), 0
    while value := _NEXT_VALUE.search(text, end):
        try:
            end = json.JSONDecoder().raw_decode(text, value.start())[1]
            yield _from_json(text[value.start() : end])
        except json.JSONDecodeError as error:
            raise CliError(
                f"{shown(path)}:{error.lineno}: This is not JSON at column {error.colno}: {error.msg}."
                " Give one JSON value after another, with nothing between them."
            ) from error
        except (RecursionError, ValueError) as error:
            line = text.count("\n", 0, value.start()) + 1
            raise CliError(f"{shown(path)}:{line}: {error}") from error
    if not end:
        raise CliError(f"{shown(path)}: It holds no output.")


def _from_json(text: str) -> Any:
    try:
        return read_json(text)
    except DocumentError as error:
        if error.finding.code != FindingCode.TOO_LARGE:
            raise
        return json.loads(text, parse_float=exact_fraction)


def _from_yaml(text: str) -> Any:
    documents = read_with_declared_types(text)
    if len(documents) == 1:
        return documents[0]
    are_resources = documents and all(isinstance(each, dict) and "kind" in each for each in documents)
    # The reader of schemas explains what is wrong with none, or with several.
    return documents if are_resources else parse_document(text)
