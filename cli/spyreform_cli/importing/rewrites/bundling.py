"""Makes one schema of a schema and all that it refers to."""

import copy
import itertools
import re
from collections import deque
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import quote

from spyreform.pointers import child, follow, parent, steps
from spyreform.schema.drafts import Draft
from spyreform.schema.keywords import ANNOTATIONS, ASSERTIONS, DEFINITIONS, DYNAMIC_REFERENCES, children
from spyreform_cli.errors import CliError, errors_at
from spyreform_cli.importing.notes import NOTES, add_note
from spyreform_cli.importing.reading.references import Files, Location
from spyreform_cli.importing.rewrites.dialects import (
    drop_harmless_faults,
    modernised,
    with_ecma_patterns,
    with_null,
)
from spyreform_cli.importing.rewrites.discriminators import UNIONS, Discriminators, TaggedUnion
from spyreform_cli.importing.rewrites.kubernetes import with_extensions_restated
from spyreform_cli.importing.subschemas import NULLABLE, Schema

_EXPECTED_TYPES = (
    ("$ref", str, "text, so quote one that begins with #"),
    *((each, dict, "an object") for each in DEFINITIONS),
)


class _Referent(NamedTuple):
    location: Location
    is_base: bool = False
    """A schema with a discriminator stands for the union of its subtypes, except where one extends it."""


def bundle(
    path: Path,
    document: Any,
    pointer: str = "",
    *,
    within: Path | None = None,
    ignores_siblings: bool = False,
) -> Any:
    """The schema at `pointer` in the document of the file `path`, referring only to its own definitions.

    It keeps the draft that it names, unless its parts name several. Then it becomes draft 2020-12.
    `within` is another file of the document, if the pointer is into that.
    `ignores_siblings` is for a document in which keywords beside `$ref` have no effect.
    """
    files = Files(path, document)
    root = Location(files.open(within or path), pointer)
    schema = _Bundler(files, root, root.file.draft, ignores_siblings).run()
    if root.file.draft and any(each.draft != root.file.draft for each in files.opened.values()):
        return _Bundler(files, root, None, ignores_siblings).run()
    return schema


