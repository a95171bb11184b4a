"""Runs whose requests go through the Batch API."""

import asyncio
import signal
import threading
from pathlib import Path

import pytest

from redraft.agent.activity import Activity
from redraft.models.openai import batch_api, batch_queue
from tests.batch_server import EXPIRED, BatchServer
from tests.commands import learner, number_of, read_lines, right, run_arguments, start
from tests.server import FAULTS, Answer, Response, error

FOUR = ("--batch", "--limit", 4, "--json")
FIRST_ROUND = (*FOUR, "--rounds", 0)
SCORES = [0.25, 0.5, 0.75]
PRICES = ("--input-price", 1000, "--output-price", 2000)  # a reply costs 0.2, or 0.1 in a batch


def solver(body):
    return right(number_of(body))


def metered(body):
    return Answer(learner(body), fields={"usage": {"prompt_tokens": 100, "completion_tokens": 50}})


def once(step, action):
    """Takes the place of the first answer to that step."""
    actions = {step: action}
    return lambda step: actions.pop(step, None)


def test_a_run_is_one_batch_a_round(redraft):
    with BatchServer(learner) as server:
        result = redraft.run(server, "--batch", "--json")
    assert result.scores == SCORES
    assert (server.sizes, server.requests) == ([20, 15, 10], [])
    assert "batch batch_2: completed, 10 of 10 done" in result.err


@pytest.mark.parametrize("mode", ["chat", "base"])
def test_a_batch_holds_the_bodies_that_would_have_been_sent(redraft, mode):
    with BatchServer(solver) as server:
        redraft.run(server, *FIRST_ROUND, "--mode", mode)
        redraft.run(server, *FIRST_ROUND[1:], "--mode", mode, "--out", "direct")
    assert sorted(server.billed, key=number_of) == sorted(server.requests, key=number_of)


def test_the_responses_api_is_asked_in_batches(redraft):
    content = [{"type": "output_text", "text": right(0), "annotations": []}]
    output = [{"type": "message", "role": "assistant", "content": content}]
    response = Response(200, {"object": "response", "status": "completed", "output": output})
    with BatchServer(lambda body: response) as server:
        assert redraft.run(server, *FIRST_ROUND, "--api", "responses").scores == [0.25]
    assert server.batches["batch_0"]["endpoint"] == "/v1/responses"


def test_hints_and_ablations_go_in_batches(redraft):
    def script(body):
        return "Look at it again." if body["model"] == "tutor" else learner(body)

    options = ("--feedback", "execution,human", "--hint-model", "tutor", "--rounds", 1)
    with BatchServer(script) as server:
        assert redraft.run(server, *FOUR, *options).status == 0
    assert (server.sizes, server.requests) == ([4, 3, 3, 3], [])


@pytest.mark.parametrize(
    ("options", "reason"),
    [
        (("--batch", "--cells", 2), "sessions"),
        (("--cells", 2, "--feedback", "human", "--hint", '{"batch": true}'), "sessions"),
        (("--batch", "--concurrency", 4), "has no effect with --batch"),
    ],
)
def test_what_cannot_go_with_batches_is_refused(redraft, options, reason):
    with BatchServer(learner) as server:
        assert reason in redraft.run(server, *options).complaint(2)
    assert server.files == {}


def test_a_server_without_batches_is_named_as_that(redraft):
    with BatchServer(learner) as server:
        server.instead = lambda step: Response(404, {"detail": "Not Found"})
        assert "no Batch API, so leave out --batch" in redraft.run(server, *FOUR).complaint(1)


@pytest.mark.parametrize(
    "fault", [EXPIRED, error(500, "The server had an error"), Answer("def ", "network_error")]
)
def test_a_line_that_failed_is_asked_for_again_and_the_rest_are_kept(redraft, fault):
    faults = {2: fault}
    with BatchServer(lambda body: faults.pop(number_of(body), None) or solver(body)) as server:
        assert redraft.run(server, *FIRST_ROUND).scores == [1]
    assert server.sizes == [4, 1]


