"""The parts of a prompt that several benchmarks share."""

from redraft.benchmarks.problem import Problem
from redraft.benchmarks.task import Choices, Task
from redraft.errors import InputError
from redraft.records import Mode
from redraft.runtimes.languages import LANGUAGES
from redraft.templates import Templates


def function_prompt(problem: Problem, mode: Mode, templates: Templates) -> str:
    """Asks a chat model for a Python function, or gives a base model its opening to continue."""
    if mode == "base":
        return problem.opening
    prompt = problem.prompt.strip()
    return templates.render("instruction", prompt=prompt, entry_point=problem.entry_point)


def language_variables(problem: Problem) -> dict[str, str]:
    """The variables of a template that serves every language."""
    language = LANGUAGES[problem.language]
    return {
        "language": language.name,
        "fence": language.tags[0],
        "entry_point": problem.entry_point,
    }


def chosen_style(task: Task, choices: Choices, styles: tuple[str, ...]) -> str:
    """The one of a task's `styles` that `--prompt-style` names, or else the first."""
    style = choices.prompt_style or styles[0]
    if style not in styles:
        raise InputError(f"{task.name} has no prompt style {style!r}; it has {', '.join(styles)}")
    return style
