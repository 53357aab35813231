"""Builds JSON values from YAML, and remembers the line of each.

It works from the parser's events, so that limits apply before anything has been expanded, and so that
scalars follow YAML 1.2: `no`, `on` and dates are text.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import yaml

from spyreform.documents import limits
from spyreform.findings import FindingCode
from spyreform.pointers import child, parent

# libyaml is twenty times as fast, but some platforms build PyYAML without it.
_EventLoader = getattr(yaml, "CBaseLoader", yaml.BaseLoader)

_WORDS: dict[str, Any] = {
    **dict.fromkeys(["", "~", "null", "Null", "NULL"]),
    **dict.fromkeys(["true", "True", "TRUE"], True),
    **dict.fromkeys(["false", "False", "FALSE"], False),
}
_INTEGER = re.compile(r"[-+]?[0-9]+")
_PREFIXED_INTEGER = re.compile(r"0o[0-7]+|0x[0-9a-fA-F]+")
_FRACTION = re.compile(r"[-+]?(\.[0-9]+|[0-9]+(\.[0-9]*)?)([eE][-+]?[0-9]+)?")
_NOT_FINITE = re.compile(r"[-+]?\.(inf|Inf|INF)|\.(nan|NaN|NAN)")
_RESOLVED_TAG = re.compile(r"tag:yaml\.org,2002:(int|float|bool|null|map|seq)")
_CORE_TAG = re.compile(r"tag:yaml\.org,2002:(str|int|float|bool|null|map|seq)")
_PASTED = {
    r"^```": "Remove the lines of backticks around it.",
    r"^ *\t": "Indent with spaces, not tabs.",
    r"(^ *|:)\xa0": "Replace the no-break spaces with plain ones.",
    r"^\s*//": "Remove the // comment.",
}


@dataclass
class Document:
    value: Any = None
    lines: dict[str, int] = field(default_factory=dict)
    """By JSON pointer, counting from 1. A member is on the line of its key."""
    blocks: dict[str, int] = field(default_factory=dict)
    """For each `|` block, the line on which its text begins."""
    repeats: dict[str, int] = field(default_factory=dict)
    """Where a key was written again, and on which line, if the reader lets the last one win."""

    def line(self, pointer: str) -> int:
        """The line of the value, or of the nearest one around it."""
        while pointer and pointer not in self.lines:
            pointer = parent(pointer)
        return self.lines.get(pointer, 1)


@dataclass(frozen=True)
class _Anchored:
    value: Any
    values: int
    characters: int
    depth: int


def read_yaml(text: str, builder: "type[DocumentBuilder] | None" = None) -> list[Document]:
    """Raises DocumentError."""
    try:
        events = yaml.parse(text, Loader=_EventLoader)
        starts = (event for event in events if isinstance(event, yaml.DocumentStartEvent))
        return [(builder or DocumentBuilder)(events).document() for _ in starts]
    except UnicodeEncodeError:
        raise limits.lone_surrogate() from None
    except yaml.MarkedYAMLError as error:
        cause = ", ".join(filter(None, [error.context, error.problem]))
        line = error.problem_mark.line + 1 if error.problem_mark else None
        raise _broken(cause, line, _pasted(text, line or 1)) from error
    except yaml.YAMLError as error:
        raise _broken(str(error).partition("\n")[0], None) from error


def _pasted(text: str, line: int) -> str:
    """The parser notices some of these a line or two late, and names none."""
    near = "\n".join(text.split("\n", line)[max(line - 3, 0) : line])
    return next((fix for sign, fix in _PASTED.items() if re.search(sign, near, re.MULTILINE)), "")


def _broken(cause: str, line: int | None, fix: str = "") -> limits.DocumentError:
    return limits.DocumentError(
        FindingCode.INVALID_SYNTAX,
        f"The YAML is broken: {cause}.",
        line=line,
        fix=fix or "Check the indentation, and put quotes around text that holds a colon, a bracket or a #.",
    )


class DocumentBuilder:
    """Builds one document from the parser's events. A subclass reads another dialect."""

    max_depth = limits.MAX_DEPTH
    max_values = limits.MAX_VALUES
    max_length = limits.MAX_LENGTH

    def __init__(self, events: Iterator[Any]) -> None:
        self._events = events
        self._document = Document()
        self._anchors: dict[str, _Anchored] = {}
        self._values = self._characters = self._deepest = 0

    def document(self) -> Document:
        self._document.value = self._value(next(self._events), "", 0)
        return self._document

    def _value(self, event: Any, pointer: str, depth: int) -> Any:
        self._document.lines.setdefault(pointer, _line(event))
        if isinstance(event, yaml.AliasEvent):
            if (anchored := self._anchors.get(event.anchor or "")) is None:
                raise _broken(f"*{event.anchor} does not follow a complete anchor", _line(event))
            self._spend(anchored.values, anchored.characters, depth + anchored.depth)
            return anchored.value
        if event.tag not in (None, "!") and not _CORE_TAG.fullmatch(event.tag):
            self._foreign_tag(event.tag, _line(event))

        values, characters, deepest = self._values, self._characters, self._deepest
        self._deepest = depth
        value: Any
        if isinstance(event, yaml.ScalarEvent):
            self._spend(1, len(event.value), depth)
            value = self._scalar(event, pointer)
        else:
            self._spend(1, 0, depth + 1)
            read = self._mapping if isinstance(event, yaml.MappingStartEvent) else self._sequence
            value = read(pointer, depth + 1)
        if event.anchor:
            self._anchors[event.anchor] = _Anchored(
                value, self._values - values, self._characters - characters, self._deepest - depth
            )
        self._deepest = max(self._deepest, deepest)
        return value

    def _spend(self, values: int, characters: int, depth: int) -> None:
        self._values += values
        self._characters += characters
        self._deepest = max(self._deepest, depth)
        if depth > self.max_depth:
            raise limits.too_deep(self.max_depth)
        if self._values > self.max_values:
            raise limits.too_large("With its aliases written out, the text holds too many values.")
        if self._characters > self.max_length:
            raise limits.too_large("With its aliases written out, the text is too long.")

    def _sequence(self, pointer: str, depth: int) -> list[Any]:
        items: list[Any] = []
        while not isinstance(event := next(self._events), yaml.SequenceEndEvent):
            items.append(self._value(event, child(pointer, len(items)), depth))
        return items

    def _mapping(self, pointer: str, depth: int) -> dict[str, Any]:
        members: dict[str, Any] = {}
        written = set()
        while not isinstance(event := next(self._events), yaml.MappingEndEvent):
            location = child(pointer, key := self._key(event))
            if key in written:
                self._repeated(key, location, _line(event))
            self._spend(0, len(key), depth)
            # Each place is kept, so a long key counts again for everything under it.
            if len(location) > 10_000:
                raise limits.too_large("The keys on the way to a value are longer than 10000 characters.")
            self._document.lines[location] = _line(event)
            value = self._value(next(self._events), location, depth)
            if key == "<<" and isinstance(event, yaml.ScalarEvent) and not event.style:
                self._merge(members, _merged(value, _line(event)))
            else:
                members[key] = value
                written.add(key)
        return members

    def _key(self, event: Any) -> str:
        """A key is its spelling, so a property may be called 200, null or on."""
        if not isinstance(event, yaml.ScalarEvent):
            raise _broken("a key must be text", _line(event))
        return str(event.value)

    def _repeated(self, key: str, pointer: str, line: int) -> None:
        raise limits.duplicate_key(key, line=line, pointer=pointer)

    def _foreign_tag(self, tag: str, line: int) -> None:
        raise _broken(f"the tag {tag} has no meaning in JSON", line)

    def _merge(self, members: dict[str, Any], merged: dict[str, Any]) -> None:
        for key, value in merged.items():
            members.setdefault(key, value)

    def _scalar(self, event: Any, pointer: str) -> Any:
        text: str = event.value
        if event.style == "|":
            self._document.blocks[pointer] = _line(event) + 1
        is_text = not _RESOLVED_TAG.fullmatch(event.tag) if event.tag else event.style
        return text if is_text else self._plain(text)

    def _plain(self, text: str) -> Any:
        if text in _WORDS:
            return _WORDS[text]
        if _INTEGER.fullmatch(text):
            return limits.exact_integer(text)
        if _PREFIXED_INTEGER.fullmatch(text):
            return limits.exact_integer(text, base=0)
        if _FRACTION.fullmatch(text):
            return limits.exact_fraction(text)
        if _NOT_FINITE.fullmatch(text):
            raise limits.invalid_number(text)
        return text


def _merged(sources: Any, line: int) -> dict[str, Any]:
    members: dict[str, Any] = {}
    for source in sources if isinstance(sources, list) else [sources]:
        if not isinstance(source, dict):
            raise _broken("<< takes a mapping or a list of mappings", line)
        for key, value in source.items():
            members.setdefault(key, value)
    return members


def _line(event: Any) -> int:
    return int(event.start_mark.line) + 1
