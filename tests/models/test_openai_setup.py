"""Addresses, keys, model names and the ready-made configs."""

import logging
import traceback

import pytest
import yaml

from redraft.errors import InputError, RunStopped
from redraft.models.openai.endpoint import Endpoint
from redraft.models.openai.traits import traits_of
from redraft.models.settings import ModelSettings
from tests.conftest import ROOT
from tests.models.hosted import ask, ask_all, chat, describe, in_turn
from tests.server import ScriptedServer, error

KEY = "sk-test-0123456789abcdefghij"
LOCAL = "http://127.0.0.1:1/v1"  # only described, which sends nothing


@pytest.fixture(autouse=True)
def no_ambient_credentials(monkeypatch):
    for name in ("OPENAI_API_KEY", "OPENAI_BASE_URL", "OPENAI_CUSTOM_HEADERS", "UNSET_KEY"):
        monkeypatch.delenv(name, raising=False)


def config(name):
    fields = yaml.safe_load((ROOT / "configs" / f"{name}.yaml").read_text())
    fields.pop("max_new_tokens", None)
    return fields


def test_a_local_server_gets_no_key(monkeypatch):
    monkeypatch.setenv("OPENAI_ADMIN_KEY", KEY)
    with ScriptedServer(in_turn("ok")) as server:
        (reply,) = ask_all(server, [chat()])
    assert reply.text == "ok"
    assert "authorization" not in server.headers[0]


def test_the_named_key_headers_and_query_are_sent(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "the-wrong-one")
    monkeypatch.setenv("MY_KEY", KEY + "\n")
    monkeypatch.setenv("TEAM", "blue")
    headers = {"api-key": "$MY_KEY", "X-Team": "${TEAM}-1"}
    with ScriptedServer(in_turn("ok")) as server:
        url = server.url + "/?api-version=2024-10-21"
        ask_all(server, [chat()], base_url=url, api_key_env="MY_KEY", extra_headers=headers)
    assert server.paths == ["/v1/chat/completions?api-version=2024-10-21"]
    sent = server.headers[0]
    assert (sent["authorization"], sent["api-key"]) == (f"Bearer {KEY}", KEY)
    assert sent["x-team"] == "blue-1"


def test_the_address_may_come_from_the_environment(monkeypatch):
    with ScriptedServer(in_turn("ok")) as server:
        monkeypatch.setenv("OPENAI_BASE_URL", server.url)
        assert Endpoint(ModelSettings()).address == server.url
        (reply,) = ask_all(server, [chat()], base_url=None)
    assert reply.text == "ok"


def test_describing_sends_nothing():
    with ScriptedServer(in_turn("ok")) as server:
        assert describe(model="m", base_url=server.url).mode == "chat"
    assert server.requests == []


@pytest.mark.parametrize(
    ("settings", "complaint"),
    [
        ({"model": None}, "--model"),
        ({"base_url": None}, "needs a key: set OPENAI_API_KEY"),
        ({"api_key_env": "UNSET_KEY"}, "UNSET_KEY, which is not set"),
        ({"api_key_env": KEY}, "must name an environment variable"),
        ({"extra_headers": {"api-key": "$UNSET_KEY"}}, "UNSET_KEY, which is not set"),
        ({"extra_headers": {"api-key": f"{KEY}\nmore"}}, "HTTP does not allow"),
        ({"base_url": "localhost:8000"}, "must look like"),
        ({"base_url": "http://localhost:port/v1"}, "must look like"),
        ({"base_url": f"http://me:{KEY}@localhost/v1"}, "password"),
        ({"extra_body": {"temperature": 1, "n": 2}}, "may not set n, temperature"),
        ({"omit_fields": ("seed", "messages")}, "may not name messages"),
        ({"api": "responses", "mode": "base"}, "for chat models"),
    ],
)
def test_wrong_settings_are_input_errors(settings, complaint):
    with pytest.raises(InputError, match=complaint) as caught:
        describe(**{"model": "m", "base_url": LOCAL} | settings)
    assert KEY not in str(caught.value)


