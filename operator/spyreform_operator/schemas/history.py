"""The specs that a schema has been served with, kept in ControllerRevisions that bear its name.

They have no owner. A restore gives the schema a new UID, and the garbage collector would delete them for it.
"""

import asyncio
import logging
from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

from pydantic import ValidationError

from spyreform.api.meta import GROUP
from spyreform.api.schema import StructuredSchema
from spyreform.catalog import SchemaVersion
from spyreform.compatibility.edit import RETAINED
from spyreform.model import digest
from spyreform_operator.cluster_cache import key_of
from spyreform_operator.kube.client import KubeApiError, KubeClient
from spyreform_operator.kube.resources import CONTROLLER_REVISIONS, SCHEMAS, Key, Object
from spyreform_operator.kube.store import Store

logger = logging.getLogger(__name__)

SCHEMA_LABEL = f"{GROUP}/schema-uid"
REVISION_LABEL = f"{GROUP}/revision"
VERSION_LABEL = f"{GROUP}/draft"  # As the first release stored it.
MAX_NAME_LENGTH = 240
# A restore may bring a history back long before its schema.
ABANDONED_AFTER = timedelta(hours=24)


class RevisionRecord(NamedTuple):
    """A ControllerRevision without its spec, which is fetched on demand. Records sort from old to new."""

    number: int
    key: Key
    uid: str
    schema_uid: str
    revision: str
    version_id: str
    created: datetime
    owner_kinds: tuple[str, ...]

    @classmethod
    def of(cls, body: Object) -> "RevisionRecord":
        metadata = body["metadata"]
        schema_uid, revision, version_id = (
            metadata["labels"].get(label, "") for label in (SCHEMA_LABEL, REVISION_LABEL, VERSION_LABEL)
        )
        created = datetime.fromisoformat(metadata["creationTimestamp"])
        owners = tuple(each["kind"] for each in metadata.get("ownerReferences", []))
        return cls(
            body["revision"], Key.of(body), metadata["uid"], schema_uid, revision, version_id, created, owners
        )

    @property
    def schema_key(self) -> Key:
        return Key(self.key.namespace, self.key.name.rpartition("-")[0])

    def belongs_to(self, schema: StructuredSchema) -> bool:
        # A tenant's StatefulSet can put any label on its own ControllerRevisions.
        if set(self.owner_kinds) - {SCHEMAS.kind} or self.schema_key != _name_prefix(schema):
            return False
        # Several long names may be cut to one prefix.
        return len(schema.metadata.name) <= MAX_NAME_LENGTH or self.schema_uid == schema.metadata.uid


