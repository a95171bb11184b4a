"""`redraft init --history` and `--commit`: their flags, and what they print."""

import argparse
from pathlib import Path
from typing import TYPE_CHECKING, Any

from redraft.cli.flags import add_flag
from redraft.cli.output import show, wait_for
from redraft.cli.parser import Parser
from redraft.errors import InputError, RunStopped
from redraft.options import Tag, flag
from redraft.plurals import counted
from redraft.report.text import first_few
from redraft.runs.settings import OPTIONS, PARTS, Settings, validated

if TYPE_CHECKING:
    from redraft.history.folder import TaskFolder
    from redraft.history.making import Result
    from redraft.history.walking import Logged

SUITE_SECONDS = 60.0
MAX_SUITE_SECONDS = 600
MAX_NAMED = 10
# The columns that a flag sets in every row.
COLUMNS = {
    "test_command": ("COMMAND", "the command that runs the tests; default: the project's own"),
    "test_report": ("PATH", "where that command writes JUnit XML"),
    "language": ("LANGUAGE", "the project's language; default: found from its files"),
    "python": ("VERSION", "the Python to build it with"),
    "requirements": ("PACKAGE", "a further package to install; it may be repeated"),
    "environment": ("PATH", "a virtual environment to use as it is"),
    "docker_image": ("IMAGE", "an image that holds all that the project needs"),
    "timeout": ("SECONDS", "the limit on one run of the tests"),
}
_OF_PROVING = ("allow_code_execution", "sandbox", "workers")
_OF_MODEL = (
    *(name for name in PARTS["model"] if name != "batch" and not name.endswith("_price")),
    "max_new_tokens",
)
_OWN = ("repository", "limit", "suite_seconds")


def add_arguments(parser: Parser) -> None:
    unset: dict[str, Any] = {"default": argparse.SUPPRESS}
    group = parser.add_argument_group("tasks from a git repository, in place of the example")
    group.add_argument(
        "--history",
        metavar="RANGE",
        help="add a proved task for each fix in this range of commits, such as v1.0..main",
    )
    group.add_argument(
        "--commit",
        action="append",
        default=[],
        metavar="REVISION",
        help="add this commit as a problem; it may be repeated",
    )
    group.add_argument(
        "--repository", metavar="PATH", help="the commits' repository; default: .", **unset
    )
    group.add_argument("--limit", type=int, metavar="N", help="stop at N tasks", **unset)
    group.add_argument(
        "--suite-seconds",
        type=float,
        metavar="N",
        help=f"the whole suite judges a task if it takes no longer; default: {SUITE_SECONDS:g}",
        **unset,
    )
    for name in _OF_PROVING:
        action = add_flag(group, name)
        if name == "allow_code_execution":
            action.help = "run the project's code in the sandbox, to prove each task"

    group = parser.add_argument_group("columns for each of those tasks")
    for name, (metavar, help) in COLUMNS.items():
        store = "append" if name == "requirements" else "store"
        group.add_argument(flag(name), action=store, metavar=metavar, help=help, **unset)

    group = parser.add_argument_group("a model that drafts their prompts")
    actions = [add_flag(group, name) for name in _OF_MODEL]
    actions[-1].help = "for each draft"
    parser.keep_for_help_all(one for one in actions if not OPTIONS[one.dest].has(Tag.COMMON))


def refuse_its_flags(arguments: argparse.Namespace) -> None:
    """Raises InputError for a flag that the example has no use for."""
    for name in (*_OWN, *COLUMNS, *_OF_PROVING, *_OF_MODEL):
        if name in arguments:
            raise InputError(f"{flag(name)} needs --commit or --history, to say what to add")


def main(arguments: argparse.Namespace, task: Path, advice: str) -> int:
    # The example needs none of these.
    from redraft.history import drafting, walking
    from redraft.history.folder import opened
    from redraft.history.making import open_maker
    from redraft.history.source import source_at

    settings = _settings(arguments)
    columns = _columns(arguments)
    limit = getattr(arguments, "limit", None)
    repository = Path(getattr(arguments, "repository", ".")).expanduser()
    source = source_at(repository, has_command="test_command" in columns)
    named = walking.named_commits(source.repository, arguments.commit)
    tips = [one.hash for one in named.values()]
    tips = tips or walking.ends_of(source.repository, arguments.history)[0]
    if settings.model.model:
        wait_for(drafting.require_chat_model(settings.model))

    seconds = getattr(arguments, "suite_seconds", SUITE_SECONDS)
    with opened(task) as folder:
        with open_maker(source, tips[0], folder, settings.checking, columns, seconds) as maker:
            if named:
                maker.add_all(named, settings.checking.sandbox)
            else:
                maker.add_range(walking.commits_in(source.repository, arguments.history), limit)
        result = maker.result
        try:
            if settings.model.model:
                fixes = [one.fix for one in result.tasks]
                tokens = settings.sampling.max_new_tokens
                wait_for(drafting.draft_prompts(fixes, folder, settings.model, tokens))
        finally:
            is_proved = settings.checking.allow_code_execution
            text = _text(result, task, source.folder, advice)
            show(_document(result, folder, is_proved=is_proved), text, as_json=arguments.json)

    if result.undecided and len(result.tasks) != limit:
        commit, cause = result.undecided[0]
        raise RunStopped(
            f"{counted(len(result.undecided), 'commit')} could not be tried, and the same command "
            f"tries again. {commit.task_id}: {cause}"
        )
    if not result.tasks:
        raise InputError(f"no commit of {arguments.history} could be made a task")
    return 0


