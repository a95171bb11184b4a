"""Whole runs of small local models, through the command line."""

import gzip
import json
import signal

import pytest

from redraft.cli.main import main
from redraft.models.local.codec import Codec
from tests.models import tiny
from tests.models.tiny import journal

pytestmark = pytest.mark.model

STUB = 'def double(n):\n    """Return twice n."""\n'
ASSERTION = '"""\nReturn twice n.\nassert double(4) == 8\n"""\n'
FUNCTION = "def double(n):\n    return 2 * n"
DATA_FILES = {
    "humanevalplus": ("humanevalplus/v0.1.10.jsonl.gz", "HumanEval"),
    "mbppplus": ("mbppplus/v0.2.0.jsonl.gz", "Mbpp"),
}


@pytest.fixture
def model(tmp_path):
    return tmp_path / "model"


@pytest.fixture
def out(tmp_path):
    return tmp_path / "run"


@pytest.fixture
def redraft(tmp_path, model, out, monkeypatch):
    """In this process, which has already paid for importing torch."""
    monkeypatch.setenv("REDRAFT_DATA", str(tmp_path / "data"))
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    handlers = {number: signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM)}
    yield lambda words: main(["run", "--model", str(model), "--out", str(out), *words.split()])
    for number, handler in handlers.items():
        signal.signal(number, handler)


@pytest.fixture
def prompts(monkeypatch):
    """Each prompt as the model gets it, decoded from its ids."""
    seen, encode = [], Codec.encode

    def noting(codec, request):
        prompt = encode(codec, request)
        seen.append("".join(codec.tokenizer.convert_ids_to_tokens(prompt.ids)).replace("▁", " "))
        return prompt

    monkeypatch.setattr(Codec, "encode", noting)
    return seen


def write_task(tmp_path, task, *texts):
    name, family = DATA_FILES[task]
    solution = "    return n + n\n" if task == "humanevalplus" else FUNCTION
    common = {"entry_point": "double", "canonical_solution": solution, "atol": 0}
    common |= {"base_input": [[4]], "plus_input": [[-7]]}
    rows = [
        json.dumps({"task_id": f"{family}/{number}", "prompt": text} | common)
        for number, text in enumerate(texts, 3)
    ]
    (tmp_path / "data" / name).parent.mkdir(parents=True)
    (tmp_path / "data" / name).write_bytes(gzip.compress("\n".join(rows).encode()))


def statuses(out):
    return {key: attempt["status"] for key, attempt in journal(out / "attempts.jsonl").items()}


def test_ten_samples_in_batches_of_four_are_exactly_ten(redraft, model, out):
    tiny.save(model)
    options = "--n-samples 10 --batch-size 4 --temperature 2 --max-new-tokens 8"
    assert redraft(f"starter --limit 2 --generation-only {options}") == 0
    replies = journal(out / "replies.jsonl")
    assert sorted(replies) == [(f"Starter/{id}", n, 0) for id in range(2) for n in range(10)]
    assert len({reply["text"] for reply in replies.values()}) == 20


def test_seven_problems_over_two_replicas_are_generated_and_checked_once_each(
    redraft, model, out, prompts
):
    tiny.save(model)
    options = "--data-parallel 2 --rounds 0 --max-new-tokens 4"
    assert redraft(f"starter --limit 7 --allow-code-execution {options}") == 0
    expected = [(f"Starter/{id}", 0, 0) for id in range(7)]
    assert sorted(journal(out / "replies.jsonl")) == sorted(statuses(out)) == expected
    assert len(prompts) == len(set(prompts)) == 7


def test_a_run_does_not_resume_once_its_weights_have_changed(redraft, model, out, capsys):
    command = "starter --generation-only --max-new-tokens 4 --limit"
    tiny.save(model)
    assert redraft(f"{command} 1") == 0
    assert redraft(f"{command} 2 --batch-size 1 --data-parallel 2") == 0
    before = journal(out / "replies.jsonl")
    assert len(before) == 2

    tiny.save(model, seed=1)
    capsys.readouterr()
    assert redraft(f"{command} 3") == 2
    assert "what stands behind the model's name" in capsys.readouterr().err
    assert journal(out / "replies.jsonl") == before


