"""Reads a sidecar's own count of how answers ended."""

from collections import Counter

import aiohttp
from prometheus_client.parser import text_string_to_metric_families

from spyreform_cli.api_client import ServerError


async def read_outcomes(
    session: aiohttp.ClientSession, admin_url: str, namespace: str, name: str
) -> Counter[str]:
    """What one pod has counted for a schema. Only it knows which answers were retried."""
    url = f"{admin_url.rstrip('/').removesuffix('/metrics')}/metrics"
    try:
        async with session.get(url, raise_for_status=True) as reply:
            families = list(text_string_to_metric_families(await reply.text()))
    except (aiohttp.ClientError, TimeoutError, ValueError) as error:
        raise ServerError(f"Cannot read {url}: {error}. The admin port is 8002.") from error
    if all(family.name != "spyreform_ready" for family in families):
        raise ServerError(f"{url} has no metrics of a sidecar. The admin port is 8002.")
    return Counter(
        {
            sample.labels["outcome"]: int(sample.value)
            for family in families
            for sample in family.samples
            if sample.name == "spyreform_requests_total"
            and (sample.labels["tenant"], sample.labels["schema"]) == (namespace, name)
        }
    )
