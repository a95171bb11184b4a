"""Limits and a cleared environment, but no isolation. Only ever used on request."""

import sys
import tempfile

from redraft.sandbox.base import Kit, SandboxUnavailable
from redraft.sandbox.pool import WarmSandbox
from redraft.sandbox.process import ProcessChannel, interpreter
from redraft.sandbox.worker import SupervisorFault, supervisor_arguments


def open_unsafe_local() -> WarmSandbox:
    if sys.platform != "linux":
        raise SandboxUnavailable("unsafe-local needs Linux; use --sandbox docker")
    try:
        return WarmSandbox("unsafe-local", _launch)
    except SupervisorFault as error:
        raise SandboxUnavailable(f"unsafe-local cannot run a program: {error}") from error


def _launch(kit: Kit) -> ProcessChannel:
    scratch = tempfile.TemporaryDirectory(prefix="redraft-", ignore_cleanup_errors=True)
    arguments = supervisor_arguments(
        kit, scratch=[scratch.name], isolated=False, counts_own_processes=False
    )
    return ProcessChannel([*interpreter(kit), *arguments], kit, scratch.cleanup)
