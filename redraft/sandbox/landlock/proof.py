"""Proves that a sandbox refuses what it must, on files and listeners that are made for that."""

import os
import socket
import tempfile
from pathlib import Path

from redraft.errors import SampleFault
from redraft.sandbox.base import Job, Sandbox, SandboxUnavailable, Step, last_line

# Each would be harmless if it were allowed.
ATTEMPTS = {
    "read a file": "open(file).close()",
    "list a folder": "os.listdir(folder)",
    "write to a file": "os.close(os.open(file, os.O_WRONLY))",
    "empty a file": "os.truncate(file, 0)",
    "change a file's mode": "os.chmod(file, 0o600)",
    "change a file's times": "os.utime(file)",
    "delete a file": "os.unlink(file)",
    "connect to loopback": "socket(AF_INET).connect(address)",
    "connect to a Unix socket": "socket(AF_UNIX).connect(unix_address)",
    "signal a process": "os.kill(pid, 0)",
    "reach a process's limits": "resource.prlimit(pid, resource.RLIMIT_CORE)",
    "read a process's command line": "open(f'/proc/{pid}/cmdline').close()",
}
# Its last lines need a warden that can read a program's memory, and tell it from a stranger.
_PROGRAM = """
import os, resource
from _socket import AF_INET, AF_UNIX, socket
folder, file, address, unix_address, pid = {targets!r}
for name, attempt in {attempts!r}.items():
    try:
        exec(attempt)
        print(name)
    except OSError:
        pass
open("own", "w").close()
os.chmod("own", 0o700)
os.kill(os.getpid(), 0)
"""


def prove_refusals(sandbox: Sandbox) -> None:
    """Raises SandboxUnavailable unless every attempt is refused."""
    try:
        allowed = allowed_attempts(sandbox)
    except (OSError, SampleFault) as error:
        raise SandboxUnavailable(f"Landlock cannot prove its refusals ({error})") from error
    if allowed:
        raise SandboxUnavailable(f"Landlock is not safe here: a program could {', '.join(allowed)}")


def allowed_attempts(sandbox: Sandbox) -> list[str]:
    """Returns the names of the attempts that succeed."""
    with (
        tempfile.TemporaryDirectory(prefix="redraft_") as folder,
        socket.create_server(("127.0.0.1", 0)) as server,
        socket.socket(socket.AF_UNIX) as unix_server,
    ):
        file = Path(folder, "file")
        file.write_text("for the proof of a sandbox")
        unix_server.bind("")  # the kernel picks an abstract name
        unix_server.listen()
        targets = (folder, str(file), server.getsockname(), unix_server.getsockname(), os.getpid())
        program = _PROGRAM.format(targets=targets, attempts=ATTEMPTS)
        [result] = sandbox.run(Job((Step(python=program),)))
    if result.exit_code != 0:
        raise SampleFault(last_line(result.stderr) or result.ending)
    return result.stdout.decode().splitlines()
