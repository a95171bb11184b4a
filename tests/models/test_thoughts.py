"""Each family's way of thinking aloud, from a server that has no parser."""

import pytest

from redraft.models.thoughts import split_thoughts
from tests.models.hosted import ask, in_turn
from tests.server import Answer

THOUGHT, ANSWER = "We need def add(a, b): return a - b", "    return a + b"
FORMATS = {
    "qwen": ("<think>\n", "\n</think>\n\n"),
    "mistral": ("[THINK]", "[/THINK]"),
    "gemma": ("<|channel>thought\n", "<channel|>"),
    "seed": ("<seed:think>", "</seed:think>"),
    "hunyuan": ("<think:opensource>", "</think:opensource>"),
    "k2": ("<ifm|think_fast>\n", "</ifm|think_fast>"),
    "cohere": ("<|START_THINKING|>", "<|END_THINKING|>"),
    "harmony": (
        "<|channel|>analysis<|message|>",
        "<|end|><|start|>assistant<|channel|>final<|message|>",
    ),
    "harmony without its special tokens": ("analysis", "assistantfinal"),
}


@pytest.mark.parametrize(("opening", "closing"), FORMATS.values(), ids=FORMATS)
def test_thoughts_are_no_part_of_the_answer(opening, closing):
    whole, _ = ask(in_turn(opening + THOUGHT + closing + ANSWER))
    cut, _ = ask(in_turn(Answer(opening + THOUGHT, "length")))
    assert [(one.reasoning, one.text) for one in (whole, cut)] == [(THOUGHT, ANSWER), (THOUGHT, "")]


@pytest.mark.parametrize("family", ["qwen", "mistral", "gemma", "seed", "hunyuan", "k2"])
def test_a_prompt_may_open_the_thoughts(family):
    opening, closing = FORMATS[family]
    assert split_thoughts(THOUGHT + closing + ANSWER, prompt="Q" + opening) == (THOUGHT, ANSWER)


@pytest.mark.parametrize("family", ["hunyuan", "k2"])
def test_a_servers_template_may_open_the_thoughts(family):
    assert split_thoughts(THOUGHT + FORMATS[family][1] + ANSWER) == (THOUGHT, ANSWER)


def test_harmony_needs_no_analysis_and_takes_a_call_for_want_of_an_answer():
    assert split_thoughts(f"<|channel|>final<|message|>{ANSWER}<|return|>") == ("", ANSWER)
    call = "<|channel|>commentary to=python<|message|>"
    text = f"<|channel|>analysis<|message|>{THOUGHT}<|end|><|start|>assistant{call}{ANSWER}"
    assert split_thoughts(text) == (THOUGHT, ANSWER)


@pytest.mark.parametrize(
    "code",
    [
        "analysis = run()\nprint('assistantfinal')",
        "analysisResult = run();",
        "def f():\n    return '[THINK]' + '[/THINK]'",
        "tags = ['<|channel|>final<|message|>', '<seed:think>', '</seed:think>']",
    ],
)
def test_code_that_only_names_a_marker_is_left_whole(code):
    assert split_thoughts(code) == (None, code)
