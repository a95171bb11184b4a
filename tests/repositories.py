"""Small git repositories for tests. The usual one is the folder `p`."""

import os
import subprocess
from pathlib import Path

from tests.taskfiles.tasks import write


def git(*arguments, folder="p", date="2025-03-01T12:00:00Z"):
    who = ("-c", "user.name=a", "-c", "user.email=a@example.com")
    done = subprocess.run(
        ["git", *who, "-C", folder, *arguments],
        check=True,
        capture_output=True,
        env=os.environ | {"GIT_AUTHOR_DATE": date, "GIT_COMMITTER_DATE": date},
    )
    return done.stdout.decode().strip()


def put(files, folder="p"):
    encoded = {name: one if isinstance(one, bytes) else one.encode() for name, one in files.items()}
    write({f"{folder}/{name}": content for name, content in encoded.items()})


def commit(files, message="A change", **where):
    folder = where.get("folder", "p")
    put(files, folder)
    if not Path(folder, ".git").exists():
        git("init", "--quiet", "--initial-branch=main", **where)
    git("add", "--all", **where)
    git("commit", "--quiet", "--message", message, **where)
    return git("rev-parse", "HEAD", **where)
