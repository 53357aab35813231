"""Finds Spyreform's resources in files, folders and standard input."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path, PurePath
from typing import Any

from spyreform.api.deployment import SpyreModelDeployment, SpyreModelDeploymentSpec
from spyreform.api.meta import GROUP, ObjectMeta
from spyreform.api.schema import StructuredSchema, StructuredSchemaSpec
from spyreform.documents import DocumentError
from spyreform.documents.kubectl_text import read_stream
from spyreform.documents.limits import duplicate_key
from spyreform.documents.yaml_text import Document
from spyreform.engine.support import refusal
from spyreform.findings import FindingCode
from spyreform.pointers import child, steps
from spyreform_cli.admission import FieldError, admit
from spyreform_cli.errors import CliError
from spyreform_cli.text_files import STDIN, read_text, shown

SUFFIXES = (".yaml", ".yml", ".json")
KINDS = ("StructuredSchema", "SpyreModelDeployment")
CONSTRAINT_FIELDS = ("jsonSchema", "regex", "choice", "grammar", "structuralTag")


@dataclass(frozen=True)
class ManifestOrigin:
    """Where a resource was written."""

    file: str
    document: Document
    pointer: str
    """Points to the resource in its document, which may be a list of resources."""

    def line(self, pointer: str = "") -> int:
        return self.document.line(self.pointer + pointer)

    def place(self, pointer: str = "") -> str:
        """`file:line`, for a message."""
        return f"{self.file}:{self.line(pointer)}"

    def line_in_text(self, pointer: str, inner: int | None) -> int:
        """Where line `inner` of a field's text is. Only a `|` block keeps its lines as in the file."""
        first = self.document.blocks.get(self.pointer + pointer)
        return first + inner - 1 if first and inner else self.line(pointer)


@dataclass(frozen=True)
class Manifest:
    origin: ManifestOrigin
    metadata: ObjectMeta

    @property
    def names_namespace(self) -> bool:
        """A manifest that names none takes the namespace that it is applied to."""
        return "namespace" in self.metadata.model_fields_set

    def is_same_resource(self, other: "Manifest") -> bool:
        """Without namespaces, folders side by side are taken to be one for each environment or team."""
        if self.metadata.key != other.metadata.key:
            return False
        here, there = (Path(each.origin.file).parent.resolve() for each in (self, other))
        is_one_tree = here.is_relative_to(there) or there.is_relative_to(here)
        return is_one_tree or (self.names_namespace and other.names_namespace)


@dataclass(frozen=True)
class SchemaManifest(Manifest):
    resource: StructuredSchema | None
    """None if the API server would refuse it, or if it would replace another."""
    field_errors: list[FieldError]


@dataclass
class Manifests:
    schemas: list[SchemaManifest] = field(default_factory=list)
    deployments: list[SpyreModelDeployment] = field(default_factory=list)
    refusals: list[str] = field(default_factory=list)
    """A message for each deployment that the operator would stall, or that repeats a name."""


class _Names:
    """The names that resources of one kind have taken. `add` gives an error for a repeated one."""

    def __init__(self) -> None:
        self._by_key: defaultdict[str, list[Manifest]] = defaultdict(list)

    def add(self, manifest: Manifest) -> FieldError | None:
        same_name = self._by_key[key := manifest.metadata.key]
        if first := next((each.origin for each in same_name if each.is_same_resource(manifest)), None):
            return FieldError(
                "/metadata/name",
                f"{key} is also at {first.place()}, and the last one applied replaces the other.",
                "Rename or remove one. If they are for different clusters, check each by itself.",
                FindingCode.DUPLICATE_NAME,
            )
        same_name.append(manifest)
        return None


def read_manifests(paths: Iterable[Path]) -> Manifests:
    return manifests_in(read_texts(paths))


def manifests_in(texts: Iterable[tuple[str, str]]) -> Manifests:
    """Passes over other kinds. Raises CliError, also for a deployment that kubectl would refuse."""
    manifests, schemas, deployments = Manifests(), _Names(), _Names()
    for name, text in texts:
        for resource, origin in _resources_in(name, text):
            if resource.get("kind") == "StructuredSchema":
                schema = _schema(resource, origin)
                if schema.resource and (repeat := schemas.add(schema)):
                    schema = replace(schema, resource=None, field_errors=[repeat])
                manifests.schemas.append(schema)
            else:
                manifests.deployments.append(deployment := _deployment(resource, origin))
                if repeat := deployments.add(Manifest(origin, deployment.metadata)):
                    manifests.refusals.append(f"{origin.place()}: {repeat.message} {repeat.fix}")
                if refused := refusal(deployment.spec):
                    manifests.refusals.append(f"{origin.place(refused.pointer)}: {refused.message}")
    return manifests


