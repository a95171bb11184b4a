import asyncio
import json
import os
import shutil
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from redraft.errors import InputError
from redraft.models import vllm
from redraft.models.settings import ModelSettings
from tests.conftest import ROOT
from tests.models import tiny

pytestmark = pytest.mark.model


@pytest.mark.parametrize(
    ("template", "asked", "mode"),
    [(tiny.TEMPLATE, None, "chat"), (None, None, "base"), (tiny.TEMPLATE, "base", "base")],
)
def test_the_mode_follows_the_template_unless_it_is_set(tmp_path, template, asked, mode):
    tiny.save(tmp_path, tokenizer=tiny.make_tokenizer(template))
    assert tiny.checkpoint(tmp_path, mode=asked).info.mode == mode


def test_describing_loads_no_weights(tmp_path):
    tiny.save(tmp_path)
    (tmp_path / "model.safetensors").write_bytes(b"not weights")
    assert tiny.using(tmp_path, lambda model: model.describe()).mode == "chat"


def test_identity_follows_weights_template_and_adapter(tmp_path):
    folder, adapter = tmp_path / "model", tmp_path / "adapter"

    def changed_by(change):
        before = tiny.checkpoint(folder, adapter=str(adapter)).info.identity
        change()
        after = tiny.checkpoint(folder, adapter=str(adapter)).info.identity
        return {name for name in after if after[name] != before[name]}

    model = tiny.save(folder)
    tiny.save_adapter(adapter, model)
    template = folder / "chat_template.jinja"
    assert changed_by(lambda: (folder / "trainer_state.json").write_text("{}")) == set()
    assert changed_by(lambda: tiny.save(folder, seed=1)) == {"weights"}
    assert changed_by(lambda: tiny.save_adapter(adapter, tiny.save(folder, seed=1))) == {"adapter"}
    assert changed_by(lambda: template.write_text(tiny.TEMPLATE + "!")) == {"chat_template"}


def test_a_copied_folder_keeps_its_identity(tmp_path):
    tiny.save(tmp_path / "here")
    shutil.copytree(tmp_path / "here", tmp_path / "there", copy_function=shutil.copy)
    assert tiny.checkpoint(tmp_path / "here").info == tiny.checkpoint(tmp_path / "there").info


def test_a_template_saved_with_the_adapter_is_used(tmp_path):
    model = tiny.save(tmp_path / "base", tokenizer=tiny.make_tokenizer(None))
    tiny.save_adapter(tmp_path / "adapter", model)
    tiny.make_tokenizer().save_pretrained(tmp_path / "adapter")
    assert tiny.checkpoint(tmp_path / "base", adapter=str(tmp_path / "adapter")).info.mode == "chat"


def test_a_model_gets_room_to_think_unless_thinking_is_off(tmp_path):
    off = "{% if enable_thinking is false %}<think>\n\n</think>\n\n{% endif %}"
    tiny.save(tmp_path / "plain")
    tiny.save(tmp_path / "thinks", tokenizer=tiny.make_tokenizer(tiny.TEMPLATE + off))
    silenced = tiny.checkpoint(tmp_path / "thinks", chat_template_kwargs={"enable_thinking": False})
    assert tiny.checkpoint(tmp_path / "thinks").info.min_new_tokens > 4096
    assert silenced.info.min_new_tokens == 0
    assert tiny.checkpoint(tmp_path / "plain").info.min_new_tokens == 0


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"mode": "chat"}, "has no chat template: use --mode base"),
        ({"revision": "main"}, "is a local folder"),
        ({"max_model_len": 4096}, "limit of 2048 tokens"),
        ({"adapter": "/no/such/folder"}, "neither a folder nor a Hub model"),
    ],
)
def test_settings_that_do_not_fit_the_model_are_refused(tmp_path, settings, message):
    tiny.save(tmp_path, tokenizer=tiny.make_tokenizer(None))
    with pytest.raises(InputError, match=message):
        tiny.checkpoint(tmp_path, **settings)


def test_an_adapter_given_as_the_model_is_explained(tmp_path):
    tiny.save_adapter(tmp_path / "adapter", tiny.save(tmp_path / "base"))
    with pytest.raises(InputError, match="give it as --adapter"):
        tiny.checkpoint(tmp_path / "adapter")


@pytest.mark.parametrize("kind", ["llama", "qwen2"])
def test_a_checkpoint_without_a_tokenizer_is_refused(tmp_path, kind):
    tiny.save(tmp_path, kind)
    for file in tmp_path.glob("tokenizer*"):
        file.unlink()
    with pytest.raises(InputError, match="tokenizer"):
        tiny.checkpoint(tmp_path)