def test_a_line_that_always_fails_leaves_its_sample_unfinished(redraft, monkeypatch):
    monkeypatch.setattr(batch_queue, "MAX_TRIES", 2)
    with BatchServer(lambda body: solver(body) if number_of(body) else EXPIRED) as server:
        assert "no fault of the model" in redraft.run(server, *FIRST_ROUND).complaint(1)
    assert len(read_lines("out/attempts.jsonl")) == 3


def rejecting_temperatures(body):
    if "temperature" in body:
        return error(400, "Unsupported value.", param="temperature", code="unsupported_value")
    return learner(body)


def test_a_rejected_line_teaches_as_a_rejected_request_does(redraft):
    with BatchServer(rejecting_temperatures) as server:
        result = redraft.run(server, *FOUR, "--rounds", 1)
    assert server.sizes == [4, 4, 3]
    assert any("not greedy" in warning for warning in result.json["warnings"])


def test_a_batch_has_no_more_requests_than_allowed(redraft, monkeypatch):
    monkeypatch.setattr(batch_queue, "MAX_REQUESTS", 3)
    with BatchServer(solver) as server:
        assert redraft.run(server, *FIRST_ROUND).scores == [1]
    assert server.sizes == [3, 1]


def test_a_file_is_no_larger_than_allowed(redraft, monkeypatch):
    monkeypatch.setattr(batch_queue, "MAX_FILE_BYTES", 1500)
    with BatchServer(solver) as server:
        assert redraft.run(server, *FIRST_ROUND).scores == [1]
    assert max(len(server.files[one["input_file_id"]]) for one in server.batches.values()) <= 1500


def test_batches_shrink_to_the_limit_on_queued_tokens(redraft):
    with BatchServer(solver, queue_tokens=1500) as server:
        assert redraft.run(server, "--batch", "--json", "--rounds", 0).scores == [1]
    assert sum(server.sizes) == 20
    assert len(server.batches) - len(server.sizes) == 1


def test_a_queue_that_others_have_filled_is_waited_for(redraft, monkeypatch):
    monkeypatch.setattr(batch_queue, "FIRST_WAIT_FOR_ROOM", 0)
    with BatchServer(solver, queue_tokens=90_000) as server:

        def empties_later(step):
            server.queued_by_others = 90_000 if len(server.batches) < 2 else 0

        server.instead = empties_later
        result = redraft.run(server, *FIRST_ROUND)
    assert (result.scores, server.sizes) == ([1], [4])
    assert "waiting for room" in result.err


def test_prices_follow_the_discount_reply_by_reply(redraft):
    with BatchServer(metered) as server:
        redraft.run(server, *FIRST_ROUND, *PRICES)
        rounds = redraft.run(server, *FOUR[1:], *PRICES, "--max-cost", 1.35).rounds
    assert [round["usage"]["cost"] for round in rounds] == pytest.approx([0.4, 0.6, 0.4])


def test_a_dry_run_follows_the_discount(redraft):
    with BatchServer(metered) as server:
        batched = redraft.run(server, *FOUR, *PRICES, "--dry-run").json["most"]["cost"]
        direct = redraft.run(server, *FOUR[1:], *PRICES, "--dry-run").json["most"]["cost"]
    assert batched == pytest.approx(direct / 2)


def test_a_budget_is_checked_before_a_batch_is_sent(redraft):
    options = ("--batch", "--max-new-tokens", 50, "--max-cost", 0.25)
    with BatchServer(metered) as server:
        assert "--max-cost" in redraft.run(server, *options, *PRICES).complaint(1)
    assert len(server.billed) == 3


def test_a_budget_holds_at_a_service_that_bills_past_the_limit(redraft, caplog):
    usage = {"usage": {"prompt_tokens": 100, "completion_tokens": 9000}}
    with BatchServer(lambda body: Answer(solver(body), fields=usage)) as server:
        for budget, billed in [(20_000, 3), (40_000, 5)]:
            result = redraft.run(server, "--batch", "--max-total-tokens", budget)
            assert (result.status, len(server.billed)) == (1, billed)
    assert caplog.text.count("several smaller batches") == 2  # once for each command


def test_learning_how_a_service_bills_takes_one_batch_and_no_more_after_a_resume(redraft):
    with BatchServer(metered) as server:
        redraft.run(server, *FIRST_ROUND, "--max-total-tokens", 50_000)
        redraft.run(server, *FOUR, "--max-total-tokens", 50_000)
    assert server.sizes == [1, 3, 3, 2]