@pytest.mark.parametrize("padding", [0, 240])
def test_echoed_secrets_reach_no_error_or_log(monkeypatch, caplog, padding):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    caplog.set_level(logging.DEBUG)
    echo = f"Bad key sk-test-****ghij for team blue-7:\n{'.' * padding}{KEY}"
    stop, _ = ask(in_turn(error(401, echo)), extra_headers={"X-Team": "blue-7"})
    assert isinstance(stop, RunStopped)
    assert stop.__context__ is None
    shown = "".join(traceback.format_exception(stop)) + caplog.text
    assert "Bad key [hidden] for team [hidden]" in shown
    assert not any(part in shown for part in ("sk-test", "ghij", "blue-7"))


def test_a_reply_loses_a_key_but_no_ordinary_words(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "EMPTY")
    headers = {"api-key": KEY, "Accept": "application/json"}
    reply, _ = ask(in_turn(f"EMPTY = 'application/json'  # {KEY}"), extra_headers=headers)
    assert reply.text == "EMPTY = 'application/json'  # [hidden]"


@pytest.mark.parametrize(
    ("name", "mode", "thinks"),
    [
        ("gpt-4o", "chat", False),
        ("gpt-5-chat-latest", "chat", False),
        ("gpt-3.5-turbo-instruct", "base", False),
        ("davinci-002", "base", False),
        ("Qwen/Qwen3-Coder-30B-A3B-Instruct", "chat", False),
        ("o4-mini", "chat", True),
        ("openai/gpt-5.1", "chat", True),
        ("deepseek-ai/DeepSeek-R1-Distill-Qwen-7B", "chat", True),
        ("qwen3:8b", "chat", True),
    ],
)
def test_a_name_gives_the_mode_and_room_to_think(name, mode, thinks):
    info = describe(model=name, base_url=LOCAL)
    assert (info.mode, info.min_new_tokens) == (mode, 25_000 if thinks else 0)


def test_settings_outrank_the_name():
    info = describe(model="m", base_url=LOCAL, mode="base", reasoning_effort="low")
    assert (info.mode, info.min_new_tokens) == ("base", 25_000)


@pytest.mark.parametrize(
    ("name", "changes", "limit_field", "thinks", "ignores_temperature"),
    [
        ("openai", {}, "max_completion_tokens", True, False),
        ("openai-reasoning", {}, "max_completion_tokens", True, False),
        ("anthropic", {}, "max_tokens", False, False),
        ("gemini", {}, "max_tokens", True, True),
        ("gemini", {"model": "gemini-3.5-flash-lite"}, "max_tokens", True, True),
        ("gemini", {"model": "gemini-3.5-flash"}, "max_tokens", True, False),
        ("gemini", {"model": "gemini-2.5-pro"}, "max_tokens", True, False),
        ("openrouter", {"model": "google/gemini-3.6-flash"}, "max_tokens", True, True),
        ("azure", {}, "max_completion_tokens", False, False),
        ("vllm-server", {}, "max_tokens", False, False),
        ("sglang", {}, "max_tokens", False, False),
        ("ollama", {}, "max_tokens", False, False),
        ("llama-cpp", {}, "max_tokens", False, False),
        ("openrouter", {}, "max_tokens", False, False),
        ("openrouter", {"model": "openai/o3"}, "max_tokens", True, True),
        ("deepseek", {"extra_body": {}}, "max_tokens", True, True),
        ("deepseek", {}, "max_tokens", True, True),
        ("deepseek", {"extra_body": {"thinking": {"type": "disabled"}}}, "max_tokens", True, False),
    ],
)
def test_configs(monkeypatch, name, changes, limit_field, thinks, ignores_temperature):
    fields = config(name) | changes
    settings = ModelSettings(**fields)
    monkeypatch.setenv(settings.api_key_env or "OPENAI_API_KEY", KEY)
    assert describe(**fields).mode == "chat"
    traits = traits_of(settings, Endpoint(settings))
    assert traits.token_limit_field == limit_field
    assert (traits.thinks, traits.ignores_temperature) == (thinks, ignores_temperature)
