"""The counts of tokens that a plan needs before the engine has reported any."""

import contextlib

from spyreform_sidecar.engine.client import EngineClient, EngineError
from spyreform_sidecar.gateway.bodies import Json
from spyreform_sidecar.gateway.dialects.choices import prompt_batches

BYTES_A_TOKEN = 4


async def estimate_prompt(raw: bytes, engine: EngineClient) -> int:
    """An image takes many bytes, but no prompt is longer than the context."""
    return min(len(raw) // BYTES_A_TOKEN, await engine.context_length())


async def set_token_limit(body: Json, engine: EngineClient) -> None:
    """For a text completion that has none, which vLLM would stop after 16 tokens.

    It gets half of the context that its longest prompt leaves, so that a retry has room to show the answer.
    """
    prompts = [each for each in prompt_batches(body).get("prompt", ()) if isinstance(each, str | list)]
    longest = max(prompts, key=len, default=[])
    with contextlib.suppress(EngineError):  # The engine will say what is wrong with the prompt.
        used = await engine.count_tokens(longest) if isinstance(longest, str) else len(longest)
        body["max_tokens"] = max(1, (await engine.context_length() - used) // 2)