@pytest.mark.parametrize("is_resumed", [False, True])
def test_a_broken_line_is_counted_once_at_the_discount(redraft, is_resumed):
    usage = {"usage": {"prompt_tokens": 100, "completion_tokens": 50}}
    faults = {2: Answer("def ", "timeout", fields=usage)}
    options = (*FIRST_ROUND, *PRICES)
    with BatchServer(lambda body: faults.pop(number_of(body), None) or metered(body)) as server:
        if is_resumed:
            leave_running(redraft, server, *options)
            redraft.run(server, *options, "--max-cost", 0.01).complaint(1)
        assert redraft.run(server, *options).status == 0
    assert server.sizes == [4, 1]
    assert [line["cost"] for line in read_lines("out/discarded.jsonl")] == [pytest.approx(0.1)]


@pytest.mark.parametrize("step", ["upload", "create", "retrieve", "download"])
def test_a_lost_answer_makes_no_second_batch(redraft, step):
    with BatchServer(solver) as server:
        server.instead = once(step, FAULTS["dropped_connection"])
        assert redraft.run(server, *FIRST_ROUND).scores == [1]
    assert server.sizes == [4]


def test_a_lost_batch_is_found_behind_many_newer_ones(redraft):
    with BatchServer(solver) as server:

        def others_are_made(exchange):
            for _ in range(150):
                server.create(
                    {"input_file_id": "theirs", "endpoint": "x", "completion_window": "24h"}
                )
            exchange.close_connection = True

        server.instead = once("create", others_are_made)
        assert redraft.run(server, *FIRST_ROUND).scores == [1]
    assert len(server.batches) == 151


def test_a_batch_that_was_never_made_is_made_on_the_next_try(redraft, monkeypatch):
    monkeypatch.setattr(batch_api, "SECONDS_TO_BE_LISTED", 0)
    with BatchServer(solver) as server:

        def is_not_made(exchange):
            server.batches.clear()
            FAULTS["server_error"](exchange)

        server.instead = once("create", is_not_made)
        assert redraft.run(server, *FIRST_ROUND).scores == [1]
    assert server.sizes == [4]


def test_a_lost_batch_that_is_listed_late_is_cancelled(redraft, monkeypatch):
    monkeypatch.setattr(batch_api, "SECONDS_TO_BE_LISTED", 0)
    empty_list = Response(200, {"object": "list", "data": [], "has_more": False})

    def lags(step):
        faults = {"create": FAULTS["dropped_connection"], "list": empty_list}
        return len(server.batches) == 1 and faults.get(step)

    with BatchServer(solver) as server:
        server.instead = lags
        assert redraft.run(server, *FIRST_ROUND).scores == [1]
    assert [one["status"] for one in server.batches.values()] == ["cancelling", "completed"]


@pytest.mark.parametrize("content", [b"<html>\nPlease log in\n</html>\n\n\n", b"", None])
def test_a_file_of_replies_that_is_not_whole_is_fetched_again(redraft, content):
    def in_part(exchange):
        first_line = server.files["file-1"].splitlines(keepends=True)[0]
        Response(200, first_line if content is None else content)(exchange)

    with BatchServer(solver) as server:
        server.instead = once("download", in_part)
        assert redraft.run(server, *FIRST_ROUND).scores == [1]
    assert server.sizes == [4]


def end_at(server, step, batches, how, *options):
    """Runs the command as a process, and signals it in that step of its nth batch."""
    reached, ended = threading.Event(), threading.Event()

    def hang(at):
        if at == step and len(server.batches) == batches:
            reached.set()
            ended.wait(120)

    server.instead = hang
    process = start(*run_arguments(server), *options)
    try:
        assert reached.wait(120)
        process.send_signal(how)
        return process.communicate(timeout=120)[1]
    finally:
        process.kill()
        server.instead = lambda step: None
        ended.set()


def leave_running(redraft, server, *options, batches=1):
    """Has the network go down, as for a closed laptop, while the nth batch is running."""
    server.is_held = lambda batch: len(server.batches) == batches
    down = FAULTS["dropped_connection"]
    server.instead = lambda step: step == "retrieve" and len(server.batches) == batches and down
    redraft.run(server, *options, "--retry-for", 0).complaint(1)
    server.is_held = lambda batch: False
    server.instead = lambda step: None


