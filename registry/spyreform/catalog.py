"""The catalog: the files through which the operator tells a pod what to serve.

`index.json` holds the policy and the tenants, and lists the shards that must exist. Each `shard-NN.json.gz`
holds the schemas whose names hash to it. Files do not refer to each other's content, so any mix of old and
new ones is valid.

Readers ignore fields that they do not know, so a version lists the features that a sidecar must have to
serve it. The first release does not look at that list, and reads only a shard's `entries`. So an entry that
needs a feature is stored in `gatedEntries`, and `entries` has only those of its versions that need none.
"""

import gzip
import zlib
from collections.abc import Callable, Mapping, Sequence, Set
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal, Self

from pydantic import Field, SerializerFunctionWrapHandler, ValidationError, model_serializer, model_validator

from spyreform.access import Access
from spyreform.api.schema import Generation, SchemaState
from spyreform.constraint import Constraint, Kind
from spyreform.definition import Definition
from spyreform.findings import Finding, FindingCode, error
from spyreform.model import Model, digest
from spyreform.report import SchemaReport
from spyreform.verdict import Policy

INDEX_FILE = "index.json"
SHARD_FILES = [f"shard-{number:02}.json.gz" for number in range(16)]
# A ConfigMap holds 1 MiB.
MAX_SHARD_BYTES = 1000 * 1024
# Names decide the shard, so without this a tenant could fill one and keep others' schemas out of it.
MAX_TENANT_BYTES_IN_SHARD = MAX_SHARD_BYTES // 4

FEATURES: dict[str, Callable[[Definition], bool]] = {
    "validations": lambda definition: bool(definition.validations),
    "evaluation": lambda definition: bool(definition.evaluation.cases),
    "maxAttempts": lambda definition: definition.generation.max_attempts != Generation().max_attempts,
}
"""Each feature that this release can serve, by its name in the catalog, and whether a definition needs it."""

_ALLOWS_NOTHING = Definition(constraint=Constraint(kind=Kind.JSON, text="false"))


def _identify(value: Model) -> str:
    # Without defaults, so that a field added in a later release changes no id.
    return digest(value.model_dump_json(exclude_defaults=True).encode())


class SchemaVersion(Model):
    """A definition, and the id that pods report it by. The writer sets the id: a reader may be older."""

    id: str
    definition: Definition
    """With `missing_features` it is not read, and a schema that allows no output stands in for it."""
    features: list[str] | None = None
    """What a sidecar must have to serve it."""
    unparsed: dict[str, Any] | None = Field(default=None, exclude=True)
    """With `missing_features`, the version as it was read, which is how it is written back."""

    @classmethod
    def of(cls, definition: Definition) -> Self:
        features = sorted(name for name, is_needed_by in FEATURES.items() if is_needed_by(definition))
        return cls(id=_identify(definition), definition=definition, features=features or None)

    @property
    def missing_features(self) -> list[str]:
        """Those that this release lacks. With any, the version must not be served."""
        return [name for name in self.features or () if name not in FEATURES]

    def too_new(self) -> Finding:
        """Why a pod that lacks one of its features does not serve it."""
        return error(
            FindingCode.MISSING_FEATURES,
            f"The pods' sidecar is too old for this schema, which needs {', '.join(self.features or ())}.",
            "Have the deployment's pods restarted with the operator's own sidecar image.",
        )

    @cached_property
    def size(self) -> int:
        return len(self.definition.model_dump_json(exclude_defaults=True).encode())

    @model_validator(mode="before")
    @classmethod
    def _skip_unknown_definition(cls, fields: Any) -> Any:
        features = fields.get("features") if isinstance(fields, dict) else None
        if isinstance(features, list) and any(str(name) not in FEATURES for name in features):
            return fields | {"definition": _ALLOWS_NOTHING, "unparsed": fields}
        return fields

    @model_serializer(mode="wrap")
    def _keep_unknown_definition(self, serialize: SerializerFunctionWrapHandler) -> Any:
        return self.unparsed or serialize(self)


class EvaluationRun(Model):
    """The one run of a version's cases on one engine. Its first result stands for every replica."""

    version: str
    engine: str
    runner: str | None = None
    """Until there is a result, the instance of the sidecar that is to run the cases."""
    passed: int | None = None


