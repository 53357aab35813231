"""Runs native code that may hang, crash or eat memory, in forks that can be killed."""

import asyncio
import gc
import json
import math
import os
import resource
import signal
import socket
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NoReturn

Payload = dict[str, Any]
Work = Callable[[Payload], Iterator[Payload]]

MAX_LINE_BYTES = 256 * 2**20
MEMORY_HEADROOM_BYTES = 2**30
COMPILING_SECONDS = 1.0
"""A child is replaced after compiling for this much CPU time, which bounds what its caches can hide."""
IDLE_SECONDS = 5.0


class ChildPool:
    """Reuses a child between quick compiles, since a fork with cold caches costs more than most of them."""

    def __init__(self, work: Work) -> None:
        self._work = work
        self._idle: dict[_Child, asyncio.TimerHandle] = {}

    async def run(self, request: Payload, stage_seconds: Sequence[float]) -> Payload:
        """Merges the messages that the work yields, one for each stage, each within its own time."""
        if self._idle:
            child, idle_timer = self._idle.popitem()
            idle_timer.cancel()
            answer = await self._run_in(child, request, stage_seconds)
            # Earlier work may be the cause, by what it has left of the memory or done to it.
            if answer.get("outcome") != "crashed":
                return answer
        return await self._run_in(_Child(self._work), request, stage_seconds)

    async def _run_in(self, child: "_Child", request: Payload, stage_seconds: Sequence[float]) -> Payload:
        try:
            answer = await child.call(request, stage_seconds)
        except BaseException:
            child.kill()
            raise
        if _succeeded(answer) and child.compiling_seconds < COMPILING_SECONDS:
            self._idle[child] = asyncio.get_running_loop().call_later(IDLE_SECONDS, self._kill_idle, child)
        else:
            child.kill()
        return answer

    def drop_idle(self) -> None:
        for child, idle_timer in list(self._idle.items()):
            idle_timer.cancel()
            self._kill_idle(child)

    def _kill_idle(self, child: "_Child") -> None:
        del self._idle[child]
        child.kill()


class _Child:
    def __init__(self, work: Work) -> None:
        self.compiling_seconds = 0.0
        self._streams: tuple[asyncio.StreamReader, asyncio.StreamWriter] | None = None
        self._socket, theirs = socket.socketpair()
        # A collection in the child would touch, and so copy, every page of the parent's objects.
        gc.freeze()
        with theirs:
            self._pid = os.fork()
            if self._pid == 0:
                self._socket.close()
                _work_and_exit(work, theirs)

    async def call(self, request: Payload, stage_seconds: Sequence[float]) -> Payload:
        self._streams = self._streams or await asyncio.open_unix_connection(
            sock=self._socket, limit=MAX_LINE_BYTES
        )
        reader, writer = self._streams
        writer.write(json.dumps([request, sum(stage_seconds)]).encode() + b"\n")
        merged: Payload = {}
        for seconds in stage_seconds:
            try:
                merged |= json.loads(await asyncio.wait_for(reader.readuntil(), seconds))
            except TimeoutError:
                return {"outcome": "timeout"}
            except (ConnectionError, asyncio.IncompleteReadError):
                return {"outcome": "crashed"}
            if not _succeeded(merged):
                break
        self.compiling_seconds += merged.get("cpuSeconds", 0)
        return merged

    def kill(self) -> None:
        os.kill(self._pid, signal.SIGKILL)
        _reap(self._pid)
        (self._streams[1] if self._streams else self._socket).close()


def _succeeded(answer: Payload) -> bool:
    return bool(answer.get("outcome", "compiled") == "compiled")


def _reap(pid: int) -> None:
    # Tearing down a process of this size takes a while, which no answer should wait for.
    if os.waitpid(pid, os.WNOHANG) == (0, 0):
        asyncio.get_running_loop().call_later(0.05, _reap, pid)


def _work_and_exit(work: Work, parent: socket.socket) -> NoReturn:
    try:
        # Libraries print the constraint with their warnings, and a tenant's text does not belong in the log.
        silence = os.open(os.devnull, os.O_WRONLY)
        os.dup2(silence, sys.stdout.fileno())
        os.dup2(silence, sys.stderr.fileno())
        # Taking a backtrace can deadlock once memory has run out.
        os.environ["RUST_BACKTRACE"] = "0"
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        if sys.platform == "linux":
            _limit_memory()
        for line in parent.makefile("rb"):
            request, seconds = json.loads(line)
            # In case the parent is no longer there to do the killing.
            signal.alarm(math.ceil(seconds + IDLE_SECONDS) + 5)
            for message in work(request):
                parent.sendall(json.dumps(message).encode() + b"\n")
    finally:
        os._exit(0)


def _limit_memory() -> None:
    # Data, not address space: each thread reserves far more addresses than it ever uses.
    data_pages = int(Path("/proc/self/statm").read_text().split()[5])
    limit = data_pages * resource.getpagesize() + MEMORY_HEADROOM_BYTES
    resource.setrlimit(resource.RLIMIT_DATA, (limit, limit))
    # If the container runs out first, the kernel should pick this process.
    with suppress(OSError):
        Path("/proc/self/oom_score_adj").write_text("1000")
