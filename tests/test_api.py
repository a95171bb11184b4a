import asyncio
import os
import signal
import subprocess
import threading
from pathlib import Path

import pytest

import redraft as api
from tests.commands import learner, right, starter, write_lines, wrong
from tests.server import ScriptedServer

OPTIONS = {"allow_code_execution": True, "limit": 4, "out": "out"}


class Learner:
    name = "learner"
    calls = 0

    def generate(self, request):
        self.calls += 1
        return learner({"messages": [message.model_dump() for message in request.prompt]})


def scores(result):
    return [round["metrics"]["pass@1"] for round in result.summary["tasks"]["starter"]["rounds"]]


def test_a_model_object_is_run_resumed_and_loaded(redraft):
    model = Learner()
    api.run("starter", model=model, **OPTIONS)
    with pytest.warns(UserWarning, match="fresh=True"):
        result = api.run("starter", model=model, **OPTIONS)
    assert (scores(result), model.calls, result.complete) == ([0.25, 0.5, 0.75], 9, True)
    assert repr(api.load("out")) + "\n" == redraft("report", "out").out
    attempts = result.attempts()
    assert attempts.groupby("round")["passed"].agg(["size", "sum"]).values.tolist() == [
        [4, 1],
        [3, 1],
        [2, 1],
    ]
    model.name = "another"
    with pytest.raises(api.InputError, match="--model was 'learner'"):
        api.run("starter", model=model, **OPTIONS)


@pytest.mark.filterwarnings("error::UserWarning")
def test_a_fresh_run_asks_again_and_keeps_the_earlier_ones(redraft):
    model, options = Learner(), OPTIONS | {"limit": 1, "fresh": True}
    with pytest.raises(api.InputError, match="no problem"):
        api.run("starter", model=model, ids="99", **options)
    paths = [api.run("starter", model=model, **options).path for _ in range(3)]
    assert (list(map(str, paths)), model.calls) == (["out", "out-2", "out-3"], 3)
    assert all(api.load(path).complete for path in paths)


def test_a_function_starts_afresh_and_is_told_what_each_request_is_for(redraft):
    asked, step = [], 0

    def policy(request):
        asked.append((request.task, request.task_id, request.sample, request.round))
        return "<think>Hm.</think>" + (right if request.round + step else wrong)(0)

    options = {"allow_code_execution": True, "limit": 1, "rounds": 1, "n_samples": 2}
    before = api.run("starter", model=policy, **options)
    assert sorted(asked) == [("starter", "Starter/0", n, round) for n in (0, 1) for round in (0, 1)]
    step = 1
    after = api.run("starter", model=policy, **options)
    assert [one.metrics["starter/round_0/pass@1"] for one in (before, after)] == [0, 1]
    assert before.metrics["starter/round_1/pass@2"] == 1 and after.path == Path("runs/policy-2")
    assert {type(value) for value in before.metrics.values()} == {float}
    attempts = before.attempts()
    assert list(attempts.thoughts) == ["Hm."] * 4
    assert all(starter()[0].prompt.strip() in prompt for prompt in attempts.prompt)


class Batched:
    name = "batched"

    def __init__(self):
        self.sizes = []

    def generate_batch(self, requests):
        self.sizes.append(len(requests))
        return list(map(Learner().generate, requests))


def test_an_object_generates_in_batches(redraft):
    model = Batched()
    result = api.run("starter", model=model, batch_size=3, **OPTIONS)
    assert (scores(result), sum(model.sizes), max(model.sizes)) == ([0.25, 0.5, 0.75], 9, 3)


@pytest.mark.parametrize(
    ("answer", "error", "words"),
    [
        (lambda requests: ["text"], api.InputError, "a reply for each"),
        (lambda requests: "text", api.InputError, "a reply for each"),
        (lambda requests: 1 / 0, api.RunStopped, "ZeroDivisionError"),
    ],
)
def test_a_batch_that_goes_wrong_never_counts_against_the_model(redraft, answer, error, words):
    (model := Batched()).generate_batch = answer
    with pytest.raises(error, match=words):
        api.run("starter", model=model, batch_size=4, **OPTIONS)
    assert api.load("out").attempts().empty


