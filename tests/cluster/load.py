"""Steady load from inside a pod, on connections that are kept. It never retries, and prints a line a request.

Run as `python3 -c <this file> URL SCHEMA LENGTH PAUSE`, where LENGTH is that of every answer.
"""

import asyncio
import json
import signal
import sys

import aiohttp

MAX_SECONDS = 1200


async def client(url, name, length, pause, stream, stop):
    body = {"model": "tiny", "prompt": "Go", "max_tokens": 400, "structured_outputs": {"name": name}}
    async with aiohttp.ClientSession() as session:
        while not stop.is_set():
            try:
                async with session.post(url, json=body | {"stream": stream}) as response:
                    response.raise_for_status()
                    text = await response.text()
                chunks = [line[6:] for line in text.splitlines() if line.startswith("data: {")]
                answers = map(json.loads, chunks if stream else [text])
                output = "".join(choice["text"] for answer in answers for choice in answer["choices"])
                outcome = "ok" if len(output) == length else f"invalid: {text[-200:]!r}"
            except aiohttp.ClientPayloadError as error:
                outcome = f"cut: {error!r}"
            except aiohttp.ClientError as error:
                outcome = f"failed: {error!r}"
                await asyncio.sleep(0.5)
            # An error as the last event of a stream has no choices.
            except KeyError:
                outcome = f"aborted: {text[-200:]!r}"
            print("stream" if stream else "whole", outcome, flush=True)
            await asyncio.sleep(pause)


async def main(url, name, length, pause):
    stop, loop = asyncio.Event(), asyncio.get_running_loop()
    loop.add_signal_handler(signal.SIGTERM, stop.set)
    loop.call_later(MAX_SECONDS, stop.set)
    clients = (client(url, name, int(length), float(pause), stream, stop) for stream in (True, True, False))
    await asyncio.gather(*clients)


if __name__ == "__main__":
    asyncio.run(main(*sys.argv[1:]))
