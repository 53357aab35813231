"""The Python proxies, each a process: `asgi|aiohttp PORT ENGINE_URL`, or `sidecar` and its flags."""

import asyncio
import sys
from typing import Any
from unittest.mock import patch

import uvicorn
from aiohttp import web

import spyreform_sidecar.main
from spyreform.api.deployment import Backend, FoundVersions
from spyreform.api.schema import Enforcement
from spyreform.definition import Definition
from spyreform.verdict import EngineConstraint, Policy, Verdict
from spyreform_sidecar.analysis.pool import AnalyzerPool, Build
from spyreform_sidecar.engine.client import EngineClient


class _TrustingAnalyzer(AnalyzerPool):
    """Stands in for the compiler, which would take many minutes over 2,000 schemas and serves no request."""

    async def build(self) -> Build:
        return Build(backend=Backend.XGRAMMAR, versions=FoundVersions())

    async def verdict(self, definition: Definition, policy: Policy) -> Verdict:
        constraint = definition.constraint
        lowered = EngineConstraint(kind=constraint.kind, text=f"{constraint.text} ")  # A copy of its own.
        return Verdict(engine=lowered, enforcement=Enforcement.FULL)


async def run_asgi(port: int, engine_url: str) -> None:
    """Passes bytes and nothing else, as a plain ASGI app with the gateway's client."""

    async def app(scope: Any, receive: Any, send: Any) -> None:
        body, more = b"", True
        while more:
            message = await receive()
            body, more = body + message["body"], message["more_body"]
        async with await engine.relay("/v1/chat/completions", body, {}) as reply:
            headers = [(b"content-type", reply.headers["Content-Type"].encode())]
            if reply.content_length is not None:
                headers.append((b"content-length", b"%d" % reply.content_length))
                await send({"type": "http.response.start", "status": reply.status, "headers": headers})
                await send({"type": "http.response.body", "body": await reply.read()})
                return
            await send({"type": "http.response.start", "status": reply.status, "headers": headers})
            while data := await reply.content.readany():
                await send({"type": "http.response.body", "body": data, "more_body": True})
            await send({"type": "http.response.body", "body": b""})

    async with EngineClient(engine_url) as engine:
        config = uvicorn.Config(
            app,
            port=port,
            lifespan="off",
            log_config=None,
            access_log=False,
            http="h11",
            ws="none",
            proxy_headers=False,
            server_header=False,
            timeout_keep_alive=620,
        )
        await uvicorn.Server(config).serve()


async def run_aiohttp(port: int, engine_url: str) -> None:
    """The same on the gateway's server, and for whole answers only."""

    async def handle(request: web.BaseRequest) -> web.Response:
        async with await engine.relay("/v1/chat/completions", await request.read(), {}) as reply:
            return web.Response(body=await reply.read(), status=reply.status, content_type=reply.content_type)

    async with EngineClient(engine_url) as engine:
        server = web.Server(handle, access_log=None)
        await (await asyncio.get_running_loop().create_server(server, "127.0.0.1", port)).serve_forever()


if __name__ == "__main__":
    if run_bare := {"asgi": run_asgi, "aiohttp": run_aiohttp}.get(sys.argv.pop(1)):
        asyncio.run(run_bare(int(sys.argv[1]), sys.argv[2]))
    else:
        with patch.object(spyreform_sidecar.main, "AnalyzerPool", _TrustingAnalyzer):
            spyreform_sidecar.main.main()