@pytest.mark.parametrize(
    ("task", "prompt", "answer", "beyond"),
    [
        ("humanevalplus", STUB, "    return 2 * n", "\ndef double(n): return 0"),
        ("mbppplus", ASSERTION, FUNCTION, "\nassert False"),
    ],
    ids=["humanevalplus", "mbppplus"],
)
def test_a_base_model_continues_the_raw_prompt_up_to_a_stop_string(
    redraft, tmp_path, model, out, prompts, task, prompt, answer, beyond
):
    write_task(tmp_path, task, prompt)
    tiny.save_scripted(model, "\n", answer, beyond, "more", "</s>")
    assert redraft(f"{task} --allow-code-execution") == 0
    assert prompts == ["<s> " + prompt]  # this tokenizer marks the start of a word
    (reply,) = journal(out / "replies.jsonl").values()
    assert (reply["text"], reply["usage"]["completion_tokens"]) == (answer, 2)
    assert list(statuses(out).values()) == ["passed"]
    assert json.loads((out / "run.json").read_text())["model"]["mode"] == "base"


def test_auto_keeps_the_precision_that_a_run_began_with(redraft, tmp_path, model, out):
    write_task(tmp_path, "mbppplus", ASSERTION, ASSERTION)
    tiny.save_scripted(model, "\n", FUNCTION, "</s>")
    assert redraft("mbppplus --allow-code-execution --limit 1") == 0
    # As if it had begun on another machine.
    tiny.edit_json(out / "run.json", lambda run: run["model"]["identity"].update(dtype="float16"))
    assert redraft("mbppplus --allow-code-execution") == 0
    assert json.loads((out / "run.json").read_text())["model"]["identity"]["dtype"] == "float16"
    assert list(statuses(out).values()) == ["passed"] * 2


def test_a_base_model_gets_its_later_rounds_as_plain_text(redraft, tmp_path, model, prompts):
    write_task(tmp_path, "humanevalplus", STUB)
    tiny.save_scripted(model, "\n", "    return n", "</s>")
    assert redraft("humanevalplus --allow-code-execution --rounds 1") == 0
    first, second = prompts
    assert second.startswith(first + "    return n\n")
    assert "\n# Expected: 8\n# Actual: 4\n" in second
    assert second.endswith("\n" + STUB)


def test_a_chat_reply_is_checked_whole_whatever_stop_strings_it_holds(
    redraft, tmp_path, model, out, prompts
):
    write_task(tmp_path, "humanevalplus", STUB)
    pieces = ["Here:", "\n```python", "\nimport operator", "\ndef double(n):"]
    pieces += ["\n    return operator.mul(2, n)", "\n```"]
    tiny.save_scripted(model, "\n", *pieces, "<|end|>", "junk", template=tiny.TEMPLATE)
    assert redraft("humanevalplus --allow-code-execution") == 0
    (attempt,) = journal(out / "attempts.jsonl").values()
    assert (attempt["reply"], attempt["status"]) == ("".join(pieces), "passed")
    assert prompts[0].count("<s>") == 1
    assert prompts[0].endswith("<|end|>\nassistant\n")


def test_a_prompt_that_fills_the_limit_overflows_and_the_others_are_scored(
    redraft, tmp_path, model, out
):
    write_task(tmp_path, "mbppplus", ASSERTION, "# long\n" * 20 + ASSERTION, "#\n" + ASSERTION)
    tiny.save_scripted(model, "\n", FUNCTION, "</s>")
    assert redraft("mbppplus --allow-code-execution --max-model-len 100") == 0
    assert statuses(out) == {
        ("Mbpp/3", 0, 0): "passed",
        ("Mbpp/4", 0, 0): "context_overflow",
        ("Mbpp/5", 0, 0): "passed",
    }


def test_a_seq2seq_model_goes_through_two_rounds(redraft, model, out, prompts):
    shape = {"d_ff": 64, "num_decoder_layers": 2, "decoder_start_token_id": tiny.PAD}
    tiny.save(model, "t5", tiny.make_tokenizer(None), head_dim=None, **shape)
    assert redraft("starter --limit 1 --max-new-tokens 4 --allow-code-execution") == 0
    assert sorted(statuses(out)) == [("Starter/0", 0, round) for round in range(3)]
    assert [prompt.count("def double") for prompt in prompts] == [1, 2, 3]
