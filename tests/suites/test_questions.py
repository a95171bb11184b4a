"""Stated answers, as models write them, against expected ones."""

import random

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
        (BOTH, "\\boxed{\\text{mean}: 42.5, \\text{top city}: \\text{Oslo}}"),
        (BOTH, "Answer:\n\n\u2022 mean: 42.5\n\n**top city: Oslo**\n\nThat is all."),
        (
            BOTH,
            "<solution>mean: ...</solution> So: <solution>mean: 42.5, top city: Oslo</solution>",
        ),
        ({"a": "1", "A": "2", "answer": "x"}, "a: 1\nA: 2\nanswer: x"),
        ("18", "### \u2705 Final Answer:\r\n- **$18**"),
        ("18", "Answer: 18. She sells 9 eggs at $2 each."),
        ("18", "**Answer:** Janet makes **$18** from 9 eggs."),
        ("18", "Answer:\nShe has 9 eggs left.\nSo 9 * 2.\n\n<solution>18</solution>"),
        ("18", "Answer: She has 9 eggs left.\nEach is $2. The answer is 18."),
        ("18", "Answer: She has 9 eggs left.\n9 * 2 = 18\n#### 18"),
        ("18", "Answer: She makes $18 a day.\nIf she eats none, the answer is 24."),
        ("18", "<solution>18</solution>\nWithout the tax, the answer is 20."),
        ("18", "<solution>\n16 - 7 = 9\nThe answer is 18.\n</solution>"),
        ("18", "<solution><answer>18</answer></solution>"),
        ("18", "<solution>18<solution>"),
        ("18", "Answer: The difference between them is US$18 over the year."),
        ("18", "Answer: The value of $n$ is $18$."),
        ("18", "Answer: np.float64(18.0)"),
        ("18000000", "Answer: 18 Million"),
        ("2.5", "Answer: 2\u00bd"),
        ("0.00001", "Answer: 1\u00d710\u207b\u2075"),
        ("0.3333333333", "Answer: 1/3 \u2248 0.33"),
        ("0.33", "Answer: 1/3 \u2248 0.33"),
        ("0.5", "Answer: 1/2 (0.5)"),
        ("Oslo", "**Final Answer: Oslo**"),
        ("Oslo", "Answer: Oslo sold more.\n\n<solution>Oslo</solution>"),
        ("B", "Answer: (B)"),
        ("O'Brien & a_b", "\\boxed{\\text{O\u2019Brien \\& a\\_b}}"),
        ("(1, 2)", "\\boxed{\\left(1, 2\\right)}"),
        ("18000", "Answer: $18k"),
        ("18", "Answer: If she sells 9, she makes 18.\n<solution>18</solution>"),
        ("18", "Answer:\nHere are the two steps.\n\\boxed{18}"),
        ("0.25", "Answer: 1 in 4 is 25% of them\n\\boxed{0.25}"),
        ("Oslo", "Answer: The top city is **Oslo** with $2,150."),
        ("3_000_000", "Answer: 3,000,000 rows"),
        ("18 kg", "Answer: 18"),
        ("1250 kg", "Answer: The mass is 1,250.0 kg."),
        ("18000", "Answer: 18k users"),
        ("1200000", "\\boxed{\\$1.2M}"),
        ("3000000000", "Answer: \u00a33bn"),
        ("123456", "Answer: \u20b91,23,456"),
        ("250000", "Answer: 2.5 lakh"),
        ("1,23,456", "Answer: 1, 23, 456"),
        ("18", "So she makes \\boxed 18"),
        ("0.5", "It is $\\boxed\\frac12$, as 2 is even."),
        ("18", "Answer: Eighteen"),
        ("1", "Answer: one"),
        ("2341", "Answer: two thousand, three hundred and forty-one"),
        ("3", "Answer: There are three cities."),
        ("18", "Answer: 18 (eighteen)"),
        ("18", "Answer: The two boys pay $18 for each one."),
        ("18", "Answer: eighteen\n\\boxed{18}"),
        ("18", "Answer: She makes $18 from 9 eggs.\n<solution>18</solution>"),
        ("18", "As <solution>your answer</solution>: <solution>18</solution>"),
        ("Oslo", "Answer: The city that sold more is Oslo."),
        ("Oslo", "Answer: **Oslo** sold more than Bergen."),
        ("Oslo", "The answer is Oslo, with 2,150.5 in sales."),
        ("Oslo", "Answer: Oslo ($2,150.50)"),
        ("Gone with the Wind", "Answer: The longest film is Gone with the Wind."),
        ("no", "Answer: No, the difference is not significant."),
        ("yes", "Answer: **Yes**, it is."),
        ("B", "Answer: B) Bergen"),
        (BOTH, "Answer:\nmean: 42.5\ntop city: Oslo (3 orders)"),
        ("[1, 2]", "<solution>\n```python\n[1, 2]\n```\n</solution>"),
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
        ("18", "Answer: 18 Million"),
        ("2", "Answer: 2 \u00bd"),
        ("-18", "Answer:\n- 18"),
        ("17", "Answer: 17 \u2248 18"),
        ("0.25", "Answer: 1/2 (0.5)"),
        ("__init__", "Answer: init"),
        ("2018-01-26", "Answer: 1991"),
        ("Oslo", "Answer: oslo"),
        ("5", "Answer: 5 bn"),
        ("5", "Answer: $5 m"),
        ("Oslo", "Answer: Oslo, as well as Bergen"),
        ("Oslo", "Answer: Oslo, with Bergen"),
        ("A", "Answer: A) and C"),
        ("18 kg", "Answer: 18 g"),
        ("18 kg", "Answer: 19 kg"),
        ("3 May", "Answer: 3"),
        ("10 pm", "Answer: 10"),
        ("20", "Answer: twenty-one"),
        ("Oslo", "Answer: Oslo, Bergen"),
        ("Oslo", "Answer: Oslo (Bergen)"),
        ("Oslo", "Answer: Bergen, with Oslo close"),
        ("Oslo", "Answer: The cities are Oslo and Bergen."),
        ("York", "Answer: The city is New York."),
        ("York", "Answer: New **York**"),
        ("significant", "Answer: It is not significant."),
        ("yes", "Answer: Yes, and no"),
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
        ("5", "Answer: 5 (no wait, 6)"),
        ("5", "Answer: 6 or x = 5"),
        ("5", "Answer: 6, x=5"),
        ("5", "<solution>\nx = 6\nx = 5\n</solution>"),
        ("5", "Answer: At Least 5"),
        ("5", "Answer: up to 5"),
        ("5", "Answer: 5 and a quarter"),
        ("5000", "Answer: 5k"),
        ("5", "Answer: 5 is wrong"),
        ("5", "Answer: If taxed 6, otherwise 5.\n<solution>5</solution>"),
        ("1", "Answer: One cannot tell"),
        ("2", "Answer: I would need the two files"),
        ("Oslo", "Answer: Bergen is ahead of **Oslo**."),
        ("York", "Answer: It is New **York**"),
        ("5", "Answer: 5 (six)"),
        ("5", "Answer: 5, six"),
        ("5", "Answer: 5 (or maybe six)"),
        ("5", "Answer: six\n\\boxed{5}"),
        ("5", "Answer: five or six\n\\boxed{5}"),
        ("5", "<solution>none</solution> <solution>5</solution>"),
        ("5", "<solution>5 and 6</solution> <solution>5</solution>"),
        ("5", "Answer: She has 6 of the 9 eggs.\n<solution>5</solution>"),
        ("2", "Answer: two thirds"),
        ("2", "Answer: two fifths"),
        ("2", "Answer: two point five"),
        ("2", "Answer: two-fifths"),
        ("1", "Answer: one of the files is missing"),
        ("Oslo", "Answer: Oslo or Bergen"),
        ("Oslo", "Answer: Bergen sold more than Oslo."),
        ("Oslo", "Answer: Bergen sold more than **Oslo**."),
        ("Oslo", "Answer: Bergen sold more than Oslo.\n<solution>Oslo</solution>"),
        ("Oslo", "Answer: Oslo sold less than Bergen."),
        ("Paris", "Answer: Oslo sold less than Bergen."),
        ("Oslo", "Answer: Oslo is not the one."),
        ("Oslo", "Answer: Oslo sold less."),
        ("Oslo", "Answer: Oslo sold less, with 12 in sales."),
        ("Oslo", "Answer: Bergen sold more.\n<solution>Oslo</solution>"),
        ("Oslo", "Answer: **Oslo** and Bergen sold the same."),
        ("5", "\\boxed{5 \\text{ or more}}"),
        ("5", "Answer: She has **5** or 6."),
        ("5", "Answer:\n5\n6"),
        ("100200", "<solution>100\n200</solution>"),
        ("5", "<solution>5</solution>\nWait, the answer is 6."),
        ("5", "Answer: 6 or 7\n<solution>5</solution>"),
        ("5", "Answer: She has 6 eggs left.\n<solution>5</solution>"),
        ("5", "```output\nAnswer: 5\n```\nSo I get 6 in all."),
        ("5", "<execute>\nanswer: 5"),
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
        ("2", "Answer: \u221a12", "wrong_answer"),
        (r"\sqrt{12}", "Answer: It is $\u221a12$.", "passed"),
        (r"\sqrt{2}", r"Answer: \sqrt{2}\text{ million}", "no_code"),
    ]
    assert [(want, reply, status(want, reply, sandbox)) for want, reply, _ in table] == table


def test_no_jumble_of_marks_stops_the_reader():
    marks = ["<solution>", "</solution>", "<answer>", "Answer:", "Answer", "the answer is", "mean:"]
    marks += [
        "\\boxed{",
        "}",
        "\n",
        "\n\n",
        "```python\n",
        "```\n",
        "**",
        "- ",
        "5",
        "Oslo",
        " or ",
    ]
    chance = random.Random(0)
    for _ in range(300):
        reply = "".join(chance.choices(marks, k=chance.randint(1, 9)))
        assert status("Bergen", reply) != "passed" != status({"mean": "Bergen"}, reply)
