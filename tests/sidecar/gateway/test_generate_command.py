"""`spyreform generate --url` on a sidecar."""

import asyncio
import json

from tests.harness.gateway import TRIAGE
from tests.harness.generating import generated, stream


async def test_a_deployment_gives_the_same_output_as_its_manifest(rig):
    served = await asyncio.to_thread(generated, "openapi", f"--url={rig.url}", "--schema=triage")

    assert served == generated(
        "openapi", "-", input=stream({"support/triage": {"jsonSchema": json.dumps(TRIAGE)}})
    )
