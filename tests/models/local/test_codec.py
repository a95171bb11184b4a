import pytest

from redraft.errors import InputError
from redraft.records import Message, Request
from tests.models import tiny
from tests.models.tiny import BOS, EOS, chat

pytestmark = pytest.mark.model

OPENS_THOUGHTS = tiny.TEMPLATE.replace("assistant\n", "assistant\n<think>\n")


@pytest.fixture
def codec_with(tmp_path):
    def make(*arguments, **options):
        tiny.save(tmp_path, tokenizer=tiny.make_tokenizer(*arguments, **options))
        return tiny.checkpoint(tmp_path).codec

    return make


def encode(codec, prompt, **options):
    return codec.encode(Request(prompt=prompt, **{"max_new_tokens": 200} | options))


def spell(codec, text):
    return codec.tokenizer.convert_tokens_to_ids(list(text.replace(" ", "▁")))


@pytest.mark.parametrize("prompt", [chat("hello"), "def f():", "<s>def f():", ""])
def test_ids_begin_with_exactly_one_bos(codec_with, prompt):
    ids = encode(codec_with(), prompt).ids
    assert ids[0] == BOS
    assert ids.count(BOS) == 1


def test_a_final_newline_is_neither_trimmed_nor_added(codec_with):
    codec = codec_with(None)
    stripped = encode(codec, "def f():").ids
    assert stripped[-1:] == spell(codec, ":")
    assert encode(codec, "def f():\n").ids == stripped + spell(codec, "\n")


def test_an_eos_that_the_tokenizer_appends_is_left_out(codec_with):
    assert EOS not in encode(codec_with(None, "<s> $A </s>"), "def f():").ids


@pytest.mark.parametrize("prompt", ["def f(x):\n", "def f(x):", chat("hello")])
def test_indentation_and_spaces_survive_decoding(codec_with, prompt):
    codec, body = codec_with(clean_up_tokenization_spaces=True), "    return x != ' , ' .x"
    assert codec.tokenizer.decode(spell(codec, body)) != body
    assert codec.reply(encode(codec, prompt), spell(codec, body)).text == body


def test_the_space_after_a_chat_marker_is_no_indent(codec_with):
    codec = codec_with("[INST] {{ messages[0].content }} [/INST]")
    assert codec.reply(encode(codec, chat("hi")), spell(codec, " def f():")).text == "def f():"


@pytest.mark.parametrize("end", ["</s>", "<|end|>"])
def test_an_end_token_never_reaches_the_text(codec_with, end):
    codec = codec_with()
    prompt, body = encode(codec, chat("hello")), spell(codec, "return 1")
    ended = codec.reply(prompt, [*body, codec.tokenizer.convert_tokens_to_ids(end)])
    assert tiny.outcome(ended) == ("return 1", "stop", len(body) + 1)
    assert codec.reply(prompt, body + spell(codec, end)).text == "return 1"


def test_a_pad_token_that_is_an_ordinary_character_stays_in_the_text(codec_with):
    codec = codec_with(pad_token="!")
    assert codec.reply(encode(codec, "if "), spell(codec, "a != b")).text == "a != b"


def test_a_stop_string_ends_the_answer_but_not_the_thoughts(codec_with):
    codec = codec_with(None)
    prompt = encode(codec, "def f():\n", stop=("\ndef", "\nclass"))
    ids = spell(codec, "<think>a\ndef b</think>\n    return 1\ndef g")
    first_end = next(n for n in range(1, len(ids)) if codec.has_ended(prompt, ids[:n]))
    assert first_end == len(ids) - len(" g")
    reply = codec.reply(prompt, ids[:first_end])
    assert (reply.text, reply.reasoning, reply.finish) == ("    return 1", "a\ndef b", "stop")


@pytest.mark.parametrize(
    ("written", "thoughts", "answer"),
    [("hmm</think>x = 1", "hmm", "x = 1"), ("maybe x = 2", "maybe x = 2", "")],
)
def test_a_template_may_open_the_thoughts_itself(codec_with, written, thoughts, answer):
    codec = codec_with(OPENS_THOUGHTS)
    reply = codec.reply(encode(codec, chat("hello")), spell(codec, written))
    assert (reply.reasoning, reply.text) == (thoughts, answer)


@pytest.mark.parametrize(("room", "budget"), [(500, 200), (7, 7), (1, 1), (0, 0), (-3, 0)])
def test_the_budget_is_the_room_that_is_left(codec_with, room, budget):
    codec = codec_with()
    codec.limit = len(encode(codec, "def f():").ids) + room
    assert encode(codec, "def f():").budget == budget


def test_a_lone_surrogate_in_feedback_can_be_encoded(codec_with):
    codec = codec_with()
    assert "got \\ud800" in codec.tokenizer.decode(encode(codec, chat("got \ud800")).ids)


def test_a_template_that_refuses_a_chat_is_an_input_error(codec_with):
    refusal = "{% if messages[0].role == 'system' %}{{ raise_exception('no system') }}{% endif %}"
    with pytest.raises(InputError, match="chat template failed: no system"):
        encode(codec_with(refusal + tiny.TEMPLATE), (Message(role="system", content="Be brief"),))
