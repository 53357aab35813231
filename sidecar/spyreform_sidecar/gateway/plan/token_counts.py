"""The counts of tokens that a plan needs before the engine has reported any."""

import contextlib
from typing import Any

from spyreform_sidecar.engine.client import EngineClient, EngineError
from spyreform_sidecar.gateway.bodies import Json
from spyreform_sidecar.gateway.dialects.choices import prompt_batches

BYTES_A_TOKEN = 4

_MESSAGES_PROMPT = ("system", "messages", "tools", "tool_choice", "chat_template_kwargs")


async def estimate_prompt(raw: bytes, engine: EngineClient) -> int:
    """An image takes many bytes, but no prompt is longer than the context."""
    return min(len(raw) // BYTES_A_TOKEN, await engine.context_length())


async def set_token_limit(body: Json, engine: EngineClient) -> None:
    """For a text completion that has none, which vLLM would stop after 16 tokens.

    It gets half of the context that its longest prompt leaves, so that a retry has room to show the answer.
    """
    prompts = [each for each in prompt_batches(body).get("prompt", ()) if isinstance(each, str | list)]
    context, used = await engine.context_length(), 0
    with contextlib.suppress(EngineError):  # The engine will say what is wrong with the prompt.
        for prompt in sorted(prompts, key=_most_tokens, reverse=True):
            # A shorter text can have more tokens, so each is counted that might not fit beside the limit.
            if used and _most_tokens(prompt) < (context + used) // 2:
                break
            used = max(used, await engine.count_tokens(prompt) if isinstance(prompt, str) else len(prompt))
        body["max_tokens"] = max(1, (context - used) // 2)


async def drop_unreachable_limit(body: Json, engine: EngineClient) -> bool:
    """Messages requires a limit, so libraries send a large one of their own for "none". vLLM refuses that.

    Returns whether the request had one that leaves no room for any prompt.
    """
    if not isinstance(limit := body.get("max_tokens"), int) or limit < await engine.context_length():
        return False
    del body["max_tokens"]
    return True


async def set_message_limit(body: Json, engine: EngineClient, *, may_retry: bool) -> None:
    """The context that the prompt leaves, or half of that, so that a retry has room to show the answer."""
    prompt, used = {name: body[name] for name in _MESSAGES_PROMPT if name in body}, 0
    with contextlib.suppress(EngineError):  # The engine will say what is wrong with the prompt.
        used = (await engine.generate("/v1/messages/count_tokens", prompt))["input_tokens"]
    left = await engine.context_length() - used
    body["max_tokens"] = max(1, left // 2 if may_retry else left)


def _most_tokens(prompt: str | list[Any]) -> int:
    return len(prompt.encode(errors="surrogatepass") if isinstance(prompt, str) else prompt)
