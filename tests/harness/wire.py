"""Requests as bytes, for what no client library would send."""

import asyncio
import contextlib
import json

from tests.harness.gateway import CHAT, request_for


def head(length, path=CHAT, *headers, version="1.1"):
    """With no length, the body is chunked."""
    framing = "Transfer-Encoding: chunked" if length is None else f"Content-Length: {length}"
    lines = (f"POST {path} HTTP/{version}", "Host: a", "Authorization: Bearer sk-support", framing, *headers)
    return "\r\n".join((*lines, "", "")).encode("latin-1")


def chat_body(**fields):
    return json.dumps(request_for(CHAT, "scripted") | fields).encode()


def whole_request(*headers, version="1.1", **fields):
    body = chat_body(**fields)
    return head(len(body), CHAT, *headers, version=version) + body


async def read_until_closed(reader):
    async with asyncio.timeout(20):
        with contextlib.suppress(ConnectionResetError):
            return await reader.read()
    return b""
