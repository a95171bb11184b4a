"""A supervisor that is a child process of ours, and the interpreter that it runs on."""

import os
import signal
import socket
import subprocess
import sys
import tempfile
import threading
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from importlib.util import find_spec
from pathlib import Path

from redraft.sandbox.base import ENVIRONMENT, Kit, SandboxUnavailable, last_line, linux_path
from redraft.sandbox.connection import SILENCE_SECONDS, SupervisorFault, supervisor_arguments
from redraft.sandbox.pool import WarmSandbox

PYTEST_PACKAGES = ("pytest", "_pytest", "py", "pluggy", "iniconfig", "packaging", "pygments")


def interpreter(kit: Kit) -> list[str]:
    """Returns the kit's Python, or the one behind ours, without its installed packages."""
    if kit.python:
        return [str(kit.python)]
    return [os.path.realpath(getattr(sys, "_base_executable", sys.executable)), "-S"]


def numpy_folders() -> list[Path]:
    """Returns NumPy's folders. It is the one library on offer, so that verdicts do not vary."""
    spec = find_spec("numpy")
    assert spec and spec.origin
    package = Path(spec.origin).parent.resolve()
    return [folder for folder in (package, package.with_name("numpy.libs")) if folder.is_dir()]


class ProcessChannel:
    """Starts a supervisor, and talks to it over a socket."""

    def __init__(
        self, argv: list[str], kit: Kit, clean_up: Callable[[], None] = lambda: None
    ) -> None:
        environment = ENVIRONMENT | (
            {} if kit.python else {"PYTHONPATH": str(numpy_folders()[0].parent)}
        )
        if "LD_LIBRARY_PATH" in os.environ:  # a cluster's Python modules cannot start without it
            environment["LD_LIBRARY_PATH"] = os.environ["LD_LIBRARY_PATH"]
        self._clean_up = clean_up
        self._closing = threading.Lock()
        self._errors = tempfile.TemporaryFile()  # noqa: SIM115 - lives as long as the process
        self._socket, theirs = socket.socketpair()
        with theirs:
            # Its own session: no terminal to write to, and no Ctrl-C that could pass for a verdict.
            self._process = subprocess.Popen(
                argv,
                stdin=theirs.fileno(),
                stdout=theirs.fileno(),
                stderr=self._errors,
                env=environment | dict(kit.environment),
                cwd="/",
                start_new_session=True,
            )
        self._socket.settimeout(SILENCE_SECONDS)
        self._reader = self._socket.makefile("rb", 1 << 16)

    def send(self, data: bytes) -> None:
        self._socket.sendall(data)

    def receive(self, size: int) -> bytes:
        return self._reader.read(size)

    def close(self) -> str:
        with self._closing:
            if self._errors.closed:
                return ""
            with suppress(OSError):
                self._socket.shutdown(socket.SHUT_RDWR)
            try:
                self._process.wait(2)
            except subprocess.TimeoutExpired:
                os.killpg(self._process.pid, signal.SIGKILL)
                self._process.wait()
            self._reader.close()
            self._socket.close()
            self._clean_up()
            with self._errors:
                self._errors.seek(0)
                return last_line(self._errors.read(4096))


def open_unsafe_local() -> WarmSandbox:
    """Opens a sandbox with limits and a cleared environment, but no isolation."""
    if sys.platform != "linux":
        raise SandboxUnavailable("unsafe-local needs Linux; use --sandbox docker")
    try:
        return WarmSandbox("unsafe-local", launch_unisolated)
    except SupervisorFault as error:
        raise SandboxUnavailable(f"unsafe-local cannot run a program: {error}") from error


def make_scratch() -> tuple[tempfile.TemporaryDirectory[str], list[str]]:
    """Returns a new folder of the host's, and the scratch folders in it."""
    # No hyphen: some programs split their paths at one.
    scratch = tempfile.TemporaryDirectory(prefix="redraft_", ignore_cleanup_errors=True)
    folders = [os.path.join(os.path.realpath(scratch.name), name) for name in ("job", "tmp")]
    for folder in folders:
        os.mkdir(folder)
    return scratch, folders


def launch_unisolated(kit: Kit) -> ProcessChannel:
    scratch, folders = make_scratch()
    arguments = supervisor_arguments(
        kit, scratch=folders, isolated=False, counts_own_processes=False
    )
    return ProcessChannel([*interpreter(kit), *arguments], kit, scratch.cleanup)


def package_paths(packages: tuple[str, ...]) -> list[Path]:
    """Returns the folder, or the one file, of each of our own packages that is installed."""
    paths = []
    for spec in filter(None, map(find_spec, packages)):
        origin = Path(str(spec.origin))
        paths.append((origin.parent if spec.submodule_search_locations else origin).resolve())
    return paths


@cache
def kit_of_packages(packages: tuple[str, ...], preload: tuple[str, ...]) -> Kit:
    """Returns a kit that brings some of our own pure-Python packages into a sandbox."""
    paths = package_paths(packages)
    folders = dict.fromkeys(linux_path(path.parent) for path in [*paths, *numpy_folders()])
    return Kit(tuple(paths), preload=preload, environment=(("PYTHONPATH", ":".join(folders)),))
