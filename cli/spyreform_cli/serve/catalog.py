"""Does the operator's part for `serve`: from manifests to the catalog, keeping each last good revision."""

from collections.abc import Mapping, Sequence

from spyreform.catalog import Catalog, Entry, SchemaVersion, next_entry
from spyreform.definition import Definition
from spyreform.report import SchemaReport
from spyreform.verdict import Policy
from spyreform_cli.manifests import SchemaManifest
from spyreform_cli.results import Result, read_definition


def good_versions(catalog: Catalog, reports: Mapping[str, SchemaReport]) -> dict[str, SchemaVersion]:
    return {
        key: entry.good_version(proven=entry.is_proven_by([reports.get(key)]))
        for key, entry in catalog.entries.items()
    }


def next_catalog(
    catalog: Catalog,
    policy: Policy,
    schemas: Sequence[SchemaManifest],
    last_good: Mapping[str, SchemaVersion],
) -> tuple[Catalog, list[Result]]:
    """The new catalog, and the results for the manifests that could not be read.

    `last_good` outlasts a schema's removal, which may have been one step in writing its file.
    """
    entries, unreadable = {}, []
    for schema in schemas:
        key = schema.metadata.key
        previous = Entry(candidate=last_good[key]) if key in last_good else None
        if isinstance(read := read_definition(schema), Definition):
            entries[key] = next_entry(previous, SchemaVersion.of(read), previous_proven=True)
        else:
            unreadable.append(read)
            if previous:
                entries[key] = previous
    # What is wrong with a refused manifest may be its name, so nothing counts as deleted beside one.
    if any(schema.resource is None for schema in schemas):
        entries = catalog.entries | entries
    return catalog.updated(policy, entries), unreadable
