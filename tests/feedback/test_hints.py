import pytest

from redraft.feedback.plain_words import plain_words
from tests.commands import learner, read_lines, starter, text_of, write_task, wrong
from tests.server import Answer, ScriptedServer, error

HINT = "Negative numbers need care."
ONE = ("--ids", "Starter/7", "--rounds", 1, "--json")  # which `learner` never solves
SECRET = "sum(int(digit) for digit in str(abs(n)))"


def with_hints(redraft, script, *options, mode="human", hint_model="teacher", rounds=1):
    problem = ("--ids", "Starter/7", "--rounds", rounds, "--json")
    with ScriptedServer(learner) as pupil, ScriptedServer(script) as teacher:
        hints = ("--feedback", mode, "--hint-model", hint_model, "--hint-base-url", teacher.url)
        return redraft.run(pupil, *problem, *hints, *options), pupil, teacher


def in_order(*replies):
    remaining = iter(replies)
    return lambda request: next(remaining)


def test_the_model_gets_the_hint_alone(redraft):
    result, pupil, teacher = with_hints(redraft, lambda request: HINT)
    [asked] = map(text_of, teacher.requests)
    assert all(part in asked for part in ("digit_total(n: int)", "'try 0'", "Expected: 11"))
    assert SECRET not in asked
    told = pupil.requests[1]["messages"][-1]["content"]
    assert told == HINT + "\n\nFix the code, and give it again in full."
    assert result.rounds[1]["hints"] == {"given": 1, "held_code": 0, "stripped": 0}


@pytest.mark.parametrize(
    "leak",
    ["```python\nreturn {}\n```", "Write `{}` instead.", "Just return {} and be done.", "  {}"],
)
def test_the_reference_reaches_the_hint_model_and_never_the_model_under_test(redraft, leak):
    assert SECRET in starter()[7].reference
    script = in_order(*[f"{HINT}\n{leak.format(SECRET)}"] * 4)
    result, pupil, teacher = with_hints(redraft, script, mode="oracle", rounds=2)
    assert [SECRET in text_of(request) for request in teacher.requests] == [True] * 4
    assert [text_of(request).count(HINT) for request in pupil.requests] == [0, 1, 2]
    assert "abs(n)" not in str(pupil.requests)
    assert result.rounds[2]["hints"] == {"given": 1, "held_code": 1, "stripped": 1}


def test_a_hint_with_code_is_asked_for_again(redraft):
    result, pupil, teacher = with_hints(redraft, in_order("Use `n = abs(n)` first.", HINT))
    assert "no code" in teacher.requests[1]["messages"][-1]["content"]
    assert HINT in text_of(pupil.requests[1])
    assert result.rounds[1]["hints"] == {"given": 1, "held_code": 1, "stripped": 0}
    assert result.rounds[1]["hint_usage"]["replies"] == 2


@pytest.mark.parametrize(
    "useless",
    ["", "```python\nn = abs(n)\n```", Answer(None, "content_filter"), error(503, "Busy")],
)
def test_a_failed_hint_is_never_replaced_by_other_feedback(redraft, useless):
    result, pupil, _ = with_hints(redraft, lambda request: useless, "--hint", '{"retry_for": 1}')
    result.complaint(1)
    assert len(pupil.requests) == 1 and result.json["complete"] is False

    result, pupil, _ = with_hints(redraft, lambda request: HINT)
    assert result.scores == [0, 0]
    assert [HINT in text_of(request) for request in pupil.requests] == [True]


def test_hints_are_stored_resumed_and_costed(redraft):
    def dying(request):
        return error(401, "No key") if HINT in text_of(request) else learner(request)

    metered = Answer(HINT, fields={"usage": {"prompt_tokens": 300, "completion_tokens": 10}})
    prices = ("--hint", '{"input_price": 1000, "output_price": 10000}')
    with ScriptedServer(dying) as pupil, ScriptedServer(lambda request: metered) as teacher:
        hints = ("--feedback", "human", "--hint-model", "teacher", "--hint-base-url", teacher.url)
        redraft.run(pupil, *ONE, *hints, *prices).complaint(1)
    assert [reply["role"] for reply in read_lines("out/replies.jsonl")] == ["answer", "hint"]
    result, _, teacher = with_hints(redraft, lambda request: "Another.", *prices)
    assert teacher.requests == []
    assert result.rounds[1]["hint_usage"]["cost"] == pytest.approx(0.4)
    changed, *_ = with_hints(redraft, lambda request: HINT, hint_model="other")
    assert "hint model" in changed.complaint(2)


