"""Stated answers, as models write them, against expected ones."""

import pytest

from redraft.extraction.kinds import Statement
from redraft.sandbox.base import NoSandbox
from redraft.suites.question.expected import Expected

BOTH = {"mean": "42.5", "top city": "Oslo"}


def status(expected, reply, sandbox=None, **options):
    names = tuple(expected) if isinstance(expected, dict) else ()
    answer = Statement(names).read(reply, False, "answer")
    failure = Expected(expected, **options).check(answer, sandbox or NoSandbox()).failure
    return failure.status.value if failure else "passed"


@pytest.mark.parametrize(
    ("expected", "reply"),
    [
        ("42.5", "The mean of 3 rows is <solution> 42.50 </solution>."),
        ("42.5", "I add 2 rows.\n\n**Final Answer:** $42.50."),
        ("42.5", "### Answer\n\n42.5 kg"),
        ("42.5", "It is 85 over 2. Answer: **85/2**"),
        ("42.5", "So\n\\[\n\\boxed{\\dfrac{85}{2}}\n\\]"),
        ("42.5", "Answer:\n$$\n42\\frac{1}{2}\n$$"),
        ("42.5", "<solution>\n```\n42.5\n```\n</solution>"),
        ("42.5", "<solution>42.5"),
        ("42.5", "Assistant:\n <solution>42.5</solution>\n"),
        ("Oslo", "Final answer: <solution>Oslo</solution>\n\nI hope that this helps."),
        ("42.5", "42.5"),
        ("42.5", "After 2 steps, the answer is 42.5."),
        ("42.5", "<think>Answer: 9</think>Answer: 42.5"),
        ("42.5", "```python\nanswer: int = 9\n```\nAnswer: 42.5"),
        ("42.5", "It goes between <solution> and </solution>: <solution>42.5</solution>"),
        ("1234567", "\\boxed{\\$1{,}234{,}567}\n\nAnswer: 1234567 dollars"),
        ("1234567", "Answer: \u20ac1 234 567"),
        ("1200", "Answer: $1.2 \\times 10^{3}$"),
        ("2500000", "Answer: $2.5 million"),
        ("-5", "Answer: \u2212$5"),
        ("18", "<solution>She makes $18 every day.</solution>"),
        ("18", "Answer: 18 (9 eggs at $2 each)"),
        ("18", "Answer: x = 9 * 2 = 18"),
        ("18", "\\boxed{18 \\text{ cm}^2}"),
        ("18", "Answer: Let us think.\n9 * 2 is \\boxed{18}"),
        ("25", "Answer: 25%"),
        ("0.25", "\\boxed{25\\%}"),
        ("0.3333333333", "Answer: 1/3"),
        ("3244047.0999999996", "Answer: 3,244,047.1"),
        ("0", "Answer: 0.0"),
        ("New York", 'Answer: "New  York".'),
        ("New York", "\\boxed{\\text{New York}}"),
        ("yes", "<solution>Yes</solution>"),
        ("a, b", "Answer: a,b"),
        (BOTH, "<solution>\nmean: 42.5\ntop city: Oslo\n</solution>"),
        (BOTH, '<solution>{"top city": "Oslo", "mean": 42.5}</solution>'),
        (BOTH, "Answer: {'top_city': 'Oslo', 'mean': 42.5}"),
        (BOTH, "Answer: mean = $42.50, Top City = Oslo."),
        (BOTH, "Answer:\n- **mean:** 42.5\n- trimmed mean: 40\n- **top city**: Oslo"),
        (BOTH, "@mean[42.5], @top_city[Oslo]"),
        (BOTH, "\\boxed{mean = 42.5, top city = Oslo}"),
    ],
)
def test_a_right_answer_passes_with_no_sandbox(expected, reply):
    assert status(expected, reply) == "passed"


@pytest.mark.parametrize(
    ("expected", "reply"),
    [
        ("42.5", "The cell printed 42.5.\nAnswer: 99"),
        ("42.5", "Answer: 42.51"),
        ("42.5", "Answer: -42.5"),
        ("42.5", "Answer: 1,000\n\\boxed{1000}"),
        ("9284017268534", "Answer: 9284017268535"),
        ("0.0000002", "Answer: 0"),
        ("18", "Answer: 18 million"),
        ("25%", "Answer: 0.25%"),
        ("007", "Answer: 7"),
        ("2018-01-26", "Answer: 1991"),
        ("Oslo", "Answer: oslo"),
        ("Oslo", "Answer: Oslo or Bergen"),
        (BOTH, "Answer: mean: 42.5, top city: Bergen"),
    ],
)
def test_a_wrong_answer(expected, reply):
    assert status(expected, reply) == "wrong_answer"


@pytest.mark.parametrize(
    ("expected", "reply"),
    [
        ("5", "I added 2 and 3, and printed 5 above."),
        ("5", "<solution>5</solution> or <solution>6</solution>"),
        ("5", "<solution>7</solution> or <solution>6</solution>"),
        ("5", "Answer: 6\n\\boxed{5}"),
        ("5", "Answer: 5 or 6"),
        ("5", "Answer: 5 (or 6)"),
        ("5", "Answer: x = 6 or x = 5"),
        ("5", "Answer: not 5"),
        ("5", "Answer: more than 5"),
        ("5", "Answer: 5x"),
        ("5", "Answer: 5,0"),
        ("5", "<solution>```python\nprint(5)\n```</solution>"),
        ("5", "Answer: " + "5" * 5000),
        ("Oslo", "Answer: Oslo\nAnswer: Bergen"),
        (BOTH, "Answer: mean: 42.5"),
        (BOTH, "<solution>mean: 1\nmean: 42.5\ntop city: Oslo</solution>"),
    ],
    ids=lambda value: str(value)[:40],
)
def test_no_answer_and_two_answers_cannot_be_read(expected, reply):
    assert status(expected, reply) == "no_code"


def test_a_tolerance_is_relative_or_absolute():
    assert status("200", "Answer: 202", tolerance=0.01) == "passed"
    assert status("200", "Answer: 203", tolerance=0.01) == "wrong_answer"
    assert status("0.123", "Answer: 0.13", tolerance=0.01) == "passed"


def test_letter_case_can_be_ignored():
    assert status("Oslo", "Answer: OSLO", ignore_case=True) == "passed"


def test_formulas_are_read_in_the_sandbox(sandbox):
    table = [
        (r"\frac{\sqrt{2}}{2}", r"\boxed{\frac{1}{\sqrt2}}", "passed"),
        (r"\frac{\sqrt{2}}{2}", r"\boxed{\sqrt{2}}", "wrong_answer"),
        ("x^2 + 2x + 1", "Answer: $(x+1)^2$", "passed"),
        (r"2\pi", "Answer: 2\u03c0", "passed"),
        ("1024", "Answer: 2**10", "passed"),
        ("2.8284271", "Answer: 2*sqrt(2)", "passed"),
        ("2", r"Answer: 2\sqrt{2}", "wrong_answer"),
        ("2", r"Answer: \pm 2", "no_code"),
    ]
    assert [(want, reply, status(want, reply, sandbox)) for want, reply, _ in table] == table
