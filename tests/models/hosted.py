"""What the tests of the hosted back end share."""

import asyncio
from contextlib import asynccontextmanager

from redraft.models.openai.model import OpenAIModel
from redraft.models.settings import ModelSettings
from redraft.records import Message, Request
from tests.server import ScriptedServer


def chat(content="Write add.", max_new_tokens=512, **fields):
    prompt = (Message(role="user", content=content),)
    return Request(prompt=prompt, max_new_tokens=max_new_tokens, **fields)


def plain(prompt="def add(a, b):\n", **fields):
    return Request(prompt=prompt, max_new_tokens=512, **fields)


def said(body):
    return body["messages"][-1]["content"]


def in_turn(*actions):
    """A script that does each thing once, and then keeps to the last."""
    remaining = iter(actions)
    return lambda body: next(remaining, actions[-1])


@asynccontextmanager
async def model_at(server, **settings):
    defaults = {"model": "m", "base_url": server.url, "concurrency": 8, "retry_for": 30}
    model = OpenAIModel(ModelSettings(**defaults | settings))
    try:
        await model.describe()
        yield model
    finally:
        await model.close()


def ask_all(server, requests, **settings):
    """Sends them at once. Gives a reply or an exception for each."""

    async def run():
        async with model_at(server, **settings) as model:
            return await asyncio.gather(*map(model.generate, requests), return_exceptions=True)

    return asyncio.run(run())


def ask(script, request=None, **settings):
    """Gives the reply or exception, and the bodies that the server received."""
    with ScriptedServer(script) as server:
        (outcome,) = ask_all(server, [request or chat()], **settings)
    return outcome, server.requests


def describe(**settings):
    return asyncio.run(OpenAIModel(ModelSettings(**settings)).describe())
