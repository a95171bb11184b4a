"""Finds the commits of a range that may each be one fix, so that no change comes twice."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from redraft.errors import InputError
from redraft.projects.git import Repository

ID_CHARACTERS = 10
# Whatever the user's settings say of signatures and encodings.
_LOG = ("rev-list", "--encoding=UTF-8", "--no-commit-header", "--format=%H %ct %P%n%B%x00")
_SQUASHED = re.compile(r"\(#\d+\)$")
_REVERTED = re.compile(r"This reverts commit ([0-9a-f]{40,64})")


class Logged(NamedTuple):
    """A commit, as the log has it."""

    hash: str
    seconds: int  # when it was committed
    parents: tuple[str, ...]
    message: str
    merged: tuple["Logged", ...] = ()  # the commits that it stands for, oldest first
    objection: str = ""  # why it is no task, if the log alone shows that

    @property
    def task_id(self) -> str:
        return self.hash[:ID_CHARACTERS]

    @property
    def subject(self) -> str:
        return self.message.partition("\n")[0].strip()


def named_commits(repository: Repository, revisions: Sequence[str]) -> dict[str, Logged]:
    """Returns the commits by the user's names for them."""
    named: dict[str, Logged] = {}
    for revision in revisions:
        try:
            [commit] = _log(repository, ["--max-count=1", repository.commit_of(revision)])
        except InputError as error:
            raise InputError(f"--commit: {repository.path} has no commit {revision}") from error
        if any(one.hash == commit.hash for one in named.values()):
            raise InputError(f"--commit names {commit.task_id} twice")
        named[revision] = commit._replace(merged=_merged_by(repository, commit))
    return named


def commits_in(repository: Repository, revisions: str) -> Iterator[Logged]:
    """Yields each commit of a range once, from the newest back.

    A pull request is one change: its merge stands for its commits. A branch that has gathered
    several pull requests is taken apart.
    """
    tips, excluded = ends_of(repository, revisions)
    reverted = _reverted(
        _log(repository, ["--topo-order", "--grep=This reverts", *tips, *excluded])
    )
    for tip in tips:
        for commit in _walk(repository, tip, excluded):
            yield commit._replace(objection=commit.objection or _about_reverts(commit, reverted))
        excluded = [*excluded, f"^{tip}"]


def ends_of(repository: Repository, revisions: str) -> tuple[list[str], list[str]]:
    """Returns the commits at which a range ends, and those that it excludes, each after a ^."""
    if revisions.startswith("-") or not revisions.strip():
        raise InputError("--history takes a range of commits, such as main or v1.0..main")
    try:
        ends = repository.text("rev-parse", *revisions.split(), "--").split()[:-1]
    except InputError as error:
        raise InputError(
            f"--history: {repository.path} has no range {revisions}; write one as git does, such "
            "as main or v1.0..main"
        ) from error
    tips = [one for one in ends if not one.startswith("^")]
    excluded = [one for one in ends if one.startswith("^")]
    if not (tips and _log(repository, ["--max-count=1", *ends])):
        raise InputError(f"--history: the range {revisions} holds no commit")
    return tips, excluded


def _walk(repository: Repository, tip: str, excluded: Sequence[str]) -> Iterator[Logged]:
    for commit in _log(repository, ["--first-parent", tip, *excluded]):
        if len(commit.parents) < 2:
            yield commit
            continue
        merged = _merged_by(repository, commit)
        first, *others = commit.parents
        own = repository.run("rev-list", "--stdin", given=_lines([*others, f"^{first}", *excluded]))
        is_whole = len(own.split()) == len(merged)
        if is_whole and len(others) == 1 and not _gathers_several(merged):
            yield commit._replace(merged=merged)
            objection = f"it is part of the merge {commit.task_id}"
            yield from (one._replace(objection=objection) for one in reversed(merged))
            continue
        yield commit._replace(objection="it merges commits that are each taken by themselves")
        for number, other in enumerate(others, 1):
            earlier = (f"^{one}" for one in commit.parents[:number])
            yield from _walk(repository, other, [*excluded, *earlier])


def _merged_by(repository: Repository, commit: Logged) -> tuple[Logged, ...]:
    if len(commit.parents) < 2:
        return ()
    first, *others = commit.parents
    return tuple(_log(repository, ["--topo-order", "--reverse", *others, f"^{first}"]))


def _gathers_several(branch: Sequence[Logged]) -> bool:
    """Says whether pull requests were merged into a branch, which is then not itself one."""
    own = {commit.hash for commit in branch}
    squashed = sum(bool(_SQUASHED.search(commit.subject)) for commit in branch)
    return squashed > 1 or any(own.intersection(commit.parents[1:]) for commit in branch)


def _reverted(newest_first: Sequence[Logged]) -> dict[str, str]:
    """Returns the commits that stay reverted, each with the id of the one that does it."""
    reverted: dict[str, str] = {}
    for commit in newest_first:
        if commit.hash not in reverted:
            reverted |= dict.fromkeys(_REVERTED.findall(commit.message), commit.task_id)
    return reverted


def _about_reverts(commit: Logged, reverted: Mapping[str, str]) -> str:
    """Returns the objection to a commit that is undone later, or that only undoes another."""
    parts = commit.merged or (commit,)
    for undone in ((commit,), parts):
        if all(one.hash in reverted for one in undone):
            return f"{reverted[undone[0].hash]} reverts it"
    is_revert = all(re.match(r'Revert "(?!Revert ")', one.subject) for one in parts)
    return "it only reverts another commit" if is_revert else ""


def _log(repository: Repository, arguments: Sequence[str]) -> list[Logged]:
    commits = []
    for entry in repository.run(*_LOG, *arguments, "--").split(b"\0")[:-1]:
        heading, _, message = entry.decode(errors="replace").lstrip().partition("\n")
        name, seconds, *parents = heading.split()
        commits.append(Logged(name, int(seconds), tuple(parents), message.strip()))
    return commits


def _lines(words: Sequence[str]) -> bytes:
    return "".join(f"{word}\n" for word in words).encode()