class Entry(Model):
    candidate: SchemaVersion
    last_good: SchemaVersion | None = None
    """Served for as long as the candidate is not."""
    serving_revision: str | None = None
    """What callers get now, which a new pod must not refuse for a quota or a busy node."""
    may_break: bool = False
    """Whether a new pod may turn Ready without it, because rollout.allowBroken says so."""
    evaluations: list[EvaluationRun] = []

    @property
    def versions(self) -> list[SchemaVersion]:
        """In the order that a pod tries them."""
        return [self.candidate, self.last_good] if self.last_good else [self.candidate]

    def evaluation(self, version: str, engine: str) -> EvaluationRun:
        runs = (each for each in self.evaluations if (each.version, each.engine) == (version, engine))
        return next(runs, None) or EvaluationRun(version=version, engine=engine)

    def is_proven_by(self, reports: Sequence[SchemaReport | None]) -> bool:
        """Whether there are replicas, and each reports that it serves the candidate."""
        return bool(reports) and all(
            each and each.candidate_id == self.candidate.id and each.state is SchemaState.SERVING
            for each in reports
        )

    def good_version(self, *, proven: bool) -> SchemaVersion:
        """The one to fall back on. `proven`: all replicas serve the candidate."""
        return self.candidate if proven else self.last_good or self.candidate


def next_entry(previous: Entry | None, candidate: SchemaVersion, *, previous_proven: bool) -> Entry:
    """The entry for a schema's newest spec."""
    if previous is None:
        return Entry(candidate=candidate)
    if previous.candidate.id == candidate.id:
        return Entry(candidate=candidate) if previous_proven and previous.last_good else previous
    fallback = previous.good_version(proven=previous_proven)
    return Entry(candidate=candidate, last_good=None if fallback.id == candidate.id else fallback)


class _IndexContent(Model):
    format: Literal[1]
    policy: Policy
    policy_id: str
    shards: list[str]
    access: Access | None = None


class _ShardContent(Model):
    entries: dict[str, Entry]
    gated_entries: dict[str, Entry] = {}
    """Each replaces the one of its name in `entries`."""

    @classmethod
    def of(cls, entries: Mapping[str, Entry]) -> Self:
        plain, gated = {}, {}
        for key, entry in sorted(entries.items()):
            ungated = [version for version in entry.versions if not version.features]
            if len(ungated) == len(entry.versions):
                plain[key] = entry
                continue
            gated[key] = entry
            if ungated:
                plain[key] = entry.model_copy(update={"candidate": ungated[0], "last_good": None})
        return cls(entries=plain, gated_entries=gated)


@dataclass(frozen=True)
class _Shard:
    entries: Mapping[str, Entry]
    content: bytes

    @classmethod
    def encode(cls, entries: Mapping[str, Entry]) -> Self:
        text = _ShardContent.of(entries).model_dump_json(exclude_defaults=True)
        return cls(entries, gzip.compress(text.encode(), compresslevel=6, mtime=0))

    @classmethod
    def decode(cls, content: bytes) -> Self:
        stored = _ShardContent.model_validate_json(gzip.decompress(content))
        return cls(stored.entries | stored.gated_entries, content)


def tenant_of(key: str) -> str:
    return key.partition("/")[0]


def shard_file(key: str) -> str:
    return SHARD_FILES[zlib.crc32(key.encode()) % len(SHARD_FILES)]


