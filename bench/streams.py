"""Measures the CPU time that the hosted back end spends on many streams at once.

A server on loopback, in a process of its own, sends every token as an event in OpenAI's shape.
Only the client's CPU time is counted, from its first request to its last reply. It is given as
a share of the time that the streams last, so a busy machine does not flatter it.
"""

import argparse
import asyncio
import json
import multiprocessing
import socket
import time
from typing import Any

from bench.measure import print_heading, print_row
from redraft.models.openai.model import OpenAIModel
from redraft.models.settings import ModelSettings
from redraft.records import Message, Request

TOKEN = " word"
HEAD = b"HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\nTransfer-Encoding: chunked\r\n\r\n"


def framed(data: object) -> bytes:
    """An event, as one chunk of an HTTP body."""
    event = f"data: {data if isinstance(data, str) else json.dumps(data)}\n\n".encode()
    return b"%x\r\n%s\r\n" % (len(event), event)


def chunk(delta: dict[str, str], finish_reason: str | None = None) -> dict[str, Any]:
    return {
        "id": "chatcmpl-0123456789abcdefghijklmnopqrs",
        "object": "chat.completion.chunk",
        "created": 1800000000,
        "model": "a-model-2027-01-01",
        "service_tier": "default",
        "system_fingerprint": "fp_0123456789",
        "choices": [{"index": 0, "delta": delta, "logprobs": None, "finish_reason": finish_reason}],
        "usage": None,
        "obfuscation": "abcdef",
    }


async def serve(listener: socket.socket, rate: int, tokens: int) -> None:
    token = framed(chunk({"content": TOKEN}))
    ending = framed(chunk({}, "stop")) + framed("[DONE]") + b"0\r\n\r\n"

    async def answer(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        await reader.readuntil(b"\r\n\r\n")
        writer.write(HEAD)
        began = time.monotonic()
        for number in range(tokens):
            await asyncio.sleep(began + number / rate - time.monotonic())
            writer.write(token)
        writer.write(ending)
        await reader.read()
        writer.close()

    server = await asyncio.start_server(answer, sock=listener, backlog=4096)
    await server.serve_forever()


def run_server(listener: socket.socket, rate: int, tokens: int) -> None:
    asyncio.run(serve(listener, rate, tokens))


async def cpu_seconds(port: int, streams: int, tokens: int) -> float:
    import redraft.models.openai.transport  # noqa: F401 (the SDK's import is not to be counted)

    address = f"http://127.0.0.1:{port}/v1"
    model = OpenAIModel(ModelSettings(model="m", base_url=address, stream=True, retry_for=0))
    request = Request(prompt=(Message(role="user", content="Go on."),), max_new_tokens=tokens)
    began = time.process_time()
    replies = await asyncio.gather(*(model.generate(request) for _ in range(streams)))
    spent = time.process_time() - began
    await model.close()
    if any(reply.text.split() != [TOKEN.strip()] * tokens for reply in replies):
        raise SystemExit("a reply was not whole")
    return spent


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--streams", type=int, default=512)
    parser.add_argument("--rate", type=int, default=50, help="tokens a second, in each stream")
    parser.add_argument("--seconds", type=int, default=40, help="for which each stream lasts")
    options = parser.parse_args()
    tokens = options.rate * options.seconds
    with socket.create_server(("127.0.0.1", 0), backlog=4096) as listener:
        server = multiprocessing.Process(target=run_server, args=(listener, options.rate, tokens))
        server.start()
        try:
            spent = asyncio.run(cpu_seconds(listener.getsockname()[1], options.streams, tokens))
        finally:
            server.kill()
    print_heading("streams", "tokens a second", "seconds", "CPU seconds", "cores", "µs a token")
    cores = spent / options.seconds
    for_a_token = 1e6 * spent / (options.streams * tokens)
    figures = (f"{spent:.1f}", f"{cores:.2f}", f"{for_a_token:.1f}")
    print_row(options.streams, options.rate, options.seconds, *figures)


if __name__ == "__main__":
    main()
