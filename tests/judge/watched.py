"""A real suite whose checks a test can count, hold up and break from another process."""

import os
import time
from dataclasses import dataclass
from pathlib import Path

from redraft.errors import SampleFault


@dataclass(frozen=True)
class Watched:
    suite: object
    folder: Path

    def check(self, answer, sandbox, partial=False):
        with (self.folder / "checks").open("a") as checks:
            print(os.getpid(), repr(answer.code), file=checks)
        while "# held" in answer.code and not (self.folder / "released").exists():
            time.sleep(0.01)
        if "# ends its worker" in answer.code:
            os._exit(7)
        if (fault := self.folder / "fault").exists():
            fault.unlink()
            raise SampleFault("the sandbox died")
        return self.suite.check(answer, sandbox)

    def release(self):
        (self.folder / "released").touch()

    def break_once(self):
        (self.folder / "fault").touch()

    def workers(self):
        """The process id of each check that has begun."""
        checks = self.folder / "checks"
        lines = checks.read_text().splitlines() if checks.exists() else []
        return [int(line.split()[0]) for line in lines]

    def count(self):
        return len(self.workers())
