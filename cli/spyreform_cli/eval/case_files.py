"""Reads cases from a JSON Lines file."""

import json
import re
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from spyreform.api.schema import Case
from spyreform.constraint import Constraint, Kind
from spyreform.documents import compact_json, strict_json
from spyreform.evaluation import Grader
from spyreform_cli.errors import CliError
from spyreform_cli.manifests import read_texts
from spyreform_cli.terminal import tell

MAX_FAULTS = 10

_FIELDS = [field.alias or name for name, field in Case.model_fields.items()]
# Not `splitlines`: a JSON string may hold U+2028 as it is.
_LINE_END = re.compile(r"\r\n?|\n")
_PROMPT_FIELDS = {"prompt", "messages"}
_OTHER_NAMES = {"input": "prompt", "question": "prompt", "output": "expect", "answer": "expect"}


def read_cases(file: Path, constraint: Constraint) -> list[Grader]:
    """Raises CliError, with a line for each of the first faults."""
    if file.is_dir():
        raise CliError(f"{file}: This is a folder. --cases takes one file.")
    [(name, text)] = read_texts([file])
    _refuse_other_layouts(name, text)
    graders, faults, ignored = [], [], set[str]()
    first_lines: dict[str, int] = {}
    for number, line in enumerate(_LINE_END.split(text), 1):
        if not line.strip():
            continue
        try:
            fields = _without_empty_cells(_parse(line), constraint.kind)
            ignored |= _extra_fields(fields)
            case = _case({"name": f"line-{number}"} | fields, constraint.kind)
            if (first := first_lines.setdefault(case.name, number)) != number:
                raise ValueError(f"The case {case.name!r} is also on line {first}. Rename one of them.")
            graders.append(Grader(case, constraint))
        except ValueError as error:
            faults.append(f"{name}:{number}: {error}")
    if len(faults) > MAX_FAULTS:
        faults[MAX_FAULTS:] = [f"{name}: {len(faults) - MAX_FAULTS} more lines have faults."]
    if faults:
        raise CliError(*faults)
    if not graders:
        raise CliError(f"{name}: It holds no case.")
    if ignored:
        tell(f"{name}: These fields are ignored: {', '.join(sorted(ignored))}.")
    return graders


def _refuse_other_layouts(name: str, text: str) -> None:
    """A JSON list or an indented object would otherwise get a fault for every line."""
    if text.lstrip().startswith("["):
        raise CliError(f"{name}:1: This is a JSON list. Put a case on each line, as `jq -c '.[]'` does.")
    if re.match(r"\s*\{\s*[\r\n]", text):
        raise CliError(f"{name}:1: A case spans several lines. Put each on one, as `jq -c .` does.")


def _parse(line: str) -> dict[str, Any]:
    # Files that were joined with `cat` keep each part's byte order mark.
    if not (line := line.removeprefix("\ufeff")).lstrip().startswith("{"):
        raise ValueError('A case is an object, such as {"prompt": ..., "expect": ...}. Remove other lines.')
    try:
        fields: dict[str, Any] = strict_json.parse(line)
    except json.JSONDecodeError as error:
        cause = error.msg.removesuffix(" at")
        raise ValueError(f"The JSON is broken at column {error.colno}: {cause}.") from error
    except ValueError as error:
        raise ValueError(f"The JSON cannot be read: {error}.") from error
    return fields


def _without_empty_cells(fields: dict[str, Any], kind: Kind) -> dict[str, Any]:
    """Tables are exported with null or "" for an empty cell. A text constraint may expect an empty text."""
    keeps_empty = () if kind is Kind.JSON else ("expect",)
    return {
        key: value
        for key, value in fields.items()
        if value is not None and (value != "" or key in keeps_empty)
    }


def _extra_fields(fields: dict[str, Any]) -> set[str]:
    """A data set may have columns of its own, but a misspelt `assert` must not weaken its case."""
    extra = fields.keys() - set(_FIELDS)
    given = fields.keys() | (_PROMPT_FIELDS if fields.keys() & _PROMPT_FIELDS else ())
    absent = [each for each in _FIELDS if each not in given]
    for key in sorted(extra):
        near = get_close_matches(key.strip().lower(), absent, n=1, cutoff=0.74)
        if meant := near[0] if near else _synonym(key, absent):
            raise ValueError(f"{key!r} is not a field of a case. Did you mean {meant}?")
    return extra


def _synonym(key: str, absent: list[str]) -> str | None:
    """Our name for another tool's field, such as `input`, if the case lacks a required field without it."""
    meant = _OTHER_NAMES.get(key)
    return meant if {meant, "messages" if meant == "prompt" else "assert"} <= set(absent) else None


def _case(fields: dict[str, Any], kind: Kind) -> Case:
    fields = {key: fields[key] for key in _FIELDS if key in fields}
    # A label such as 3 or true has one spelling as text, and 19.90 has not.
    if not isinstance(expect := fields.get("expect", ""), str) and (
        kind is Kind.JSON or isinstance(expect, int)
    ):
        try:
            fields["expect"] = compact_json(expect)
        except RecursionError as error:
            raise ValueError("expect is nested too deeply.") from error
    if isinstance(fields.get("assert"), str):
        fields["assert"] = [fields["assert"]]
    if type(fields["name"]) is int:
        fields["name"] = str(fields["name"])
    try:
        return Case.model_validate(fields)
    except ValidationError as error:
        first = error.errors()[0]
        raise ValueError(f"{'.'.join(map(str, first['loc']))}: {first['msg']}.") from error
