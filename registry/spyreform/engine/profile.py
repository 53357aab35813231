"""How vLLM is started. A pod, `serve` and the tests all take their arguments and variables from here."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Self

from spyreform.api.deployment import SpyreModelDeploymentSpec, StructuredOutputs, Whitespace
from spyreform.engine.shapes import CPU_SHAPE, Shape, shape_of
from spyreform.engine.versions import salts_every_route

_NAME_FLAG = "--served-model-name"
_ENVIRONMENT = {
    "VLLM_PLUGINS": "sendnn_inference",
    "VLLM_HOST_IP": "127.0.0.1",
    "GLOO_SOCKET_IFNAME": "lo",
    "MASTER_ADDR": "127.0.0.1",
    "VLLM_NO_USAGE_STATS": "1",
    # Under the plugin, passing this limit kills the engine. The compiler has applied a budget already.
    "VLLM_REGEX_COMPILATION_TIMEOUT_S": "0",
}
_CPU_ENVIRONMENT = {
    "SENDNN_INFERENCE_DYNAMO_BACKEND": "eager",
    "VLLM_WORKER_MULTIPROC_METHOD": "fork",
    # An image that is made for cards would have torch look for one.
    "TORCH_DEVICE_BACKEND_AUTOLOAD": "0",
}


@dataclass(frozen=True)
class EngineProfile:
    weights: str
    """A folder, or a Hugging Face repository."""
    name: str
    """What callers ask for."""
    aliases: Sequence[str] = ()
    revision: str | None = None
    shape: Shape = CPU_SHAPE
    outputs: StructuredOutputs = field(default_factory=StructuredOutputs)
    prefix_caching: bool = True
    extra_arguments: Sequence[str] = ()

    @classmethod
    def of(cls, spec: SpyreModelDeploymentSpec, weights: str | None = None) -> Self:
        """Without `weights`, the model is downloaded."""
        download = None if weights else spec.model.source.hugging_face
        return cls(
            weights=weights or spec.model.name,
            name=spec.model.name,
            aliases=spec.model.aliases,
            revision=download.revision if download else None,
            shape=shape_of(spec),
            outputs=spec.structured_outputs,
            prefix_caching=not spec.identifies_callers or salts_every_route(spec.engine.versions),
            extra_arguments=spec.engine.args,
        )

    def arguments(self, port: int) -> list[str]:
        ours = {
            "revision": self.revision,
            "tensor-parallel-size": self.shape.cards,
            "max-model-len": self.shape.max_model_len,
            "max-num-seqs": self.shape.max_num_seqs,
        }
        return [
            # Never by position: the api_server module takes that, ignores it, and loads vLLM's default.
            f"--model={self.weights}",
            # Every prefill costs a whole chunk, and the default of 512 tokens is slow on a CPU.
            *([] if self.shape.cards else ["--max-num-batched-tokens=64"]),
            # Else a request could have the engine fetch any URL.
            "--allowed-media-domains=none.invalid",
            *([] if self.prefix_caching else ["--no-enable-prefix-caching"]),
            # The last of a repeated flag wins: the user's over those above only.
            *self.extra_arguments,
            *([_NAME_FLAG, self.name, *self.aliases] if self.aliases else [f"{_NAME_FLAG}={self.name}"]),
            *(f"--{flag}={value}" for flag, value in ours.items() if value),
            *structured_output_arguments(self.outputs),
            "--host=127.0.0.1",
            f"--port={port}",
            # The sidecar logs requests, and its health checks would fill the engine's log.
            "--disable-uvicorn-access-log",
        ]

    def environment(self, torch_port: int) -> dict[str, str]:
        return {
            **_ENVIRONMENT,
            **({} if self.shape.cards else _CPU_ENVIRONMENT),
            "MASTER_PORT": str(torch_port),
            "VLLM_XGRAMMAR_CACHE_MB": str(self.outputs.grammar_cache_megabytes),
        }


def served_name(arguments: Sequence[str]) -> str:
    """The name in a profile's arguments, without its aliases."""
    at = max(index for index, each in enumerate(arguments) if each.startswith(_NAME_FLAG))
    return arguments[at].partition("=")[2] or arguments[at + 1]


def structured_output_arguments(settings: StructuredOutputs) -> list[str]:
    # Naming a backend is what turns vLLM's own fallback off.
    config: dict[str, str | bool] = {"backend": settings.backend.value}
    if settings.whitespace is Whitespace.COMPACT:
        config["disable_any_whitespace"] = True
    if settings.enable_in_reasoning:
        config["enable_in_reasoning"] = True
    arguments = [f"--structured-outputs-config={json.dumps(config)}"]
    if settings.reasoning_parser:
        arguments.append(f"--reasoning-parser={settings.reasoning_parser}")
    if settings.tool_call_parser:
        arguments += ["--enable-auto-tool-choice", f"--tool-call-parser={settings.tool_call_parser}"]
    return arguments
