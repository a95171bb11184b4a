"""Refuses cells or a feedback mode for problems that cannot have them, in a run or an episode."""

from collections.abc import Iterable, Mapping

from redraft.benchmarks.base import Benchmark
from redraft.errors import InputError
from redraft.extraction.project_edits import ProjectEdits
from redraft.feedback.base import Feedback
from redraft.records import StoredReply
from redraft.runs.settings import Settings
from redraft.runtimes.languages import LANGUAGES


def require_fit_for_cells(arm: Settings, mode: Feedback) -> None:
    if mode.needs_program and any(arm.cells.cells):
        raise InputError(
            f"--feedback {arm.refinement.feedback[0]} runs each answer on its own, "
            "and with --cells an answer may need its session"
        )


def require_python(chosen: Mapping[str, list[str]], benchmark: Benchmark) -> None:
    if not benchmark.task.executes:
        raise InputError(
            f"--cells is for tasks that run Python, and {benchmark.name} is scored on text"
        )
    for task_id in chosen[benchmark.name]:
        problem = benchmark.problems[task_id]
        language = LANGUAGES[problem.language]
        if "python" not in language.tags and not problem.labels.edits:  # a project has a shell
            raise InputError(
                f"--cells is for Python tasks, and {task_id} of {benchmark.name} "
                f"is in {language.name}"
            )


def require_files_shown(chosen: Mapping[str, list[str]], benchmark: Benchmark) -> None:
    """Refuses, in a run without cells, a problem whose files only cells can read."""
    if "edit_format" not in benchmark.choices_used:  # a large data set need not be gone through
        return
    for task_id in chosen[benchmark.name]:
        if benchmark.problems[task_id].needs_cells:
            raise InputError(
                f"{task_id} of {benchmark.name} shows no file, so a model needs --cells to read "
                "the project; add that, or name some files under show"
            )


def require_patches_continuable(given: Iterable[StoredReply], benchmark: Benchmark) -> None:
    """Refuses a given patch that no reply could have made, since no reply could build on it."""
    for reply in given:
        is_wanted = reply.is_patch and reply.task == benchmark.name
        kind = benchmark.problems[reply.task_id].kind if is_wanted else None
        if isinstance(kind, ProjectEdits) and (cause := kind.objection_to(reply.text)):
            raise InputError(
                f"--first-attempts: a model's edits cannot build on the patch for {reply.task_id}, "
                f"so take it out, or only score it. {cause}"
            )


def require_feedback_possible(
    modes: list[Feedback], chosen: Mapping[str, list[str]], benchmark: Benchmark
) -> None:
    if not benchmark.task.refines:
        return
    if any(mode.needs_program for mode in modes):
        for task_id in chosen[benchmark.name]:
            if not benchmark.problems[task_id].is_python_program:
                raise InputError(
                    "this feedback runs each answer as a Python program on its own, "
                    f"and the answer to {task_id} of {benchmark.name} is not one"
                )
    if not any(mode.needs_reference for mode in modes):
        return
    if benchmark.has_secret_references:
        raise InputError(f"oracle hints would give away {benchmark.name}'s answers")
    for task_id in chosen[benchmark.name]:
        if not benchmark.problems[task_id].reference:
            raise InputError(f"oracle hints need a reference solution, and {task_id} has none")