def _settings(arguments: argparse.Namespace) -> Settings:
    """Returns the settings of the checker and the model, and refuses flags that do not fit."""
    from redraft.models.choose import with_defaults
    from redraft.runs.unused import require_used

    given = {
        name: getattr(arguments, name) for name in (*_OF_PROVING, *_OF_MODEL) if name in arguments
    }
    settings = validated(given)
    if arguments.commit and arguments.history is not None:
        raise InputError("give --commit or --history, and not both")
    if arguments.commit and "limit" in arguments:
        raise InputError("--limit is for --history: leave it out")
    if getattr(arguments, "limit", 1) < 1:
        raise InputError("--limit should be at least 1")
    if not 0 <= getattr(arguments, "suite_seconds", 0) <= MAX_SUITE_SECONDS:
        raise InputError(f"--suite-seconds should be from 0 to {MAX_SUITE_SECONDS}")
    if "suite_seconds" in arguments and "test_command" in arguments:
        raise InputError("--suite-seconds has no effect with --test-command: leave it out")
    if not (arguments.commit or settings.checking.allow_code_execution):
        raise InputError("this runs code in a sandbox; allow that with --allow-code-execution")
    if not settings.model.model and (
        name := next((one for one in _OF_MODEL if one in given), None)
    ):
        raise InputError(f"{flag(name)} needs --model, to say who drafts the prompts")
    require_used([settings.updated(backend=with_defaults(settings.model).backend)])
    return settings


def _columns(arguments: argparse.Namespace) -> dict[str, Any]:
    from redraft.history.rows import checked_columns

    return checked_columns(
        {name: getattr(arguments, name) for name in COLUMNS if name in arguments}
    )


def _document(result: "Result", folder: "TaskFolder", *, is_proved: bool) -> dict[str, Any]:
    def about(commit: "Logged", **more: object) -> dict[str, object]:
        return {"commit": commit.hash, "subject": commit.subject, **more}

    paths = (folder.task, folder.task.parent / folder.store.repository.path.name, folder.record)
    return {
        "task": str(folder.task),
        "files": [str(path) for path in paths if path.exists()],
        "proved": is_proved,
        "tasks": [
            about(fix.commit, task_id=fix.commit.task_id, new=is_new, whole_suite=is_whole)
            for fix, is_whole, is_new in result.tasks
        ],
        "passed_over": [about(commit, reason=why) for commit, why in result.passed_over],
        "undecided": [about(commit, reason=why) for commit, why in result.undecided],
    }


def _text(result: "Result", task: Path, project: str, advice: str) -> str:
    lines = [f"The project is the folder {project} of its repository.", ""] if project else []
    listed = {
        "Passed over:": result.passed_over,
        "Could not be tried:": result.undecided,
        "Tasks:": [(one.fix.commit, one.fix.commit.subject) for one in result.tasks],
    }
    for heading, commits in listed.items():
        if commits:
            lines += [heading, *(f"  {commit.task_id}  {words}" for commit, words in commits), ""]
    if not result.tasks:
        return "\n".join(lines).rstrip()
    new = sum(one.is_new for one in result.tasks)
    earlier = (
        f", which had the other {len(result.tasks) - new:,}" if new < len(result.tasks) else ""
    )
    lines.append(f"Wrote {counted(new, 'task')} to {task}{earlier}.")
    if narrow := [one.fix.commit.task_id for one in result.tasks if not one.is_whole]:
        lines.append(
            "The whole suite is too slow or does not run, so only the commit's test files and "
            f"those nearest to its fix judge {first_few(narrow, MAX_NAMED)}."
        )
    return "\n".join([*lines, "Read each prompt: it is only a draft.", advice])
