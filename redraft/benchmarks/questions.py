"""What all questions share, be they a benchmark's or a user's."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from redraft.benchmarks.problem import Problem, Workspace
from redraft.errors import InputError
from redraft.extraction.kinds import Statement
from redraft.records import Labels, Mode
from redraft.runtimes.environments import Environment
from redraft.suites.base import Suite
from redraft.templates import Templates

MAX_COPIED_BYTES = 8 << 20  # of a question's files; the larger ones are mounted
STOPS = ("\n\n",)
_ONE_VALUE = Statement()


def question_problem(
    task_id: str,
    prompt: str,
    reference: str | None,
    suite: Suite,
    *,
    kind: Statement = _ONE_VALUE,
    groups: tuple[str, ...] = (),
    workspace: Callable[[], Workspace] = Workspace,
) -> Problem:
    labels = Labels(groups=groups, question=True)
    return Problem(
        task_id, prompt, "", reference, suite, labels, kind=kind, stops=STOPS, workspace=workspace
    )


def question_prompt(
    question: str,
    mode: Mode,
    templates: Templates,
    names: Sequence[str] = (),
    files: Sequence[str] = (),
) -> str:
    """Words a question. `names` are those of its several answers, if it has more than one."""
    template = "question_completion" if mode == "base" else "question_instruction"
    return templates.render(template, prompt=question.strip(), names=names, files=files)


def mounted_among(paths: Mapping[str, Path]) -> dict[str, Path]:
    """Returns the files that are too large to be copied for each sample."""
    mounted = {}
    total = 0
    for size, name in sorted((path.stat().st_size, name) for name, path in paths.items()):
        total += size
        if total > MAX_COPIED_BYTES:
            mounted[name] = paths[name]
    return mounted


def question_workspace(environment: Environment | None, paths: Mapping[str, Path]) -> Workspace:
    """Returns a workspace with these files, by their names in it."""
    try:
        mounted = mounted_among(paths)
        files = {name: path.read_bytes() for name, path in paths.items() if name not in mounted}
    except OSError as error:
        raise InputError(f"cannot read {error.filename}: {error.strerror}") from error
    return Workspace(environment, files, mounted=tuple(mounted.items()))