def test_a_models_own_code_runs_only_on_request(tmp_path):
    folder, trace = tmp_path / "model", tmp_path / "ran"
    tiny.save(folder)
    (folder / "own.py").write_text(
        "from transformers import LlamaConfig, LlamaForCausalLM\n"
        f"open({str(trace)!r}, 'w').close()\n"
        "class Config(LlamaConfig):\n    model_type = 'own'\n"
        "class Model(LlamaForCausalLM):\n    config_class = Config\n"
    )
    config = json.loads((folder / "config.json").read_text())
    classes = {"AutoConfig": "own.Config", "AutoModelForCausalLM": "own.Model"}
    (folder / "config.json").write_text(
        json.dumps(config | {"model_type": "own", "auto_map": classes})
    )
    with pytest.raises(InputError, match="--trust-remote-code"):
        tiny.checkpoint(folder)
    assert not trace.exists()

    script = (
        "from tests.models import tiny; from redraft.records import Request\n"
        "request = Request(prompt='a', max_new_tokens=1)\n"
        f"print(tiny.ask({str(folder)!r}, [request], trust_remote_code=True)[0].finish)"
    )
    result = run_python(script, HF_MODULES_CACHE=str(tmp_path / "modules"))
    assert (result.stdout, result.stderr) == ("length\n", "")  # and no noise from the libraries
    assert trace.exists()


def run_python(script, **environment):
    return subprocess.run(
        [sys.executable, "-c", script],
        env=os.environ | environment,
        cwd=ROOT,
        capture_output=True,
        text=True,
    )


def test_a_hub_id_is_pinned_to_its_commit_and_a_wrong_one_gets_one_line(tmp_path):
    commit, body = "ab" * 20, b"{}"

    class Hub(BaseHTTPRequestHandler):
        def do_HEAD(self):
            known = self.path == "/org/model/resolve/v1/config.json"
            self.send_response(200 if known else 404)
            code = "RevisionNotFound" if self.path.startswith("/org/model/") else "RepoNotFound"
            headers = {"X-Repo-Commit": commit, "ETag": '"1"'} if known else {"X-Error-Code": code}
            for name, value in (headers | {"Content-Length": str(len(body))}).items():
                self.send_header(name, value)
            self.end_headers()

        def do_GET(self):
            self.do_HEAD()
            self.wfile.write(body)

    script = (
        "from redraft.models.local.sources import locate, InputError\n"
        "for source in ('org/model', 'v1'), ('org/model', 'v2'), ('org/typo', None):\n"
        "    try: print(locate(*source, 'config.json').identity())\n"
        "    except InputError as error: print(error)"
    )
    with HTTPServer(("127.0.0.1", 0), Hub) as hub:
        threading.Thread(target=hub.serve_forever, daemon=True).start()
        address = f"http://127.0.0.1:{hub.server_port}"
        result = run_python(script, HF_ENDPOINT=address, HF_HOME=str(tmp_path), HF_HUB_OFFLINE="0")
        hub.shutdown()
    assert result.stdout.splitlines() == [
        commit,
        "org/model has no revision v2",
        "org/typo is neither a folder nor a Hub model open to you",
    ], result.stderr


def test_an_end_token_beyond_the_vocabulary_is_left_out(tmp_path):
    tiny.save(tmp_path)
    (tmp_path / "generation_config.json").write_text(json.dumps({"eos_token_id": [50256, 7]}))
    end_ids = tiny.checkpoint(tmp_path).codec.end_ids
    assert 7 in end_ids
    assert 50256 not in end_ids


AMPERE, TURING = ["bfloat16", "float16", "float32"], ["float16", "float32"]


@pytest.mark.parametrize(
    ("saved", "kind", "supported", "dtype"),
    [
        ("float32", "llama", AMPERE, "bfloat16"),
        ("float16", "llama", AMPERE, "float16"),
        ("bfloat16", "llama", TURING, "float16"),
        ("bfloat16", "gemma2", TURING, "float32"),
        ("float32", "llama", [], "float32"),
    ],
)
def test_vllm_records_the_precision_that_suits_the_gpu(
    tmp_path, monkeypatch, saved, kind, supported, dtype
):
    monkeypatch.setattr(vllm, "require", lambda *_: None)
    monkeypatch.setattr(vllm, "_dtypes_of_the_gpu", lambda: supported)
    tiny.save(tmp_path, kind).to(getattr(tiny.torch, saved)).save_pretrained(tmp_path)

    def recorded(asked):
        model = vllm.VLLMModel(ModelSettings(model=str(tmp_path), dtype=asked))
        return asyncio.run(model.describe()).identity["dtype"]

    assert recorded("auto") == dtype
    assert recorded(saved) == saved
