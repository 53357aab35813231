"""What `check --against` compares with: the schemas as they were, and which became which."""

import os
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from difflib import SequenceMatcher
from pathlib import Path
from typing import Self

from spyreform.compatibility.edit import RETAINED
from spyreform.definition import Definition
from spyreform.findings import ConstraintError
from spyreform.validation import OutputValidator
from spyreform_cli.check.repository import Commit
from spyreform_cli.errors import CliError
from spyreform_cli.manifests import SchemaManifest, is_manifest_name, read_schemas, schemas_in
from spyreform_cli.text_files import STDIN


@dataclass(frozen=True, eq=False)
class BaselineSchema:
    manifest: SchemaManifest
    commit: Commit | None = None

    @property
    def is_relied_on(self) -> bool:
        """Whether it was served, and its callers were not told that it would go."""
        last = next(self.served(), None)
        return last is not None and not last.deprecated

    def served(self) -> Iterator[Definition]:
        """The revisions that a cluster which followed these manifests still retains, the newest first."""
        retained: list[Definition] = []
        for definition in filter(None, map(_definition, self._versions())):
            if all(definition.revision != each.revision for each in retained):
                yield definition
            if definition not in retained:
                retained.append(definition)
            if len(retained) == RETAINED:
                return

    def _versions(self) -> Iterator[SchemaManifest]:
        yield self.manifest
        if self.commit:
            name = _in_repository(Path(self.manifest.origin.file), self.commit)
            for schemas in _readable_versions(self.commit, name):
                same_name = [each for each in schemas if each.metadata.key == self.manifest.metadata.key]
                if not same_name:
                    return  # A cluster forgets the history of a schema that is deleted.
                yield same_name[-1]


class Baseline:
    def __init__(self, schemas: Iterable[BaselineSchema], moved_in: Iterable[BaselineSchema] = ()) -> None:
        """`moved_in` lay outside the paths that are checked, so they do not count as deleted."""
        self._schemas = list(schemas)
        self._by_name: dict[str, list[BaselineSchema]] = defaultdict(list)
        for each in (*self._schemas, *moved_in):
            self._by_name[each.manifest.metadata.name].append(each)

    @classmethod
    def from_path(cls, path: Path) -> Self:
        return cls(map(BaselineSchema, read_schemas([path])))

    @classmethod
    def from_commit(cls, commit: Commit, paths: Sequence[Path], current: Sequence[SchemaManifest]) -> Self:
        scope = [_in_repository(path, commit) for path in paths]
        files = {_in_repository(Path(each.origin.file), commit) for each in current}
        inside, moved_in = [], []
        for name in commit.files_with("StructuredSchema"):
            if name in files or any(_is_read(name, path) for path in scope):
                inside += next(_readable_versions(commit, name), [])
            elif is_manifest_name(name):
                moved_in += _moved_out_of(commit, name)
        return cls(
            [BaselineSchema(each, commit) for each in inside],
            [BaselineSchema(each, commit) for each in moved_in],
        )

    @property
    def is_empty(self) -> bool:
        return not self._by_name

    def predecessors(self, schema: SchemaManifest) -> list[BaselineSchema]:
        """The schemas that this one was. If several have its name, the most similar path decides."""
        same_name = self._by_name.get(schema.metadata.name, [])
        options = [
            each
            for each in same_name
            if each.manifest.metadata.key == schema.metadata.key
            or not (schema.names_namespace and each.manifest.names_namespace)
        ]
        scores = [_similarity(each.manifest, schema) for each in options]
        return [each for each, score in zip(options, scores, strict=True) if score == max(scores)]

    def deleted(self, current: Sequence[SchemaManifest]) -> list[BaselineSchema]:
        continued = {each for schema in current for each in self.predecessors(schema)}
        # To remove one of two copies deletes nothing.
        continued |= {
            each
            for schema in current
            for each in self._by_name.get(schema.metadata.name, [])
            if each.manifest.is_same_resource(schema)
        }
        return [each for each in self._schemas if each not in continued]


def commit_for(against: str, paths: Sequence[Path]) -> Commit | None:
    """The commit that `against` names, or None if it is a path."""
    is_path = against == "-" or (against != "" and os.path.lexists(against))
    if against == "-" and STDIN in paths:
        raise CliError("Standard input cannot be both the manifests and --against.")
    if STDIN in paths and not is_path:
        raise CliError(
            f"There is no file {against}, and standard input has no git history. Build the earlier manifests"
            " too, and give --against their path."
        )
    try:
        commit = Commit.find(against, paths[0].resolve()) if against != "-" and STDIN not in paths else None
    except CliError as error:
        if is_path:
            return None
        raise CliError(f"There is no file {against}, and it cannot be a git ref.", *error.args) from error
    if commit and is_path:
        raise CliError(f"{against} is both a path and a git ref. Write ./{against} or {against}~0.")
    if not commit and not is_path:
        raise CliError(
            f"{against!r} is neither a path nor a git ref. In CI, fetch the branch and its history first."
        )
    return commit


def without_deleted(paths: Sequence[Path], commit: Commit) -> list[Path]:
    """Leaves out what has been deleted since the commit. A path that never existed stays, and is an error."""
    return [path for path in paths if path.exists() or not commit.has(_in_repository(path, commit))]


def _in_repository(path: Path, commit: Commit) -> Path:
    if not path.resolve().is_relative_to(commit.root):
        raise CliError(f"{path} is outside the git repository {commit.root}.")
    return path.resolve().relative_to(commit.root)


def _is_read(name: Path, path: Path) -> bool:
    return name == path or (name.is_relative_to(path) and is_manifest_name(name.relative_to(path)))


def _readable_versions(commit: Commit, name: Path) -> Iterator[list[SchemaManifest]]:
    """A version that cannot be read was never applied, so the one before it stayed in force."""
    shown = os.path.relpath(commit.root / name)
    for content in commit.versions(name):
        with suppress(CliError, UnicodeDecodeError):
            yield schemas_in(shown, content.decode("utf-8-sig"))


def _moved_out_of(commit: Commit, name: Path) -> list[SchemaManifest]:
    """The schemas that the file has lost since the commit. One that it still has was copied, not moved."""
    file, remaining = commit.root / name, set()
    if file.is_file():
        if file.read_bytes() == commit.read(name):
            return []
        with suppress(CliError):
            remaining = {each.metadata.key for each in read_schemas([file])}
    return [each for each in next(_readable_versions(commit, name), []) if each.metadata.key not in remaining]


def _similarity(old: SchemaManifest, new: SchemaManifest) -> tuple[float, bool]:
    before, after = (os.path.realpath(each.origin.file) for each in (old, new))
    return SequenceMatcher(a=before, b=after, autojunk=False).ratio(), old.metadata.key == new.metadata.key


def _definition(manifest: SchemaManifest) -> Definition | None:
    """The manifest's definition, or None if no cluster could have served it."""
    with suppress(ConstraintError):
        if manifest.resource:
            definition = Definition.from_spec(manifest.resource.spec)
            OutputValidator(definition.constraint)
            return definition
    return None
