"""Answers on a Unix socket: one line of JSON each way on each connection.

The requests are `build`, `probe` and `compile`; `spyreform.analysis.compiler` models them for the other side.
A client that hangs up cancels its request.
"""

import asyncio
import gc
import json
import logging
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from spyreform_compiler.child import MAX_LINE_BYTES, ChildPool, Payload
from spyreform_compiler.toolchain import CompilerSettings, Toolchain, installed_versions
from spyreform_compiler.vllm_backend import incompatible_vllm

log = logging.getLogger(__name__)

RETRY_SECONDS = 15
EXPLORE_SECONDS = 30


class CompilerServer:
    def __init__(self, settings: CompilerSettings) -> None:
        self._settings = settings
        self._versions = installed_versions(settings.backend)
        self._toolchain: Toolchain | None = None
        self._problem: str | None = None
        self._shared = ""
        self._children = ChildPool(self._work)

    async def run(self, socket: Path) -> None:
        socket.unlink(missing_ok=True)
        await self._load()
        async with await asyncio.start_unix_server(self._handle, socket, limit=MAX_LINE_BYTES) as server:
            # The sidecar may run as another user. The folder decides who can get this far.
            socket.chmod(0o666)
            while self._problem:
                await asyncio.sleep(RETRY_SECONDS)
                await self._load()
            await server.serve_forever()

    async def _load(self) -> None:
        self._problem = self._load_toolchain() or await self._self_test()
        if self._problem:
            log.error("%s", self._problem)
        else:
            log.info("Ready to compile with %s: %s", self._settings.backend, self._versions)

    def _load_toolchain(self) -> str | None:
        """Blocks the loop on purpose: a process that forks must have no other thread at work."""
        # Imports make many objects and little garbage. Collecting meanwhile costs a seventh of the time.
        gc.disable()
        try:
            self._toolchain = self._toolchain or Toolchain(self._settings)
        except Exception as error:
            return str(error)
        finally:
            gc.freeze()
            gc.enable()
        return None

    async def _self_test(self) -> str | None:
        """Without it, a function that vLLM has changed would look like a fault in every schema."""
        assert self._toolchain
        if not self._toolchain.uses_vllm:
            return None
        request = {"op": "compile", "kind": "json", "text": '{"type": "null"}', "texts": [], "walks": 0}
        answer = await self._children.run(request, [EXPLORE_SECONDS, EXPLORE_SECONDS])
        if answer["outcome"] in ("refused", "failed"):
            return incompatible_vllm(answer["message"])
        return None

    async def _handle(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        try:
            with suppress(ConnectionError, ValueError):
                answer = asyncio.create_task(self._answer(json.loads(await reader.readline())))
                hangup = asyncio.create_task(reader.read(1))
                await asyncio.wait([answer, hangup], return_when=asyncio.FIRST_COMPLETED)
                hangup.cancel()
                if not answer.cancel():
                    writer.write(json.dumps(answer.result()).encode() + b"\n")
                    await writer.drain()
        finally:
            writer.close()

    async def _answer(self, request: Payload) -> Payload:
        if request["op"] == "build" or self._problem:
            return {
                "backend": self._settings.backend,
                "whitespace": self._settings.whitespace,
                "versions": self._versions,
                "problem": self._problem,
                "shapeProblem": self._toolchain and self._toolchain.shape_problem,
            }
        budget = request["budgetSeconds"]
        stage_seconds = [budget] if request["op"] == "probe" else [budget, budget + EXPLORE_SECONDS]
        seconds = self._keep(request.pop("shared", ""))
        answer = await self._children.run(request, stage_seconds)
        # The engine has yet to compile those rules too, and its warm-up must expect that.
        return answer | {"seconds": answer["seconds"] + seconds} if "seconds" in answer else answer

    def _keep(self, shared: str) -> float:
        """Blocks the loop, once. The grammar is Spyreform's own, and holds nothing of a tenant's."""
        assert self._toolchain
        if not shared or shared == self._shared:
            return 0.0
        started = time.monotonic()
        self._toolchain.keep(shared)
        self._shared = shared
        self._children.drop_idle()
        return time.monotonic() - started

    def _work(self, request: Payload) -> Iterator[Payload]:
        """Runs in a child."""
        assert self._toolchain
        if request["op"] == "probe":
            yield {"trials": [self._toolchain.probe(each) for each in request["probes"]]}
        else:
            yield from self._toolchain.compile(request)
