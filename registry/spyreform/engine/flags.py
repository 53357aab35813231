"""The flags of vLLM that `engine.args` may not hold."""

from collections.abc import Sequence

_LOOPBACK = "the engine must be reachable through the sidecar alone"
_RESERVED_FLAGS = {
    "--host": _LOOPBACK,
    "--port": _LOOPBACK,
    "--uds": _LOOPBACK,
    "--api-key": "the sidecar calls the engine without a key",
    "--ssl-keyfile": "the sidecar calls the engine over plain loopback",
    "--ssl-certfile": "the sidecar calls the engine over plain loopback",
    "--config": "a file could override what Spyreform has proven",
    "--model": "set model.name and model.source",
    "--served-model-name": "set model.name and model.aliases",
    "--revision": "set model.source.huggingFace.revision",
    "--max-model-len": "set model.maxModelLen",
    "--max-num-seqs": "set model.maxNumSeqs",
    "--tensor-parallel-size": "it follows spyre.cards",
    "-tp": "it follows spyre.cards",
    "--structured-outputs-config": "set structuredOutputs",
    "--guided-decoding-backend": "set structuredOutputs.backend",
    "--guided-decoding-disable-fallback": "set structuredOutputs.disableFallback",
    "--reasoning-parser": "set structuredOutputs.reasoningParser",
    "--tool-call-parser": "set structuredOutputs.toolCallParser",
}


def reserved_flag(arguments: Sequence[str]) -> str | None:
    """Why a user's arguments are refused, if they are."""
    for argument in arguments:
        # vLLM reads --a_b as --a-b, --a.b=c as a key of --a, and the start of a flag as the whole.
        flag = argument.partition("=")[0].partition(".")[0].replace("_", "-")
        for reserved, reason in _RESERVED_FLAGS.items():
            if flag.strip("-") and reserved.startswith(flag):
                spelling = "" if flag == reserved else f", which {flag} abbreviates"
                return f"engine.args may not hold {reserved}{spelling}: {reason}."
    return None
