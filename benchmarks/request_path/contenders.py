"""Starts each proxy on loopback, and reads what it has used."""

import asyncio
import contextlib
import json
import os
import signal
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import AsyncIterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import aiohttp

from benchmarks.request_path.workload import TENANTS, api_key, catalog_files, owner
from spyreform_cli.serve.engine import free_ports

START_SECONDS = 300

_PAGE_MIB = os.sysconf("SC_PAGE_SIZE") / 2**20
_PROXIES = (sys.executable, "-m", "benchmarks.request_path.proxies")
_NGINX = """
daemon off; master_process off; pid {folder}/nginx.pid; error_log stderr;
events {{}}
http {{
  access_log off;
  client_body_temp_path {folder}; proxy_temp_path {folder};
  fastcgi_temp_path {folder}; uwsgi_temp_path {folder}; scgi_temp_path {folder};
  upstream engine {{ server {engine}; keepalive 32; }}
  server {{
    listen 127.0.0.1:{port};
    location / {{
      proxy_pass http://engine; proxy_http_version 1.1; proxy_set_header Connection ""; proxy_buffering off;
    }}
  }}
}}
"""


@dataclass(frozen=True)
class Memory:
    """In MiB."""

    own: float
    workers: float
    workers_libraries: float
    """The part of `workers` that is files which their parent has mapped too."""

    @property
    def total(self) -> float:
        return self.own + self.workers - self.workers_libraries


@dataclass(frozen=True)
class Contender:
    url: str
    pid: int
    admin_url: str = ""

    def cpu_seconds(self) -> float:
        """User and system time of all threads. The number is how Linux names another process's CPU clock."""
        return time.clock_gettime(~self.pid << 3 | 2)

    def peak_mib(self) -> float:
        """The most that its process has ever had resident, as the kernel recorded it."""
        status = Path(f"/proc/{self.pid}/status").read_text()
        return int(status.partition("VmHWM:")[2].split()[0]) / 1024

    def memory(self) -> Memory:
        children = [stat.parent for stat in Path("/proc").glob("[0-9]*/stat") if _parent(stat) == self.pid]
        own, _ = _resident_and_mapped(Path(f"/proc/{self.pid}"))
        workers = list(map(_resident_and_mapped, children))
        return Memory(own, sum(rss for rss, _ in workers), sum(mapped for _, mapped in workers))


Starting = contextlib.AbstractAsyncContextManager[Contender]


def bare(folder: Path, engine_url: str, server: str = "asgi") -> Starting:
    [port] = free_ports(1)
    return _running(folder, port, [*_PROXIES, server, port, engine_url])


def sidecar(folder: Path, engine_url: str, schemas: Mapping[str, Any], *, keyed: bool = True) -> Starting:
    """As in a pod: from a catalog, with the default limits."""
    keys = Path(tempfile.mkdtemp(dir=folder), "keys")
    _write(keys, {tenant: api_key(tenant).encode() for tenant in TENANTS})
    # So many slots that a flood is held by the limits on memory, and not by the queue.
    flags = ["--slots=1024", *([f"--keys={keys}"] if keyed else [])]
    return sidecar_of(folder, engine_url, catalog_files(schemas), flags)


def sidecar_of(folder: Path, engine_url: str, files: Mapping[str, bytes], flags: Sequence[str]) -> Starting:
    port, admin_port = free_ports(2)
    _write(catalog := folder / f"catalog-{port}", files)
    command = [
        *(*_PROXIES, "sidecar", f"--catalog={catalog}", f"--engine-url={engine_url}", *flags),
        *("--compiler-socket=unused", "--host=127.0.0.1", f"--port={port}", f"--admin-port={admin_port}"),
    ]
    return _running(folder, port, command, admin_url=f"http://127.0.0.1:{admin_port}")


def nginx(folder: Path, engine_url: str, program: str) -> Starting:
    [port] = free_ports(1)
    config = folder / "nginx.conf"
    config.write_text(_NGINX.format(folder=folder, engine=engine_url.removeprefix("http://"), port=port))
    return _running(folder, port, [program, "-e", "stderr", "-c", config])


def litellm(folder: Path, engine_url: str, program: str) -> Starting:
    [port] = free_ports(1)
    model = {"model": "hosted_vllm/scripted", "api_base": f"{engine_url}/v1"}
    settings = {
        "model_list": [{"model_name": "scripted", "litellm_params": model}],
        "general_settings": {"master_key": api_key(owner("scripted"))},
        "litellm_settings": {"enable_json_schema_validation": True, "telemetry": False},
    }
    config = folder / "litellm.yaml"
    config.write_text(json.dumps(settings))
    command = [program, "--config", config, "--host", "127.0.0.1", "--port", port]
    return _running(folder, port, command, env={"LITELLM_LOCAL_MODEL_COST_MAP": "True"})


@contextlib.asynccontextmanager
async def _running(
    folder: Path, port: int, command: list[Any], *, admin_url: str = "", env: Mapping[str, str] = {}
) -> AsyncIterator[Contender]:
    log = folder / f"{port}.log"
    with log.open("wb") as output:
        process = subprocess.Popen(
            list(map(str, command)),
            env={**os.environ, **env},
            stdout=output,
            stderr=output,
            start_new_session=True,
        )
    try:
        deadline = time.monotonic() + START_SECONDS
        while not _listens(port) or (admin_url and not await _is_ready(admin_url)):
            if process.poll() is not None or time.monotonic() > deadline:
                raise RuntimeError(f"{command[0]} did not start:\n{log.read_text(errors='replace')[-2000:]}")
            await asyncio.sleep(0.1)
        yield Contender(f"http://127.0.0.1:{port}", process.pid, admin_url)
    finally:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()


def _write(folder: Path, files: Mapping[str, bytes]) -> None:
    folder.mkdir()
    for name, content in files.items():
        (folder / name).write_bytes(content)


async def _is_ready(admin_url: str) -> bool:
    with contextlib.suppress(aiohttp.ClientError):
        async with aiohttp.request("GET", f"{admin_url}/readyz") as reply:
            return reply.ok
    return False


def _listens(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def _parent(stat: Path) -> int | None:
    with contextlib.suppress(OSError):
        return int(stat.read_text().rpartition(")")[2].split()[1])
    return None


def _resident_and_mapped(process: Path) -> tuple[float, float]:
    _, resident, mapped, *_ = (int(pages) * _PAGE_MIB for pages in (process / "statm").read_text().split())
    return resident, mapped
