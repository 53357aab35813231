"""Works out which schema each tag of an OpenAPI discriminator stands for."""

from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from typing import Any, NamedTuple

from spyreform.documents import compact_json
from spyreform.schema.keywords import DEFINITIONS
from spyreform_cli.errors import CliError
from spyreform_cli.importing.reading.references import File, Files, Location
from spyreform_cli.importing.subschemas import as_list, closure, common_values

SECTIONS = (*((each,) for each in DEFINITIONS), ("components", "schemas"))
UNIONS = ("oneOf", "anyOf")

_OWN_TAGS = ("x-discriminator-value", "x-ms-discriminator-value")


class TaggedUnion(NamedTuple):
    property: str
    options: list[tuple[Location, list[Any] | None]]
    """Each schema with its tags, or None if it has no name and lists none."""


class Discriminators:
    def __init__(self, files: Files) -> None:
        self._files = files

    def union_at(self, location: Location) -> TaggedUnion | None:
        """If the schema has a discriminator or inherits one, the schemas that a value of it may follow."""
        parent = self._parent(location)
        if not parent or not (location == parent or self._is_subtype(location)):
            return None
        name, mapped = _tag_property(parent) or "", self._mapping(parent)
        members = self._branches(parent)
        if not members:
            members = [
                each
                for each in self._components
                if parent in self._conjuncts(each)[1:] and self._is_subtype(each)
            ]
        members = list(dict.fromkeys([*members, *mapped]))
        if location != parent:
            members = [
                each for each in dict.fromkeys([location, *members]) if location in self._conjuncts(each)
            ]
        claimed = {tag for tags in mapped.values() for tag in tags}
        options = [(each, self._tags(each, name, mapped.get(each), claimed)) for each in members]
        options = [(each, tags) for each, tags in options if tags != []]
        return TaggedUnion(name, options) if options else None

    def is_inheritance(self, location: Location) -> bool:
        """Whether its `allOf` takes the fields of what it refers to, and not the union of its subtypes."""
        schema, parent = location.value, self._parent(location)
        if not parent or not (parts := as_list(schema.get("allOf"))):
            return False
        if parent != location and (branches := self._branches(parent)):
            return not set(self._conjuncts(location)).isdisjoint([*branches, *self._mapping(parent)])
        # Otherwise it may only wrap a reference, to put a description or `nullable` beside it.
        is_named = location in self._components and not schema.get("nullable")
        return is_named or any(isinstance(each, dict) and "properties" in each for each in [schema, *parts])

    def has_discriminator(self, location: Location) -> bool:
        return bool(self._parent(location))

    def _parent(self, location: Location) -> Location | None:
        return next((each for each in self._conjuncts(location) if _tag_property(each)), None)

    def _is_subtype(self, location: Location) -> bool:
        return (location in self._components or not location.pointer) and self.is_inheritance(location)

    def _branches(self, location: Location) -> list[Location]:
        keyword = next((each for each in UNIONS if as_list(location.value.get(each))), "")
        return [self._resolved(each) for each in location.inside(keyword).members()] if keyword else []

    def _mapping(self, parent: Location) -> dict[Location, list[str]]:
        discriminator = parent.value["discriminator"]
        mapping = discriminator.get("mapping") or {} if isinstance(discriminator, dict) else {}
        if not isinstance(mapping, dict):
            raise CliError(f"{parent}: The discriminator's mapping must be an object.")
        named = {each.name: each for file in (self._files.first, parent.file) for each in components_of(file)}
        mapped: dict[Location, list[str]] = {}
        for tag, reference in mapping.items():
            # Pydantic writes a whole schema here for a nested union, which lists its own tags.
            if isinstance(reference, str):
                target = named.get(reference) or self._files.target(parent, reference)
                mapped.setdefault(self._resolved(target), []).append(tag)
        return mapped

    def _tags(
        self, member: Location, name: str, mapped: list[str] | None, claimed: set[str]
    ) -> list[Any] | None:
        declarations = [each.value for each in self._declarations(member, name)]
        listed = common_values(declarations)
        spellings = {each if isinstance(each, str) else compact_json(each): each for each in listed or ()}
        if mapped:
            is_number = any(each.get("type") == "integer" for each in declarations)
            return [spellings.get(tag, int(tag) if is_number and tag.isdecimal() else tag) for tag in mapped]
        if own := [
            member.value[key] for key in _OWN_TAGS if isinstance(member.value, dict) and key in member.value
        ]:
            return own[:1]
        is_inline = member.pointer.rpartition("/")[0].endswith(UNIONS)
        title = self._components.get(member, member.name)
        if listed is None:
            is_union = isinstance(member.value, dict) and member.value.keys() & set(UNIONS)
            return None if is_inline or is_union else [] if title in claimed else [title]
        free = {text: value for text, value in spellings.items() if text not in claimed}
        named = [value for text, value in free.items() if _letters(text) == _letters(title)]
        return named or list(free.values())

    def _declarations(self, member: Location, name: str) -> Iterator[Location]:
        for each in self._conjuncts(member):
            if isinstance(each.value.get("properties"), dict) and name in each.value["properties"]:
                yield from self._conjuncts(each.inside("properties", name))

    def _conjuncts(self, location: Location) -> list[Location]:
        return closure(
            [location],
            lambda each: [*each.inside("allOf").members(), *self._files.targets_if_found(each)],
            lambda each: each.value,
        )

    def _resolved(self, location: Location) -> Location:
        passed = {location}
        while isinstance(location.value, dict) and isinstance(location.value.get("$ref"), str):
            if location.value.keys() & {"properties", "required"}:
                break
            if (location := self._files.target(location, location.value["$ref"])) in passed:
                break
            passed.add(location)
        return location

    @cached_property
    def _components(self) -> dict[Location, str]:
        """The name of each component. One that only refers to another file stands for its target."""
        components: dict[Location, str] = {}
        for file in list(self._files.opened.values()):
            for each in components_of(file):
                with suppress(CliError):
                    if not (isinstance(each.value, dict) and str(each.value.get("$ref")).startswith("#")):
                        components.setdefault(self._resolved(each), each.name)
        return components


def components_of(file: File) -> list[Location]:
    return [each for path in SECTIONS for each in Location(file, "").inside(*path).members()]


def _tag_property(location: Location) -> str | None:
    """Swagger 2 has only the name."""
    discriminator = location.value.get("discriminator")
    name = discriminator.get("propertyName") if isinstance(discriminator, dict) else discriminator
    return name if isinstance(name, str) else None


def _letters(text: str) -> str:
    return "".join(filter(str.isalnum, text)).lower()