def read_schemas(paths: Iterable[Path]) -> list[SchemaManifest]:
    """Skips every other kind, including deployments."""
    return [schema for name, text in read_texts(paths) for schema in schemas_in(name, text)]


def schemas_in(name: str, text: str) -> list[SchemaManifest]:
    return [
        _schema(resource, origin)
        for resource, origin in _resources_in(name, text)
        if resource.get("kind") == "StructuredSchema"
    ]


def is_manifest_name(file: PurePath) -> bool:
    """Whether a file is read when its folder is given. `file` is relative to that folder."""
    return file.suffix.lower() in SUFFIXES and not any(part.startswith(".") for part in file.parts)


def _schema(resource: dict[str, Any], origin: ManifestOrigin) -> SchemaManifest:
    metadata, spec, field_errors = admit(resource, StructuredSchemaSpec)
    schema = StructuredSchema(metadata=metadata, spec=spec) if spec else None
    return SchemaManifest(origin, metadata, schema, field_errors)


def _deployment(resource: dict[str, Any], origin: ManifestOrigin) -> SpyreModelDeployment:
    if resource.get("kind") != "SpyreModelDeployment":
        raise CliError(f"{origin.place('/kind')}: The kinds of {GROUP} are {' and '.join(KINDS)}.")
    metadata, spec, field_errors = admit(resource, SpyreModelDeploymentSpec)
    if spec is None:
        lines = (f"{origin.place(each.pointer)}: {each.message} {each.fix}" for each in field_errors)
        raise CliError(*map(str.strip, lines))
    return SpyreModelDeployment(metadata=metadata, spec=spec)


def _resources_in(name: str, text: str) -> Iterator[tuple[dict[str, Any], ManifestOrigin]]:
    try:
        for document in read_stream(text):
            resources = dict(_resources(document.value, ""))
            _refuse_repeated_keys(document, resources)
            if isinstance(document.value, str) and any(kind in document.value for kind in KINDS):
                place = f"{name}:{document.line('')}"
                raise CliError(f"{place}: This reads as plain text. Put a space after each key's colon.")
            yield from (
                (each, ManifestOrigin(name, document, pointer)) for pointer, each in resources.items()
            )
    except DocumentError as error:
        place = f"{name}:{error.line}" if error.line else name
        raise CliError(f"{place}: {error.finding.message} {error.finding.fix}") from error


def _refuse_repeated_keys(document: Document, resources: Iterable[str]) -> None:
    """kubectl keeps the last. That loses part of a resource, or a whole one before a forgotten `---`."""
    inside = tuple(f"{pointer}/" for pointer in resources)
    has_lost_one = {"/kind", "/metadata"} <= document.repeats.keys()
    for pointer, line in document.repeats.items():
        if has_lost_one or pointer.startswith(inside):
            raise duplicate_key(steps(pointer)[-1], line=line)


def _resources(value: Any, pointer: str) -> Iterator[tuple[str, dict[str, Any]]]:
    if isinstance(value, list):
        for index, item in enumerate(value):
            yield from _resources(item, child(pointer, index))
    elif isinstance(value, dict):
        kind, items = str(value.get("kind")), value.get("items")
        if kind not in KINDS and (kind.endswith("List") or isinstance(items, list)):
            # The items of a StructuredSchemaList need not say what they are.
            implied = {"apiVersion": value.get("apiVersion"), "kind": kind.removesuffix("List")}
            for index, item in enumerate(items if isinstance(items, list) else []):
                is_bare = isinstance(item, dict) and not item.keys() & implied.keys()
                yield from _resources(implied | item if is_bare else item, child(pointer, "items", index))
        elif kind in KINDS or str(value.get("apiVersion")).startswith(f"{GROUP}/"):
            yield pointer, value


def read_texts(paths: Iterable[Path]) -> Iterator[tuple[str, str]]:
    """Each file's name and text."""
    seen = set()
    for path in paths:
        is_folder = path != STDIN and path.is_dir()
        for file in _files_under(path) if is_folder else [path]:
            if file.resolve() in seen:
                continue
            text = read_text(file)
            if file == STDIN and not text:
                raise CliError("Standard input is empty. Did the command before the pipe fail?")
            # A folder also holds other tools' files, such as Helm templates, which need not be YAML.
            if not is_folder or any(word in text for word in (GROUP, *KINDS)):
                seen.add(file.resolve())
                yield shown(file), text


def _files_under(folder: Path) -> list[Path]:
    return sorted(
        file for file in folder.rglob("*") if is_manifest_name(file.relative_to(folder)) and file.is_file()
    )
