"""Holds each tenant to its share of a deployment's catalog. The pods enforce the quota on compile time."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import replace

from spyreform.api.deployment import Tenants
from spyreform.catalog import Catalog, tenant_of
from spyreform.findings import Finding, FindingCode, error
from spyreform_operator.deployments.catalog_plan import SelectedSchema
from spyreform_operator.schemas.admission import AdmittedSpec, RefusedSpec


def within_quotas(
    limits: Tenants, selected: Mapping[str, SelectedSchema], catalog: Catalog
) -> dict[str, SelectedSchema]:
    """Refuses the specs that do not fit. What is in the catalog keeps its room."""
    result, overrides = dict(selected), {each.namespace: each for each in limits.overrides}
    # The larger version counts, or a small edit that pods reject would hide a large last good one.
    held = {
        key: max(version.size for version in entry.versions)
        for key, entry in catalog.entries.items()
        if key in selected
    }
    counts, sizes = Counter(map(tenant_of, held)), Counter[str]()
    for key, size in held.items():
        sizes[tenant_of(key)] += size

    # A schema that has been served, here or before the catalog was lost, comes before one that has not.
    for key in sorted(selected, key=lambda key: (selected[key].verdict.serving_revision is None, key)):
        schema, tenant = selected[key], tenant_of(key)
        # A spec that is refused or pending brings its last good version all the same.
        versions = [schema.inherited] if schema.inherited else []
        if isinstance(schema.admission, AdmittedSpec):
            versions.append(schema.admission.version)
        if not versions:
            continue
        growth = max(0, max(version.size for version in versions) - held.get(key, 0))
        own = overrides.get(tenant)
        max_schemas = (own and own.max_schemas) or limits.max_schemas
        max_bytes = (own and own.max_catalog_bytes) or limits.max_catalog_bytes
        if key not in held and counts[tenant] >= max_schemas:
            refusal = _over(FindingCode.SCHEMA_QUOTA, tenant, f"{max_schemas} schemas", "maxSchemas")
        elif growth > max(0, max_bytes - sizes[tenant]):
            refusal = _over(
                FindingCode.SIZE_QUOTA, tenant, f"{max_bytes} bytes of schemas", "maxCatalogBytes"
            )
        else:
            counts[tenant] += key not in held
            sizes[tenant] += growth
            continue
        # Its history must not put a refused schema into the catalog.
        result[key] = replace(schema, admission=RefusedSpec([refusal]), inherited=None)
    return result


def _over(code: FindingCode, tenant: str, limit: str, field: str) -> Finding:
    return error(
        code,
        f"Namespace {tenant} may have {limit} on this deployment, and this would pass that.",
        f"Delete schemas that are not used, or have tenants.{field} raised.",
    )
