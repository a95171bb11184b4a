"""The raw prompts of the BigCode harness's tasks."""

from redraft.benchmarks.published.files import words
from redraft.benchmarks.published.source import Wording, branches, shown
from redraft.records import Mode
from redraft.templates import DEFAULTS


def _after_first_line(template: str) -> str:
    """The examples of a two-shot template, which are laid out as the harness's are."""
    _, _, examples = DEFAULTS[template].text.partition("\n")
    return examples


def one_line(mode: Mode) -> Wording:
    [python] = words("conala", "get_prompt.entry")
    [java] = words("concode", "get_prompt.entry")
    order = shown(f"{python.filled()} if language == 'Python' else {java.filled()}")
    return Wording({"one_line_completion": order + _after_first_line("one_line_completion")})


def translation(mode: Mode) -> Wording:
    [order] = words("translation", "get_prompt.entry")
    template = shown(order.filled("language")) + _after_first_line("translation_completion")
    return Wording({"translation_completion": template})


def summary(mode: Mode) -> Wording:
    python, ruby, other = words("summary", "SUFFIX_PROMPT")[3:]
    endings = {
        """opener == '\"\"\"'""": shown(python.filled()),
        "opener == '=begin'": shown(ruby.filled()),
    }
    template = shown("prompt") + branches(endings, shown(other.filled()))
    return Wording({"summary_completion": template})


def mercury(mode: Mode) -> Wording:
    strings = [one.filled() for one in words("mercury", "prompt_generate")]
    question, starter, answer = strings[3:6]
    question_heading, starter_heading, answer_heading = strings[7], strings[10], strings[13]
    gap = strings[9]
    example = shown(question_heading, question, gap, starter_heading, starter, gap)
    example += shown(answer_heading, answer, gap)
    asked = shown(question_heading, "prompt", gap, starter_heading, "starter", gap, answer_heading)
    return Wording({"mercury_completion": example + asked})


def wizard(mode: Mode) -> Wording:
    [prompt] = words("wizard", "generate_prompt")
    return Wording({"wizard_completion": shown(prompt.filled("prompt"))})


def repair(mode: Mode) -> Wording:
    """One template serves three tasks. QuixBugs has no shebang, and Parity names no kind of bug."""
    tasks = {"not shebang": _quixbugs(), "bug == 'a bug'": _parity()}
    return Wording({"repair_completion": branches(tasks, _python_bugs())})


def _quixbugs() -> str:
    strings = words("quixbugs", "get_prompt")
    before, message, order, after = (strings[place].filled() for place in (1, 3, 4, 6))
    program = "'\\n' ~ prompt ~ '\\n'"
    styles = {
        "style == 'edit'": shown(before, "prompt", message, order, "entry_point", after),
        "style == 'prompt_codex'": shown(strings[18].filled(), program, strings[22].filled()),
    }
    return branches(styles, shown(strings[12].filled(), program, strings[16].filled()))


def _parity() -> str:
    """The harness's own function, with the bugs that ours has."""
    [function] = words("parity", "func_str")
    summands = [f"'c' if 'c{number}' in prompt else 'b'" for number in range(1, 5)]
    buggy = function.formatted(*summands, "3 if '% 3' in prompt else 2")
    strings = words("parity", "mutation_templates")

    def between(place: int) -> str:
        return shown(strings[place].filled(), buggy, strings[place + 2].filled())

    return branches(
        {"style == 'prompt_carper'": between(7), "style == 'edit'": between(13)}, between(10)
    )


def _python_bugs() -> str:
    layouts = words("python_bugs", "mutate_code")
    orders = words("python_bugs", "MUTATE_TO_TASK_TO_PROMPT")

    def prompt(layout: int, order: int) -> str:
        for_operator, for_variable = orders[order].filled(), orders[order + 1].filled()
        chosen = f"{for_operator} if 'operator' in bug else {for_variable}"
        return shown(layouts[layout].filled("prompt", chosen))

    styles = {"style == 'prompt_carper'": prompt(2, 6), "style == 'edit'": prompt(6, 18)}
    return branches(styles, prompt(4, 14))


def humanevalpack(mode: Mode) -> Wording:
    """Its three orders, and the layouts that hold sentences. The other layouts are ours already."""
    layouts = words("humanevalpack", "HumanEvalPack.get_prompt")
    fixing = words("humanevalpack", "HumanEvalFixBase.get_prompt")
    [describe] = words("humanevalpack", "HumanEvalExplainDescribeBase.get_prompt.instruction")
    [rebuild] = words("humanevalpack", "HumanEvalExplainSynthesizeBase.get_prompt.instruction")
    with_preamble = {
        "style == 'instructcodet5p'": shown(layouts[17].filled("prompt", "base")),
        "style == 'wizardcoder'": shown(layouts[19].filled("prompt", "base")),
        "style == 'deepseek'": shown(layouts[23].filled("prompt | trim", "base")),
    }
    as_an_issue = {"style == 'issue'": shown(fixing[15].filled("order", "prompt", "base"))}
    return Wording(
        {
            "fix_order": shown(fixing[0].filled("entry_point")),
            "describe_order": shown(describe.filled("limit")),
            "rebuild_order": shown(rebuild.filled("language")),
            "pack_completion": branches(with_preamble, DEFAULTS["pack_completion"].text),
            "fix_completion": branches(as_an_issue, DEFAULTS["fix_completion"].text),
        }
    )
