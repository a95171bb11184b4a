"""What editors, tools and operating systems leave in a folder. No task means to include it."""

import os
import re
import tempfile
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

from redraft.errors import InputError
from redraft.projects.git import Repository

_LEFT_ANYWHERE = (
    r"__pycache__|__MACOSX|node_modules|Thumbs\.db|#.*#|.*~"
    r"|.*\.(?:py[co]|bak|old|orig|rej|sw[op]|tmp|save|egg-info)"
)
_OF_TOOLS = (
    r"\.(?:git|hg|svn|jj|DS_Store|idea|vscode|history|ipynb_checkpoints|cache|gradle|tox|nox"
    r"|eggs|\w+_cache|hypothesis|coverage|nyc_output|next|turbo|parcel-cache)|\._.*|\.#.*"
)
_SECRETS = (
    r"\.env(?:\.(?!example$|sample$|template$).*)?|\.envrc|\.(?:netrc|pypirc|git-credentials)"
    r"|\.(?:ssh|aws|gnupg|kube)|id_(?:rsa|dsa|ecdsa|ed25519)"
)
# Builds read these, unless they have been given a login.
_MAY_HOLD_LOGIN = (".npmrc", ".yarnrc", ".yarnrc.yml", "credentials", "credentials.toml")
_LOGIN = re.compile(rb"(?:_auth\w*|_password|AuthToken|token)\"?[ :=]+(?![ \"']*\$)", re.IGNORECASE)


class Litter:
    """The litter among support files, which have no use for any hidden file."""

    names = re.compile(rf"\..*|{_LEFT_ANYWHERE}|.*\.(?:whl|egg|dist-info)", re.IGNORECASE)
    # These mark a virtual environment, a run folder, and a run folder that is being made.
    marks: tuple[str, ...] = ("pyvenv.cfg", "replies.jsonl", "run.json", ".lock")

    def has_file(self, folder: str, name: str) -> bool:
        return bool(self.names.fullmatch(name))

    def has_folder(self, folder: str, name: str) -> bool:
        marks = (os.path.join(folder, name, mark) for mark in self.marks)
        return self.has_file(folder, name) or any(map(os.path.exists, marks))


class ProjectLitter(Litter):
    """The litter in a whole project, whose build may need hidden files."""

    names = re.compile(f"{_LEFT_ANYWHERE}|{_OF_TOOLS}|{_SECRETS}", re.IGNORECASE)
    marks = ("pyvenv.cfg", "conda-meta", "CACHEDIR.TAG", "CMakeCache.txt", "replies.jsonl", ".lock")

    def __init__(self, root: Path) -> None:
        self._ignored = {os.path.join(root, name.rstrip("/")) for name in _ignored_by_git(root)}

    def has_file(self, folder: str, name: str) -> bool:
        path = os.path.join(folder, name)
        if name in _MAY_HOLD_LOGIN and os.path.isfile(path):
            return path in self._ignored or bool(_LOGIN.search(Path(path).read_bytes()))
        return path in self._ignored or super().has_file(folder, name)


def _ignored_by_git(root: Path) -> Collection[str]:
    """Returns the files and folders that a project's .gitignore files name, and git does not track.

    A repository above a folder of which it tracks nothing is not that project's.
    """
    repository = Repository(root)
    listing = ("-c", "core.fsmonitor=false", "ls-files", "-z")
    ignored = (*listing, "-oi", "--directory", "--exclude-per-directory=.gitignore")
    is_tracked = (root / ".git").exists()
    with suppress(InputError):  # it lies in no repository
        is_tracked = is_tracked or bool(repository.run(*listing))
    if is_tracked:
        return os.fsdecode(repository.run(*ignored)).split("\0")[:-1]
    if not (root / ".gitignore").is_file():
        return ()
    with tempfile.TemporaryDirectory() as empty:  # a copy of a project has left its history behind
        repository.run("init", "--quiet", "--bare", empty)
        found = repository.run(f"--git-dir={empty}", "--work-tree=.", *ignored)
    return os.fsdecode(found).split("\0")[:-1]
