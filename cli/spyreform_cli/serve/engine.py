"""The CPU engine that `serve` starts when it is given none."""

import os
import shutil
import signal
import socket
import subprocess
import sys
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path

from spyreform.api.deployment import SpyreModelDeploymentSpec, StructuredOutputs
from spyreform.engine.flags import reserved_flag
from spyreform.engine.profile import EngineProfile
from spyreform_cli.errors import CliError

DEFAULT_MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
LOG_LINES = 20
VLLM_SERVE = ("vllm.entrypoints.cli.main", "serve")


@dataclass(frozen=True)
class CpuEngine:
    url: str
    arguments: list[str]
    log: Path
    process: subprocess.Popen[bytes]

    def check(self) -> None:
        if self.process.poll() is not None:
            ending = self.log.read_text(errors="replace").splitlines()[-LOG_LINES:]
            raise CliError("The engine has exited. Its log ends with:", *ending)


def find_engine_python() -> Path:
    """This Python, the one behind `vllm` on the PATH, or the one that a checkout's engine tests installed."""
    if find_spec("vllm"):
        return Path(sys.executable)
    if command := shutil.which("vllm"):
        return Path(command).resolve().with_name("python3")
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    if commands := list(cache.glob("spyreform/engine-*/venv/bin/vllm")):
        return max(commands, key=os.path.getmtime).with_name("python3")
    raise CliError(
        "vLLM is not installed. Give --engine-url for one that is running,"
        " or --engine-python for a Python that has vLLM and sendnn-inference."
    )


def cpu_profile(
    model: str | None, outputs: StructuredOutputs, spec: SpyreModelDeploymentSpec | None
) -> EngineProfile:
    """A pod's profile, but with no cards. `model` stands in for the deployment's weights, under its name."""
    if spec is None:
        return EngineProfile(model or DEFAULT_MODEL, model or DEFAULT_MODEL, outputs=outputs)
    if problem := reserved_flag(spec.engine.args):
        raise CliError(problem)
    no_cards = spec.spyre.model_copy(update={"cards": 0})
    return EngineProfile.of(spec.model_copy(update={"spyre": no_cards, "structured_outputs": outputs}), model)


@contextmanager
def cpu_engine(
    python: Path,
    profile: EngineProfile,
    environment: Mapping[str, str],
    log: Path,
    entrypoint: tuple[str, ...] = VLLM_SERVE,
) -> Iterator[CpuEngine]:
    """Yields at once, while the model loads. As in a pod, `environment` wins over the profile's."""
    port, torch_port = free_ports(2)
    arguments = profile.arguments(port)
    with log.open("wb") as output:
        process = subprocess.Popen(
            [python, "-P", "-m", *entrypoint, *arguments],
            env={**os.environ, **profile.environment(torch_port), **environment},
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            start_new_session=True,  # So that one signal reaches its workers too.
        )
    try:
        yield CpuEngine(f"http://127.0.0.1:{port}", arguments, log, process)
    finally:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()


def free_ports(count: int) -> list[int]:
    with ExitStack() as held:
        servers = [held.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)]
        return [server.getsockname()[1] for server in servers]