@dataclass(frozen=True)
class Catalog:
    policy: Policy = field(default_factory=Policy)
    policy_id: str = ""
    damaged: tuple[str, ...] = (INDEX_FILE,)
    """Files that were missing or unreadable. What they held before still stands."""
    access: Access | None = None
    """None leaves it to the keys alone, and lets no token in."""
    _index: bytes = b""
    _shards: Mapping[str, _Shard] = field(default_factory=dict)

    @cached_property
    def entries(self) -> dict[str, Entry]:
        """By `namespace/name`."""
        return {key: entry for shard in self._shards.values() for key, entry in shard.entries.items()}

    @cached_property
    def files(self) -> dict[str, bytes]:
        """In the order to write them: the index must not list a shard that does not exist yet."""
        return {name: self._shards[name].content for name in sorted(self._shards)} | {INDEX_FILE: self._index}

    @cached_property
    def digest(self) -> str:
        return digest(b"".join(self.files.values()))

    def reread(self, files: Mapping[str, bytes]) -> "Catalog":
        """The catalog in these files, with this one's content in place of any that is damaged."""
        damaged = []
        try:
            raw_index = files[INDEX_FILE]
            index = _IndexContent.model_validate_json(raw_index)
        except (KeyError, ValidationError):
            damaged.append(INDEX_FILE)
            raw_index = self._index
            index = _IndexContent(
                format=1,
                policy=self.policy,
                policy_id=self.policy_id,
                shards=list(self._shards),
                access=self.access,
            )

        shards = {}
        for name in SHARD_FILES:
            known = self._shards.get(name)
            if name not in files and name not in index.shards:
                continue
            try:
                shards[name] = known if known and known.content == files[name] else _Shard.decode(files[name])
            except (KeyError, ValidationError, gzip.BadGzipFile, EOFError, zlib.error):
                damaged.append(name)
                if known:
                    shards[name] = known
        return Catalog(index.policy, index.policy_id, tuple(damaged), index.access, raw_index, shards)

    def updated(
        self, policy: Policy, entries: Mapping[str, Entry], access: Access | None = None
    ) -> "Catalog":
        """A catalog of these entries. One that does not fit its shard keeps its versions, or stays out."""
        grouped: dict[str, dict[str, Entry]] = {}
        for key, entry in entries.items():
            grouped.setdefault(shard_file(key), {})[key] = entry
        shards = {
            name: _fill(self._shards.get(name), wanted, policy.namespace) for name, wanted in grouped.items()
        }
        shards = {name: shard for name, shard in shards.items() if shard.entries}
        index = _IndexContent(
            format=1, policy=policy, policy_id=_identify(policy), shards=sorted(shards), access=access
        )
        return Catalog(policy, index.policy_id, (), access, index.model_dump_json().encode(), shards)


def _fill(previous: _Shard | None, wanted: Mapping[str, Entry], home: str) -> _Shard:
    """`home` is the deployment's own namespace, which may fill a whole shard."""
    if previous and previous.entries == wanted:
        return previous
    kept = {key: entry for key, entry in (previous.entries if previous else {}).items() if key in wanted}
    # A change that brings no new text always fits.
    kept = {key: _without_new_text(entry, wanted[key]) for key, entry in kept.items()}
    changed = [key for key in wanted if kept.get(key) != wanted[key]]

    def fits(shard: _Shard, tenants: Set[str]) -> bool:
        if len(shard.content) <= MAX_TENANT_BYTES_IN_SHARD:
            return True
        shares = (
            {key: each for key, each in shard.entries.items() if tenant_of(key) == tenant}
            for tenant in tenants - {home}
        )
        return len(shard.content) <= MAX_SHARD_BYTES and all(
            len(_Shard.encode(share).content) <= MAX_TENANT_BYTES_IN_SHARD for share in shares
        )

    shard = _Shard.encode(wanted)
    if not changed or fits(shard, set(map(tenant_of, changed))):
        return shard
    # What is already there keeps its place; changes get in, smallest first, while there is room.
    shard, full = _Shard.encode(kept), set()
    for key in sorted(changed, key=lambda key: (len(wanted[key].candidate.definition.constraint.text), key)):
        if (tenant := tenant_of(key)) in full:
            continue
        if fits(larger := _Shard.encode({**shard.entries, key: wanted[key]}), {tenant}):
            shard = larger
        else:
            full.add(tenant)
    return shard


def _without_new_text(stored: Entry, wanted: Entry) -> Entry:
    """A new pod waits for what else an entry says, so that must not wait for room."""
    stored_ids, wanted_ids = _ids(stored), _ids(wanted)
    if wanted_ids <= stored_ids:
        return wanted
    runs = [run for run in stored.evaluations if run.version not in wanted_ids]
    runs += [run for run in wanted.evaluations if run.version in stored_ids]
    fields = {"candidate": stored.candidate, "last_good": stored.last_good, "evaluations": runs}
    return wanted.model_copy(update=fields)


def _ids(entry: Entry) -> set[str]:
    return {version.id for version in entry.versions}