class _Bundler:
    def __init__(self, files: Files, root: Location, draft: Draft | None, ignores_siblings: bool) -> None:
        self._files = files
        self._discriminators = Discriminators(files)
        self._root = root
        self._draft = draft
        self._ignores_siblings = ignores_siblings
        schema = root.value
        own = {
            section: schema[section]
            for section in DEFINITIONS
            if isinstance(schema, dict) and isinstance(schema.get(section), dict)
        }
        self._section = next(iter(own), "definitions" if draft and draft <= Draft.DRAFT_7 else "$defs")
        self._bundled_pointers = {_Referent(root): ""} | {
            _Referent(root.inside(section, name)): child("", section, name)
            for section, names in own.items()
            for name in names
        }
        self._waiting: deque[_Referent] = deque()

    def run(self) -> Any:
        schema = self._copy(_Referent(self._root))
        while self._waiting:
            part = self._waiting.popleft()
            name = steps(self._bundled_pointers[part])[-1]
            schema.setdefault(self._section, {})[name] = self._copy(part)
        if self._draft and isinstance(schema, dict) and "$schema" not in schema:
            return {"$schema": self._root.file.source.root["$schema"], **schema}
        return schema

    def _copy(self, part: _Referent, *, inherits: bool = False) -> Any:
        """With `inherits`, it is a member of an `allOf` that extends what it refers to."""
        location, original = part.location, part.location.value
        if not isinstance(original, dict):
            return original
        if dynamic := next((keyword for keyword in DYNAMIC_REFERENCES if keyword in original), None):
            raise CliError(f"{location}: {dynamic} cannot be bundled. Replace it with $ref.")
        for keyword, kind, what in _EXPECTED_TYPES:
            if keyword in original and not isinstance(original[keyword], kind):
                raise CliError(f"{location}: {keyword} must be {what}.")
        union = None if part.is_base or inherits else self._discriminators.union_at(location)
        schema = self._own_keywords(part, is_union=bool(union))
        if "$ref" in schema:
            target = self._files.target(location, schema["$ref"])
            schema["$ref"] = self._reference(target, is_base=inherits or part.is_base)
        for inner, _ in list(children(schema, "")):
            holder, step = follow(schema, parent(inner)), steps(inner)[-1]
            extends = parent(inner) == "/allOf" and self._discriminators.is_inheritance(location)
            copied = self._copy(
                _Referent(Location(location.file, location.pointer + inner)), inherits=extends
            )
            holder[int(step) if isinstance(holder, list) else step] = copied
        if union:
            schema |= self._tagged(location, union)
        with errors_at(location):
            schema = with_ecma_patterns(with_extensions_restated(schema))
        return with_null(schema) if self._draft else modernised(schema)

    def _own_keywords(self, part: _Referent, *, is_union: bool) -> Schema:
        location, original = part.location, part.location.value
        # Names and definitions are not needed once every reference is a pointer from the root.
        dropped = {"$anchor", "$dynamicAnchor", "$recursiveAnchor", "discriminator"}
        if part != _Referent(self._root):
            dropped |= {"$schema", "$id", *DEFINITIONS}
            dropped |= {"id"} if location.file.draft is Draft.DRAFT_4 else set()
        draft = location.file.draft
        if self._draft is None and draft:
            # What the file's own draft ignores must not take effect in a later one.
            dropped |= {"$schema", *(key for key, since in ASSERTIONS.items() if since > draft)}
        if is_union:
            dropped |= original.keys() - ANNOTATIONS - {*NULLABLE, NOTES}
        elif part.is_base:
            dropped |= {*NULLABLE, *(UNIONS if "discriminator" in original else ())}
        ignores_siblings = draft <= Draft.DRAFT_7 if draft else self._ignores_siblings
        ignored = (
            original.keys() & ASSERTIONS.keys() - {"$ref"}
            if ignores_siblings and "$ref" in original
            else set()
        )
        schema = {key: copy.copy(value) for key, value in original.items() if key not in dropped | ignored}
        drop_harmless_faults(schema)
        if ignored - {"type"}:
            add_note(
                schema,
                f"The source ignores what is beside $ref, so {', '.join(sorted(ignored))} is left out.",
            )
        return schema

    def _tagged(self, location: Location, union: TaggedUnion) -> Schema:
        """Each option is its schema, what the schemas have in common, and its tag."""
        is_listed = "discriminator" in location.value and location.value.keys() & set(UNIONS)
        has_common = is_listed and location.value.keys() & ASSERTIONS.keys() - {"type", *UNIONS}
        options = []
        for member, tags in union.options:
            # A member that is a union of its own keeps its options.
            is_nested = (
                member != location
                and isinstance(member.value, dict)
                and member.value.keys() & {"discriminator", *UNIONS}
            )
            parts: list[Schema] = [{"$ref": self._reference(location, is_base=True)}] if has_common else []
            parts.append({"$ref": self._reference(member, is_base=not is_nested)})
            tag = {} if tags is None else {"properties": {union.property: {"enum": tags}}}
            inner = self._discriminators.union_at(member) if is_nested else None
            # To demand the tag a second time would keep the inner union's objects from being closed.
            if tag or not inner or inner.property != union.property:
                parts.append({"type": "object", **tag, "required": [union.property]})
            options.append({"allOf": parts} if len(parts) > 1 else parts[0])
        tags_in_all = [repr(tag) for _, tags in union.options for tag in tags or (None, None)]
        is_exclusive = len(set(tags_in_all)) == len(tags_in_all)
        return options[0] if len(options) == 1 else {"oneOf" if is_exclusive else "anyOf": options}

    def _reference(self, location: Location, *, is_base: bool) -> str:
        part = _Referent(location, is_base and self._discriminators.has_discriminator(location))
        if part not in self._bundled_pointers:
            name = re.sub(r"[^A-Za-z0-9_.-]+", "_", location.name).strip("_") or "definition"
            name += "_fields" if part.is_base else ""
            names = itertools.chain([name], (f"{name}_{number}" for number in itertools.count(2)))
            candidates = (child("", self._section, each) for each in names)
            taken = set(self._bundled_pointers.values())
            self._bundled_pointers[part] = next(each for each in candidates if each not in taken)
            self._waiting.append(part)
        return "#" + quote(self._bundled_pointers[part], safe="/$")
