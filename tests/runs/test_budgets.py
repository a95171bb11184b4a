import pytest

from tests.commands import learner, read_lines, text_of
from tests.server import FAULTS, Answer, ScriptedServer, Stream

PRICES = ("--input-price", 1000, "--output-price", 2000)  # so that a reply costs 0.2
FOUR = ("--limit", 4, "--max-new-tokens", 50, "--json")


def metered(request):
    return Answer(
        learner(request), fields={"usage": {"prompt_tokens": 100, "completion_tokens": 50}}
    )


def unmetered(request):
    return Answer(learner(request), fields={"usage": None})


def test_tokens_and_cost_are_given_for_each_round(redraft):
    with ScriptedServer(metered) as server:
        rounds = redraft.run(server, *FOUR, *PRICES).rounds
    assert [round["usage"]["completion_tokens"] for round in rounds] == [200, 150, 100]
    assert [round["usage"]["cost"] for round in rounds] == pytest.approx([0.8, 0.6, 0.4])
    assert [round["tokens_per_fix"] for round in rounds[1:]] == [450, 300]


def test_missing_usage_is_unknown_and_not_zero(redraft):
    with ScriptedServer(unmetered) as server:
        usage = redraft.run(server, *FOUR, *PRICES).rounds[0]["usage"]
    assert (usage["tokens"], usage["cost"], usage["without_usage"]) == (None, None, 4)
    assert "unknown" in redraft("report", "out").out


@pytest.mark.parametrize(("flag", "low"), [("--max-cost", 0.5), ("--max-total-tokens", 400)])
def test_a_budget_stops_a_run_and_holds_across_resumes(redraft, flag, low):
    with ScriptedServer(metered) as server:
        for _ in range(2):
            assert flag in redraft.run(server, *FOUR, *PRICES, flag, low).complaint(1)
            assert len(server.requests) == len(read_lines("out/replies.jsonl")) == 3
        assert redraft.run(server, *FOUR, *PRICES, flag, 10 * low).scores == [0.25, 0.5, 0.75]
    assert len(server.requests) == 9


def test_a_budget_binds_when_the_service_reports_no_usage(redraft):
    with ScriptedServer(unmetered) as server:
        redraft.run(server, *FOUR, "--max-total-tokens", 400).complaint(1)
    assert 0 < len(server.requests) < 4


def test_a_cost_limit_without_prices_is_refused(redraft):
    with ScriptedServer(metered) as server:
        assert "--input-price" in redraft.run(server, "--max-cost", 1).complaint(2)
    assert server.requests == []


def test_a_dry_run_shows_the_first_prompt_and_the_ceiling_and_sends_nothing(redraft, tmp_path):
    with ScriptedServer(metered) as server:
        estimate = redraft.run(server, *FOUR, *PRICES, "--dry-run").json
        shown = redraft.run(server, "--dry-run").out
        assert server.requests == [] and not (tmp_path / "out").exists()
        redraft.run(server, "--limit", 1)
    assert estimate["first_prompt"] == server.requests[0]["messages"]
    assert text_of(server.requests[0]) in shown and "60 requests" in shown
    assert (estimate["most"]["requests"], estimate["most"]["completion_tokens"]) == (12, 600)
    assert estimate["most"]["cost"] > 1.8


USAGE = {"usage": {"prompt_tokens": 100, "completion_tokens": 50}}
BROKEN_AND_BILLED = [
    Answer("def ", "network_error", fields=USAGE),
    Answer("def ", "error", fields={"error": {"code": 502, "message": "Provider failed"}} | USAGE),
    Answer("def ", None, fields=USAGE),
]


@pytest.mark.parametrize("broken", BROKEN_AND_BILLED)
def test_a_budget_counts_broken_replies_across_resumes(redraft, broken):
    with ScriptedServer(lambda request: broken) as server:
        for _ in range(2):
            result = redraft.run(server, *FOUR, *PRICES, "--max-cost", 0.3)
            assert "the cost is 0.4, and --max-cost" in result.complaint(1)
            assert len(server.requests) == 2


def test_the_result_says_what_broken_replies_were_billed(redraft):
    broken = BROKEN_AND_BILLED[:1]
    with ScriptedServer(lambda request: broken.pop() if broken else metered(request)) as server:
        result = redraft.run(server, *FOUR, *PRICES, "--rounds", 0, "--stream")
    assert result.rounds[0]["usage"]["cost"] == pytest.approx(0.8)
    assert "could not be used: 1, with 150 tokens, at a cost of 0.2" in redraft("report", "out").out


def test_the_result_says_how_many_replies_broke_off_without_usage(redraft):
    begun = [{"choices": [{"delta": {"content": "def "}}]}]
    faults = [Stream(begun), Stream(begun, FAULTS["dropped_connection"]), FAULTS["overloaded"]]
    with ScriptedServer(lambda request: faults.pop() if faults else metered(request)) as server:
        result = redraft.run(server, *FOUR, *PRICES, "--rounds", 0, "--stream")
    assert result.rounds[0]["usage"]["cost"] == pytest.approx(0.8)
    assert [line["usage"] for line in read_lines("out/discarded.jsonl")] == [None, None]
    assert "before their usage arrived: 2." in redraft("report", "out").out


def test_a_hint_model_without_prices_is_pointed_out(redraft):
    options = (*FOUR, *PRICES, "--feedback", "human", "--hint-model", "tutor", "--dry-run")
    with ScriptedServer(metered) as server:
        assert "tutor, has no prices" in redraft.run(server, *options).err
        prices = '{"input_price": 1, "output_price": 2}'
        priced = redraft.run(server, *options, "--hint", prices)
    assert priced.json["most"]["cost"] and "no prices" not in priced.err