def test_it_works_inside_a_running_event_loop(redraft):
    class Bound(Learner):
        async def generate(self, request):
            assert asyncio.get_running_loop() is self.loop
            return api.Reply(text=super().generate(request))

    async def notebook():
        (model := Bound()).loop = asyncio.get_running_loop()
        served = api.run(["starter"], model="m", base_url=server.url, **OPTIONS)
        return served, await api.arun("starter", model=model, **OPTIONS | {"out": "own"})

    with ScriptedServer(learner) as server:
        assert list(map(scores, asyncio.run(notebook()))) == [[0.25, 0.5, 0.75]] * 2


def test_a_plain_function_gets_all_the_concurrency_that_was_asked_for(redraft):
    together = threading.Barrier(40, timeout=20)

    class Waiting:
        name = "waiting"

        def generate(self, request):
            return str(together.wait())

    options = {"concurrency": 40, "n_samples": 10, "temperature": 1, "generation_only": True}
    api.run("starter", model=Waiting(), **OPTIONS | options)
    assert len(Path("out/replies.jsonl").read_text().splitlines()) == 40


def test_a_path_names_a_model(redraft):
    with ScriptedServer(learner) as server:
        api.run("starter", model=Path("a/b"), base_url=server.url, **OPTIONS | {"limit": 1})
    assert server.requests[0]["model"] == "a/b"


def test_a_base_models_text_is_cut_at_the_stops(redraft):
    class Base:
        name = "base"

        def generate(self, request):
            return starter()[0].reference.removeprefix(request.prompt) + "\ndef broken("

    result = api.run("starter", model=Base(), mode="base", **OPTIONS | {"limit": 1})
    assert scores(result)[0] == 1 and "broken" not in result.attempts().reply[0]


def test_an_objects_exception_never_counts_against_it(redraft):
    class Flaky(Learner):
        def generate(self, request):
            return super().generate(request) if self.calls < 1 else 1 / 0

    with pytest.raises(api.RunStopped, match="ZeroDivisionError"):
        api.run("starter", model=Flaky(), **OPTIONS)
    assert (api.load("out").complete, len(api.load("out").attempts())) == (False, 1)


def test_an_interrupted_call_can_be_made_again(redraft, request):
    before = signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job ignores it
    request.addfinalizer(lambda: signal.signal(signal.SIGINT, before))

    class Interrupted(Learner):
        async def generate(self, request):
            os.kill(os.getpid(), signal.SIGINT)
            await asyncio.Event().wait()

    with pytest.raises(KeyboardInterrupt):
        api.run("starter", model=Interrupted(), **OPTIONS)
    assert scores(api.run("starter", model=Learner(), **OPTIONS))[0] == 0.25


def test_samples_are_scored(redraft):
    path = write_lines("s.jsonl", [{"task_id": 0, "solution": starter()[0].reference}])
    result = api.score("starter", samples=path, allow_code_execution=True)
    assert (scores(result), result.path) == ([1], None)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"roundz": 1}, "did you mean rounds"),
        ({"dry_run": True}, "command line alone"),
        ({"feedback": "retry,resample"}, "one call makes one run"),
        ({"model": object()}, "needs a `name`"),
        ({"tokenizer": object()}, "goes with a transformers model"),
        ({"model": "name", "tokenizer": object()}, "goes with a transformers model"),
        ({"allow_code_execution": False}, "allow"),
    ],
)
def test_what_is_refused(redraft, options, words):
    with pytest.raises(api.InputError, match=words):
        api.run("starter", **OPTIONS | {"model": Learner()} | options)


@pytest.mark.parametrize(
    ("typed", "offered"),
    [
        ("exp", "export"),
        ("run start", "starter"),
        ("run --sandbox bub", "bubblewrap"),
        ("run --feedback or", "oracle"),
        ("init my", "my-tasks"),
    ],
)
def test_bash_completes(redraft, tmp_path, typed, offered):
    (tmp_path / "my-tasks").mkdir()
    script = redraft("completion", "bash").out
    script += f"\nCOMP_WORDS=(redraft {typed}); COMP_CWORD={len(typed.split())}"
    script += '\n$(complete -p redraft | grep -o "_shtab[a-z_]*"); echo "${COMPREPLY[@]}"'
    done = subprocess.run(["bash"], input=script, capture_output=True, text=True)
    assert done.stdout.split() == [offered]
