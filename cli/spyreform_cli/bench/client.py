"""The requests that the benchmark sends to a sidecar."""

import time
from collections import Counter
from dataclasses import dataclass
from typing import Any

import aiohttp
from prometheus_client.parser import text_string_to_metric_families

from spyreform_cli.api_client import CHAT_ROUTE, ApiClient, ServerError

_OUTPUT_FAILURES = {"output_invalid": "invalid", "output_truncated": "truncated"}


@dataclass(frozen=True)
class Measurement:
    outcome: str
    """valid, truncated, invalid or error. A plain answer has nothing to break, and so is valid."""
    seconds: float
    tokens: int = 0
    error: str = ""


class BenchClient(ApiClient):
    async def generate(self, model: str, prompt: str, **fields: Any) -> Measurement:
        body = {"model": model, "messages": [{"role": "user", "content": prompt}]}
        body |= {name: value for name, value in fields.items() if value is not None}
        began = time.perf_counter()
        try:
            reply = await self.send("POST", CHAT_ROUTE, body)
        except ServerError as error:
            return Measurement("error", time.perf_counter() - began, error=str(error))
        seconds = time.perf_counter() - began
        outcome = "valid" if reply.status == 200 else _OUTPUT_FAILURES.get(str(reply.error.get("code")))
        if outcome is None:
            return Measurement("error", seconds, error=reply.refusal)
        usage = reply.body.get("usage") or reply.error.get("usage") or {}
        return Measurement(outcome, seconds, usage.get("completion_tokens", 0))

    async def outcomes(self, admin_url: str, namespace: str, name: str) -> Counter[str]:
        """What one pod has counted for a schema. Only it knows which answers were retried."""
        url = f"{admin_url.rstrip('/').removesuffix('/metrics')}/metrics"
        try:
            async with self._session.get(url, raise_for_status=True) as reply:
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