class History:
    def __init__(self, client: KubeClient, on_restored: Callable[[Key], None]) -> None:
        """`on_restored` gets a schema's key when a record turns up that the operator has not written."""
        self.store = Store(CONTROLLER_REVISIONS, RevisionRecord.of, SCHEMA_LABEL)
        self.store.on_change = self._index
        self._on_restored = on_restored
        self._client = client
        self._by_schema: dict[Key, set[RevisionRecord]] = {}
        self._written: set[Key] = set()
        self._discarded: dict[Key, set[RevisionRecord]] = {}
        """The records of deleted schemas, until `clean_up` has deleted them too."""
        self._orphaned: set[str] = set()
        """The UIDs of schemas that were deleted with `--cascade=orphan`."""

    def revisions(self, schema: StructuredSchema) -> set[str]:
        """The revisions that an edit may return to with no comparison: the last two that were served."""
        # A record that has been deleted stays in the store until the watch says so.
        newest_first = dict.fromkeys(record.revision for record in _retained(self._records(schema))[::-1])
        return set(list(newest_first)[:2])

    async def last_served(
        self, schema: StructuredSchema, *, unless: str | None = None
    ) -> SchemaVersion | None:
        """`unless` is the id of a version that the caller has already."""
        records = self._records(schema)
        return await self._fetch(records[-1]) if records and records[-1].version_id != unless else None

    async def in_service(self, schema: StructuredSchema) -> list[SchemaVersion]:
        """The last one served, and any older one that a deployment has stayed with."""
        records = self._records(schema)
        wanted = {record.revision for record in records[-1:]}
        wanted |= {each.serving_revision for each in schema.status.deployments if each.serving_revision}
        newest = {record.revision: record for record in records if record.revision in wanted}
        versions = await asyncio.gather(*map(self._fetch, newest.values()))
        # A later release may have recorded one that this one cannot read, and so cannot compare with.
        return [version for version in versions if version and not version.missing_features]

    async def record(self, schema: StructuredSchema, version: SchemaVersion) -> None:
        """Makes this version the last one served."""
        records = self._records(schema)
        if not records or records[-1].version_id != version.id:
            number = records[-1].number + 1 if records else 1
            await self._create(_controller_revision(schema, version, number))
        records = self._records(schema)
        kept = _retained(records)
        for record in records:
            if record not in kept:
                await self._delete(record)

    def schema_deleted(self, schema: StructuredSchema, *, keep: bool) -> None:
        if keep:
            self._orphaned.update(record.schema_uid for record in self._records(schema))
        else:
            self._discard(key_of(schema), self._records(schema))

    def abandoned(self, exists: Callable[[Key], bool]) -> list[Key]:
        """Discards old records that have no schema. Returns the keys to clean up."""
        limit = datetime.now(UTC) - ABANDONED_AFTER
        for key, records in self._by_schema.items():
            # A prefix of full length may stand for a longer name.
            if len(key.name) < MAX_NAME_LENGTH - 2 and not exists(key):
                ours = (each for each in records if not each.owner_kinds and each.version_id)
                old = (each for each in ours if each.created < limit)
                self._discard(key, [each for each in old if each.schema_uid not in self._orphaned])
        return list(self._discarded)

    async def clean_up(self, key: Key) -> None:
        for record in list(self._discarded.get(key, ())):
            await self._delete(record)
            self._discarded[key].discard(record)
        if not self._discarded.get(key):
            self._discarded.pop(key, None)

    async def remove_owners(self, schema: StructuredSchema) -> None:
        """The first release gave each record an owner. Its data cannot be patched, so it is written anew."""
        for record in self._records(schema):
            if record.owner_kinds and (version := await self._fetch(record)):
                await self._create(_controller_revision(schema, version, record.number))
                await self._delete(record)

    def _discard(self, key: Key, records: list[RevisionRecord]) -> None:
        if records:
            self._discarded.setdefault(key, set()).update(records)

    async def _delete(self, record: RevisionRecord) -> None:
        await self._client.delete(CONTROLLER_REVISIONS, record.key, record.uid)
        # The watch may take a moment, and a new schema of this name must not find it.
        self._by_schema.get(record.schema_key, set()).discard(record)

    async def _create(self, body: Object) -> None:
        self._written.add(Key.of(body))
        try:
            self.store.observe(await self._client.create(CONTROLLER_REVISIONS, body))
        except KubeApiError as error:
            # With 409, an earlier attempt got through, and the watch will bring it.
            if error.status != 409 and not error.namespace_deleted:
                raise

    async def _fetch(self, record: RevisionRecord) -> SchemaVersion | None:
        body = await self._client.get(CONTROLLER_REVISIONS, record.key)
        try:
            return SchemaVersion.model_validate(body.get("data")) if body else None
        except ValidationError:
            # One tenant's history must not stop a catalog that others share.
            logger.warning("Cannot read a ControllerRevision", extra={"key": str(record.key)})
            return None

    def _records(self, schema: StructuredSchema) -> list[RevisionRecord]:
        discarded = self._discarded.get(key_of(schema), set())
        return sorted(
            each
            for each in self._by_schema.get(_name_prefix(schema), set()) - discarded
            if each.belongs_to(schema)
        )

    def _index(self, key: Key, old: RevisionRecord | None, new: RevisionRecord | None) -> None:
        if old and old.schema_key in self._by_schema:
            self._by_schema[old.schema_key].discard(old)
            if not self._by_schema[old.schema_key]:
                del self._by_schema[old.schema_key]
        if new:
            self._by_schema.setdefault(new.schema_key, set()).add(new)
            if not old and key not in self._written:
                self._on_restored(new.schema_key)
            self._written.discard(key)


def _name_prefix(schema: StructuredSchema) -> Key:
    return Key(schema.metadata.namespace, schema.metadata.name[:MAX_NAME_LENGTH].rstrip(".-"))


def _retained(records: list[RevisionRecord]) -> list[RevisionRecord]:
    # A ControllerRevision's data is immutable, so a spec that returns gets a new one in place of the old.
    return sorted({record.version_id: record for record in records}.values())[-RETAINED:]


def _controller_revision(schema: StructuredSchema, version: SchemaVersion, number: int) -> Object:
    owner = schema.metadata
    suffix = digest(f"{owner.uid} {number} {version.id}".encode())
    return CONTROLLER_REVISIONS.header() | {
        "metadata": {
            "name": f"{_name_prefix(schema).name}-{suffix}",
            "namespace": owner.namespace,
            "labels": {
                SCHEMA_LABEL: owner.uid,
                REVISION_LABEL: version.definition.revision,
                VERSION_LABEL: version.id,
            },
        },
        "revision": number,
        "data": version.to_wire(),
    }
