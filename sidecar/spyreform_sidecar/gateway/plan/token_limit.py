"""Gives a text completion room for its answer. With no limit in the request, vLLM stops after 16 tokens."""

import contextlib

from spyreform_sidecar.engine.client import EngineClient, EngineError
from spyreform_sidecar.gateway.bodies import Json
from spyreform_sidecar.gateway.dialects.choices import prompt_batches


async def set_token_limit(body: Json, engine: EngineClient) -> None:
    """Half of the context that the longest prompt leaves, so that a retry has room to show the answer."""
    prompts = [each for each in prompt_batches(body).get("prompt", ()) if isinstance(each, str | list)]
    longest = max(prompts, key=len, default=[])
    with contextlib.suppress(EngineError):  # The engine will say what is wrong with the prompt.
        used = await engine.count_tokens(longest) if isinstance(longest, str) else len(longest)
        body["max_tokens"] = max(1, ((await engine.models())[0]["max_model_len"] - used) // 2)
