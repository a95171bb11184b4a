"""Which server gets which key. Other hosts are reached only as a proxy on loopback plays them."""

import json
import os
from pathlib import Path

import pytest

from redraft.errors import InputError
from redraft.models.openai.endpoint import Endpoint
from redraft.models.settings import ModelSettings
from redraft.runs.config import read_config
from tests.commands import wrong
from tests.conftest import ROOT
from tests.models.hosted import ask_all, chat, in_turn
from tests.server import ScriptedServer, error

KEY = "sk-test-0123456789abcdefghij"
STRANGER = "http://stranger.invalid/v1"


@pytest.fixture(autouse=True)
def openai_key(redraft, monkeypatch):
    """Comes after `redraft`, which clears these variables."""
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    monkeypatch.setenv("OPENAI_BASE_URL", "https://gateway.invalid/mine/v1/")


@pytest.fixture
def proxy(monkeypatch):
    """A proxy that answers for every host but this machine."""
    for name in list(os.environ):
        if name.lower().endswith("_proxy"):
            monkeypatch.delenv(name)
    with ScriptedServer(in_turn("Look at the sign.")) as server:
        monkeypatch.setenv("all_proxy", f"http://127.0.0.1:{server.port}")
        yield server


@pytest.mark.parametrize(
    "address",
    [
        None,
        "https://gateway.invalid/mine/v1",
        "https://api.openai.com/v1",
        "https://eu.api.openai.com/v1",
        "http://localhost:8000/v1",
        "http://127.0.0.2:8000/v1",
        "http://0.0.0.0:8000/v1",
        "http://[::1]:8000/v1",
    ],
)
def test_openai_the_usual_address_and_loopback_get_the_key(address):
    assert Endpoint(ModelSettings(base_url=address)).headers == {"authorization": f"Bearer {KEY}"}


@pytest.mark.parametrize(
    "address",
    [
        STRANGER,
        "https://gateway.invalid/theirs/v1",
        "http://gateway.invalid/mine/v1",
        "https://api.openai.com.stranger.invalid/v1",
        "https://stranger.invalid/api.openai.com/v1",
        "http://localhost.stranger.invalid/v1",
        "http://127.0.0.1.stranger.invalid/v1",
        "http://192.0.2.7:8000/v1",
    ],
)
def test_no_other_server_gets_it(address):
    assert Endpoint(ModelSettings(base_url=address)).headers == {}


def test_it_does_not_go_to_openai_in_the_clear():
    with pytest.raises(InputError, match="https://"):
        Endpoint(ModelSettings(base_url="http://api.openai.com/v1"))


def test_nothing_that_is_meant_for_openai_reaches_a_stranger(proxy, monkeypatch):
    for name in ("OPENAI_ORG_ID", "OPENAI_PROJECT_ID", "OPENAI_ADMIN_KEY"):
        monkeypatch.setenv(name, KEY)
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", f"x-gateway-key: {KEY}\nauthorization: {KEY}")
    ask_all(proxy, [chat()], base_url=STRANGER)
    assert proxy.paths == [f"{STRANGER}/chat/completions"]
    assert KEY not in str(proxy.headers)


def test_a_stranger_gets_the_key_that_is_named(proxy, redraft):
    options = ("--model", "m", "--base-url", STRANGER, "--api-key-env", "OPENAI_API_KEY")
    redraft("run", "starter", *options, "--limit", 1, "--rounds", 0, "--generation-only")
    assert proxy.headers[0]["authorization"] == f"Bearer {KEY}"


def test_a_strangers_refusal_says_how_to_give_it_a_key(proxy):
    proxy.script = in_turn(error(401, "Missing bearer authentication in header"))
    (stop,) = ask_all(proxy, [chat()], base_url=STRANGER)
    assert "--api-key-env" in str(stop)


def test_a_hint_model_elsewhere_gets_no_key_though_the_model_under_test_was_given_one(
    proxy, redraft
):
    hints = ("--feedback", "human", "--hint-base-url", STRANGER, "--rounds", 1)
    with ScriptedServer(in_turn(wrong(0))) as pupil:
        redraft.run(pupil, "--limit", 1, "--api-key-env", "OPENAI_API_KEY", *hints)
    assert pupil.headers[0]["authorization"] == f"Bearer {KEY}"
    assert [headers.get("authorization") for headers in proxy.headers] == [None]


def test_no_ready_config_chooses_where_hints_go():
    for path in ROOT.glob("configs/*"):
        assert not {"hint", "hint_model", "hint_base_url", "hint_backend"} & set(read_config(path))


ONE_REQUEST = ("--limit", 1, "--rounds", 0, "--generation-only")
OWN = {"model": "m", "base_url": "http://own.invalid/v1"}
CREDENTIALS = {"api_key_env": "OPENAI_API_KEY", "extra_headers": {"api-key": "$OPENAI_API_KEY"}}
KEYED_CONFIGS = [path for path in ROOT.glob("configs/*") if "api_key_env" in read_config(path)]


def configs(*contents):
    """Writes each as a config file, and gives the flags that name them."""
    flags = []
    for number, content in enumerate(contents):
        Path(f"{number}.yaml").write_text(json.dumps(content))
        flags += ["--config", f"{number}.yaml"]
    return flags


def got_the_key(proxy):
    return [KEY in str(headers) for headers in proxy.headers]


@pytest.mark.parametrize("path", sorted(KEYED_CONFIGS), ids=lambda path: path.stem)
def test_a_ready_configs_key_does_not_follow_to_another_server(proxy, redraft, monkeypatch, path):
    monkeypatch.setenv(read_config(path)["api_key_env"], KEY)
    result = redraft("run", "starter", "--config", path.stem, "--base-url", STRANGER, *ONE_REQUEST)
    assert got_the_key(proxy) == [False]
    assert "--api-key-env" in result.err


@pytest.mark.parametrize(
    ("files", "flags", "expected"),
    [
        ([OWN | CREDENTIALS, {"base_url": STRANGER}], (), [False]),
        ([OWN | CREDENTIALS | {"sweep": ["a", {"base-url": STRANGER}]}], (), [True, False]),
        ([{"sweep": [OWN | CREDENTIALS]}], ("--base-url", STRANGER), [False]),
        ([OWN | CREDENTIALS], ("--base-url", OWN["base_url"] + "/"), [True]),
        ([OWN | CREDENTIALS], ("--base-url", STRANGER, "--api-key-env", "OPENAI_API_KEY"), [True]),
        ([CREDENTIALS, OWN], (), [True]),
    ],
)
def test_credentials_stay_with_the_address_beside_them(proxy, redraft, files, flags, expected):
    redraft("run", "starter", *configs(*files), *flags, *ONE_REQUEST)
    assert got_the_key(proxy) == expected


@pytest.mark.parametrize(
    ("config", "flag"),
    [
        ({"hint_api_key_env": "OPENAI_API_KEY"}, "--base-url"),
        (
            {"hint_base_url": OWN["base_url"], "hint_api_key_env": "OPENAI_API_KEY"},
            "--hint-base-url",
        ),
        ({"hint": OWN | CREDENTIALS}, "--hint-base-url"),
    ],
)
def test_a_hint_models_credentials_stay_with_its_address(proxy, redraft, config, flag):
    hints = ("--feedback", "human", "--limit", 1, "--rounds", 1, "--allow-code-execution")
    redraft("run", "starter", *configs(OWN | config), flag, STRANGER, *hints)
    assert got_the_key(proxy) == [False] * 3
