"""Finds what a reference leads to, in its own file or in another. Only local files are read."""

from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import unquote, urldefrag, urljoin, urlsplit

from spyreform.pointers import child, follow, steps
from spyreform.schema.drafts import Draft
from spyreform.schema.source import Source
from spyreform_cli.errors import CliError
from spyreform_cli.importing.reading.files import read_document, title_of
from spyreform_cli.text_files import shown


@dataclass(frozen=True, eq=False)
class File:
    path: Path
    source: Source
    draft: Draft | None
    """The draft that it names, or else the draft of the file that refers to it."""


class Location(NamedTuple):
    file: File
    pointer: str

    def __str__(self) -> str:
        return f"{shown(self.file.path)}#{self.pointer}"

    @property
    def value(self) -> Any:
        return follow(self.file.source.root, self.pointer)

    @property
    def name(self) -> str:
        return steps(self.pointer)[-1] if self.pointer else title_of(self.file.path)

    def inside(self, *path: str | int) -> "Location":
        return Location(self.file, child(self.pointer, *path))

    def members(self) -> list["Location"]:
        """The members of an object or a list. Any other value, or a missing one, has none."""
        try:
            value = self.value
        except LookupError:
            return []
        keys = value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ()
        return [self.inside(key) for key in keys]


class Files:
    """A document, and those that its references have led to."""

    def __init__(self, path: Path, document: Any) -> None:
        self.first = _file(path, document, None)
        self.opened = {path.resolve(): self.first}

    def target(self, location: Location, reference: str) -> Location:
        file = location.file
        try:
            pointer = file.source.resolve(location.pointer, reference)
            address, fragment = urldefrag(reference)
            if pointer is None and address:
                file = self._at_address(location, address)
                pointer = file.source.resolve("", f"#{fragment}")
        except ValueError as error:
            raise CliError(f"{location}: The reference {reference} is malformed: {error}.") from error
        if pointer is None:
            raise CliError(f"{location}: The reference {reference} leads nowhere in {shown(file.path)}.")
        return Location(file, pointer)

    def targets_if_found(self, location: Location) -> list[Location]:
        """A list with the target of its `$ref`, or an empty one. A part that nobody picks may be broken."""
        with suppress(CliError):
            if isinstance(reference := location.value.get("$ref"), str):
                return [self.target(location, reference)]
        return []

    def _at_address(self, location: Location, address: str) -> File:
        # Files that are published together have ids under one address, and lie in one folder.
        document = location.file.source.root if isinstance(location.file.source.root, dict) else {}
        published = urljoin(str(document.get("$id", document.get("id", ""))), ".")
        relative = address.removeprefix(published) if urlsplit(published).netloc else address
        path = location.file.path.parent / unquote(relative)
        is_remote = any(urlsplit(relative)[:2])
        if is_remote or (relative != address and not path.exists()):
            raise CliError(
                f"{location}: {address} is not a local file, and nothing is fetched."
                " Save it beside this one, and refer to it by its file name."
            )
        try:
            return self.open(path, location.file.draft)
        except CliError as error:
            raise CliError(f"{error} It is referred to at {location}.") from error

    def open(self, path: Path, inherited: Draft | None = None) -> File:
        if path.resolve() not in self.opened:
            self.opened[path.resolve()] = _file(path, read_document(path), inherited)
        return self.opened[path.resolve()]


def _file(path: Path, document: Any, inherited: Draft | None) -> File:
    names_draft = isinstance(document, dict) and "$schema" in document
    draft = Draft.named_by(document, Draft.DRAFT_2020) if names_draft else inherited
    try:
        return File(path, Source(document), draft)
    except ValueError as error:
        raise CliError(f"{shown(path)}: An $id is malformed: {error}.") from error