@pytest.mark.parametrize(("step", "batches"), [("create", 1), ("download", 2)])
def test_after_kill_9_the_same_command_pays_for_nothing_twice(redraft, step, batches):
    with BatchServer(learner) as server:
        end_at(server, step, batches, signal.SIGKILL, *FOUR)
        assert redraft.run(server, *FOUR).scores == SCORES
    assert server.sizes == [4, 3, 2]


def test_ctrl_c_leaves_the_batch_running_and_says_what_to_do(redraft):
    with BatchServer(solver) as server:
        server.is_held = lambda batch: True
        said = end_at(server, "retrieve", 1, signal.SIGINT, *FIRST_ROUND)
    assert server.batches["batch_0"]["status"] == "in_progress"
    assert read_lines("out/batches.jsonl")[-1]["id"] == "batch_0"
    assert "batch_0 is left running" in said
    assert "--cancel-batches" in said
    assert "Traceback" not in said


def test_a_batch_is_found_again_though_its_bodies_had_been_adapted(redraft):
    with BatchServer(rejecting_temperatures) as server:
        leave_running(redraft, server, *FOUR, "--rounds", 1, batches=3)
        assert redraft.run(server, *FOUR, "--rounds", 1).scores == SCORES[:2]
    assert server.sizes == [4, 4, 3]
    assert not any(reply["temperature_honoured"] for reply in read_lines("out/replies.jsonl"))


@pytest.mark.parametrize("modes", ["retry,execution", "retry"])
def test_another_arm_collects_the_batch_of_first_attempts(redraft, modes):
    with BatchServer(solver) as server:
        leave_running(redraft, server, *FOUR, "--feedback", "execution,retry")
        assert redraft.run(server, *FOUR, "--feedback", modes).status == 0
    assert server.sizes == [4]


def test_naming_the_mode_that_was_in_force_loses_no_batch(redraft):
    with BatchServer(solver) as server:
        leave_running(redraft, server, *FIRST_ROUND)
        assert redraft.run(server, *FIRST_ROUND, "--mode", "chat").scores == [1]
    assert server.sizes == [4]


def test_a_reply_that_filled_the_context_is_not_bought_again(redraft):
    words = "This model's maximum context length is 300 tokens (200 in the messages)."

    def script(body):
        if body["max_tokens"] > 100:
            return error(400, words, code="context_length_exceeded")
        return Answer("def f(", "length")

    options = (*FIRST_ROUND, "--max-new-tokens", 500, "--no-serving-check")
    with BatchServer(script) as server:
        leave_running(redraft, server, *options, batches=2)
        assert redraft.run(server, *options).scores == [0]
    assert len(server.billed) == 4
    assert all(reply["adaptations"] for reply in read_lines("out/replies.jsonl"))


def test_every_collected_reply_that_ended_in_thoughts_is_counted(redraft):
    def thinker(body):
        return solver(body) if body["max_tokens"] > 9999 else Answer("<think>Hm", "length")

    with BatchServer(thinker) as server:
        leave_running(redraft, server, *FIRST_ROUND)
        assert redraft.run(server, *FIRST_ROUND[1:], "--concurrency", 1).scores == [1]
    assert len(read_lines("out/replies.jsonl")) == len(server.billed) + len(server.requests) == 8


def test_the_requests_of_a_feedback_mode_go_in_batches_and_are_found_again(redraft):
    def script(body):
        wants_tests = "write tests" in body["messages"][-1]["content"]
        return "```python\nassert False\n```" if wants_tests else solver(body)

    options = (*FOUR, "--feedback", "self-test", "--rounds", 1)
    with BatchServer(script) as server:
        leave_running(redraft, server, *options, batches=2)
        assert redraft.run(server, *options).scores == [1, 1]
    assert (server.sizes[:2], server.requests) == ([4, 4], [])
    assert len({str(body) for body in server.billed}) == len(server.billed)


