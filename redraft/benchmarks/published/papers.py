"""The prompts of LiveCodeBench, CRUXEval, BigCodeBench and OpenCodeInterpreter."""

from redraft.benchmarks.published.files import words
from redraft.benchmarks.published.source import Wording, Words, branches, shown
from redraft.errors import InputError
from redraft.records import Mode
from redraft.templates import DEFAULTS


def livecodebench(mode: Mode) -> Wording:
    """The prompt that its authors give most chat models."""
    if mode == "base":
        raise InputError("--prompts published has only LiveCodeBench's prompt for chat models")
    layout = words("livecodebench", "get_generic_question_template_answer")
    question, call_format, starter, stdin_format, blank, answer = layout
    [system] = words("livecodebench", "SYSTEM_MESSAGE_GENERIC")
    [for_calls] = words("livecodebench", "FORMATTING_MESSAGE_WITH_STARTER_CODE")
    [for_stdin] = words("livecodebench", "FORMATTING_WITHOUT_STARTER_CODE")
    format = branches(
        {"starter": shown(call_format.filled(for_calls.filled()), starter.filled("starter"))},
        shown(stdin_format.filled(for_stdin.filled()), blank.filled()),
    )
    template = shown(question.filled("prompt")) + format + shown(answer.filled())
    return Wording({"livecodebench_instruction": template}, system.text)


def cruxeval(mode: Mode) -> Wording:
    """Its direct prompts, which ask for no reasoning."""

    def template(wanted: str) -> str:
        [prompt] = words("cruxeval", f"make_direct_{wanted}_prompt")
        # A problem's prompt is the function and its assertion, which fill both gaps.
        before, _, after = prompt.parts
        after = after[after.index("\n") :]
        if mode == "base":
            after = after.removesuffix("\n[ANSWER]\n")  # the task adds it for a base model
        return shown(Words((before, after)).filled("prompt"))

    both = branches({"wanted == 'input'": template("input")}, template("output"))
    system = words("cruxeval-chat", "system_prompt")[0].text if mode == "chat" else None
    return Wording({"cruxeval_instruction": both}, system)


def bigcodebench(mode: Mode) -> Wording:
    """The prompt that its authors send to a hosted model."""
    order = words("bigcodebench", "run_codegen")[4].filled()
    complete, instruct = words("bigcodebench-layout", "make_raw_chat_prompt")[3:5]
    return Wording(
        {
            "bigcodebench_complete": shown(complete.filled(order, "prompt")),
            "bigcodebench_instruct": shown(instruct.filled(order, "prompt")),
        }
    )


def opencodeinterpreter(mode: Mode) -> Wording:
    """The paper's words for HumanEval+ and MBPP+."""
    [humaneval] = words("interpreter", "build_humaneval_instruction")
    [mbpp] = words("interpreter", "build_mbpp_instruction")
    python = "'python'"
    # Its script strips a problem of HumanEval, but leaves one of MBPP its last line break.
    for_mbpp = mbpp.stripped().formatted("prompt ~ '\\n'", python, python)
    for_humaneval = humaneval.stripped().formatted(python, "prompt", python, python)
    is_mbpp = """prompt.startswith('\"\"\"')"""  # its problems are a bare docstring
    instruction = branches({is_mbpp: shown(for_mbpp)}, shown(for_humaneval))
    loop = {
        "failure": _failure(),
        "hint_request": _hint_request(),
        "hint": shown("hint"),
        **_turns(),
    }
    return Wording({"instruction": instruction}, loop=loop)


def _failure() -> str:
    """Its words for a wrong result and a timeout. An error is told by its traceback, as ours is."""
    strings = words("interpreter-failures", "unsafe_execute")
    wrong = strings[7].filled("failure.input", "failure.expected", "failure.actual")
    has_values = "failure.input and failure.expected is not none and failure.actual is not none"
    cases = {
        f"failure.status == 'wrong_answer' and {has_values}": shown(wrong),
        "failure.status == 'timeout'": shown(strings[12].filled()),
    }
    ours = "{% with %}" + DEFAULTS["failure"].text + "{% endwith %}"  # it sets a variable
    return branches(cases, ours)


def _hint_request() -> str:
    [human] = words("interpreter-human", "build_gpt_prompt")
    [oracle] = words("interpreter-oracle", "build_gpt_prompt")
    with_reference = shown(oracle.formatted("prompt", "code", "report", "reference"))
    without = shown(human.formatted("prompt", "code", "report"))
    return branches({"reference": with_reference}, without)


def _turns() -> dict[str, str]:
    """The history in one message, and what execution feedback puts before its report."""
    with_report = _turn_layouts("interpreter")[0]
    first, later = _turn_layouts("interpreter-human")
    _, before_feedback, _ = first.text.split("{}")
    _, before_report, _ = with_report.text.split("{}")
    turn = branches(
        {"loop.first": shown(first.formatted("turn.reply", "turn.feedback"))},
        shown(later.formatted("turn.reply", "turn.feedback")),
    )
    return {
        "execution": shown(repr(before_report.removeprefix(before_feedback)), "report"),
        "single_message": shown("prompt") + "{% for turn in turns %}" + turn + "{% endfor %}",
    }


def _turn_layouts(file: str) -> list[Words]:
    """The strings by which one of its scripts adds a reply and its feedback to the prompt."""
    return [one for one in words(file, "generate_multi_round") if "{}" in one.parts[0]]