def test_each_server_gets_its_own_key(redraft, monkeypatch):
    monkeypatch.setenv("PUPIL_KEY", "first")
    monkeypatch.setenv("TEACHER_KEY", "second")
    keys = ("--api-key-env", "PUPIL_KEY", "--hint-api-key-env", "TEACHER_KEY")
    _, pupil, teacher = with_hints(redraft, lambda request: HINT, *keys)
    assert {headers["authorization"] for headers in pupil.headers} == {"Bearer first"}
    assert {headers["authorization"] for headers in teacher.headers} == {"Bearer second"}


def test_by_default_the_model_writes_its_own_hints_and_the_user_is_told(redraft):
    with ScriptedServer(in_order(wrong(7), HINT, wrong(7))) as server:
        result = redraft.run(server, *ONE, "--feedback", "human")
    assert "writes its own hints" in result.err
    assert {request["model"] for request in server.requests} == {"m"}


def test_oracle_is_refused_without_a_reference(redraft):
    write_task({"canonical_solution": "", "base_input": [[1]]})
    with ScriptedServer(learner) as server:
        result = redraft.run(server, "--feedback", "oracle", task="humanevalplus")
    assert "reference solution" in result.complaint(2)
    assert server.requests == []


def cleaned(text, cut_off=False):
    return plain_words(
        text, cut_off=cut_off, reference="total = a % b\nreturn element in items", prompt=""
    )


@pytest.mark.parametrize(
    "text",
    [
        "The function returns None for an empty list, but it should return 0.",
        "Call `sorted` first, e.g. on `items`. Then check `f([1, 2])` by hand.",
        "Hint: sort",
        "Keep the last item(s), as in f([1, 2]).",
        "For n = 5 the result is too small.",
        "If the list is empty, return None.",
        "The line lacks its `;`, and `Vec<isize>` is not `std::vector` or `i32::MAX`.",
        "It takes O(n^2) time; use a set (or a dict) instead.",
    ],
)
def test_plain_words_are_left_alone(text):
    assert cleaned(text) == (text, False)


@pytest.mark.parametrize(
    "code",
    [
        "Here is the fix:\n~~~\nx = 1\n~~~",
        "```python\ndef f(x):",
        "for item in items:\n    count += 1",
        "Use `items[::-1]` here.",
        "Compute total = a%b first.",
        "- `if x > limit`",
        "You should use range(n+1) to include n.",
        "Set result = sorted(set(a) & set(b)) and hand that back.",
        "Make it return numbers[-1] if numbers else None.",
        "Use <code>if n == 0: x = y[::-1]</code> here.",
        "Simply return element in items at the end.",
        "for (int i = 0; i <= n; i++) {\n    total += v[i];\n}",
        "Write `let mut best: isize = 0` first.",
        "Use `xs.iter().map(|x| x * 2)` there.",
        "Declare count := len(items) at the top.",
        "Test `a > 0 && b > 0` instead.",
        "std::sort(v.begin(), v.end());",
    ],
)
def test_code_is_cut_out(code):
    assert cleaned(f"{HINT}\n{code}") == (HINT, True)


def test_a_hint_is_at_most_three_whole_sentences():
    assert cleaned("One way. Two ways! Three? Four ways.").text == "One way. Two ways! Three?"
    assert cleaned("One way. And then the", cut_off=True).text == "One way."


def test_a_hint_model_that_gave_nothing_can_be_replaced(redraft):
    with_hints(redraft, lambda request: Answer(None, "length"))[0].complaint(1)
    more_room = ("--hint-max-new-tokens", 4000)
    result, pupil, _ = with_hints(redraft, lambda request: HINT, *more_room, hint_model="other")
    assert [HINT in text_of(request) for request in pupil.requests] == [True]
    assert result.rounds[1]["hint_usage"]["replies"] == 1
    assert len(read_lines("out/orphans.jsonl")) == 1 + 4  # one was asked for again