def test_a_sample_that_asks_twice_at_once_hides_no_sample_at_work():
    async def run():
        activity, events = Activity(), []

        async def ask():
            with activity.waiting():
                await activity.until_idle()
                events.append("sent")

        async def asks_twice(key):
            await asyncio.gather(ask(), ask())

        async def checks(key):
            await asyncio.sleep(0.2)
            events.append("checked")

        await asyncio.gather(activity.counted(asks_twice)(0), activity.counted(checks)(1))
        return events

    assert asyncio.run(run()) == ["checked", "sent", "sent"]


def test_a_batch_of_other_settings_is_not_taken_for_this_ones(redraft):
    with BatchServer(solver) as server:
        leave_running(redraft, server, *FIRST_ROUND)
        redraft.run(server, *FIRST_ROUND, "--reasoning-effort", "low")
    assert [body["reasoning_effort"] for body in server.billed] == ["low"] * 4


@pytest.mark.parametrize("change", [("--limit", 4, "--model", "other"), ("--limit", 1), ()])
def test_a_batch_that_new_settings_abandon_is_pointed_out(redraft, change):
    with BatchServer(solver) as server:
        leave_running(redraft, server, *FIRST_ROUND)
        result = redraft.run(server, "--batch", "--rounds", 0, *(change or ("--limit", 4)))
    assert result.status == 0
    assert ("batch_0 was sent to" in result.err) == bool(change)


def test_a_paid_batch_is_collected_even_past_the_budget(redraft):
    with BatchServer(metered) as server:
        leave_running(redraft, server, *FOUR)
        redraft.run(server, *FOUR, "--max-total-tokens", 1).complaint(1)
    assert (server.sizes, len(read_lines("out/replies.jsonl"))) == ([4], 4)


def test_a_batch_that_the_account_cannot_see_is_not_sent_again_unasked(redraft):
    with BatchServer(solver) as server:
        leave_running(redraft, server, *FIRST_ROUND)
        server.batches.clear()
        assert "delete out/batches.jsonl" in redraft.run(server, *FIRST_ROUND).complaint(1)
    assert server.batches == {}


def test_a_cancelled_batchs_replies_are_kept_even_without_the_flag(redraft):
    with BatchServer(solver) as server:
        server.done_before_cancel = 3
        leave_running(redraft, server, *FIRST_ROUND)
        server.is_held = lambda batch: True
        cancelled = redraft.run(server, *FIRST_ROUND, "--cancel-batches")
        assert cancelled.json == {"cancelled": ["batch_0"]}
        assert redraft.run(server, *FIRST_ROUND[1:]).scores == [1]
    assert (len(server.billed), len(server.requests)) == (3, 1)


def test_an_old_batch_that_cannot_be_seen_leaves_no_other_running(redraft):
    with BatchServer(learner) as server:
        leave_running(redraft, server, *FOUR, batches=2)
        del server.batches["batch_0"]
        server.is_held = lambda batch: True
        said = redraft.run(server, *FOUR, "--cancel-batches").err
    assert server.batches["batch_1"]["status"] == "cancelling"
    assert "Cancelled batch_1" in said and "would not show the batch batch_0" in said


def test_a_batch_that_is_cancelled_at_the_service_stops_the_run(redraft):
    with BatchServer(solver) as server:
        server.done_before_cancel = 1
        server.is_held = lambda batch: server.cancel(batch["id"])
        assert "was cancelled" in redraft.run(server, *FOUR).complaint(1)
    assert (server.sizes, len(read_lines("out/replies.jsonl"))) == ([4], 1)


def test_replies_that_were_set_aside_are_not_collected_again(redraft):
    with BatchServer(lambda body: "") as server:
        assert "are empty" in redraft.run(server, *FOUR).complaint(1)
        server.script = solver
        assert redraft.run(server, *FOUR).scores == [1, 1, 1]
    assert server.sizes == [4, 4]


def test_the_key_is_sent_and_never_stored(redraft, monkeypatch):
    monkeypatch.setenv("MY_KEY", "sk-0123456789abcdefghij")
    with BatchServer(solver) as server:
        redraft.run(server, *FIRST_ROUND, "--api-key-env", "MY_KEY")
    assert server.keys == {"Bearer sk-0123456789abcdefghij"}
    assert not any("sk-0123" in file.read_text() for file in Path("out").iterdir())
