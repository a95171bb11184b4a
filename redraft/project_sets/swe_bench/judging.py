"""Applies a patch, runs a problem's tests and grades their log, each as the harness does."""

import json
import re
import shlex
from dataclasses import dataclass
from pathlib import Path

from redraft.errors import SampleFault
from redraft.project_sets.swe_bench.scripts import APPLY, Script
from redraft.projects.project import Project
from redraft.records import Answer, Failure, Status
from redraft.runtimes.environments import Environment
from redraft.sandbox.base import MIB, Job, Limits, Sandbox, Step, last_line
from redraft.sandbox.connection import JOB_FOLDER
from redraft.suites.failures import cut_short
from redraft.suites.projects.command import OUTPUT_BYTES
from redraft.suites.projects.runs import Observed
from redraft.suites.showing import CALL_CHARS, shorten

# Without its dependencies, which grading needs none of but this one.
HARNESS = Environment(("swebench==5.0.2", "unidiff==0.7.5"), name="swe-bench", is_locked=True)
ACCOUNT_CHARS = 3000
_GRADING = (Path(__file__).parent / "guest/grading.py").read_text("utf-8")
_GRADING_LIMITS = Limits(seconds=300, output_bytes=32 * MIB)
_PATCHED = re.compile(r"(?m)^(?:---|\+\+\+) (?:[ab]/)?(\S+)")
# Where pytest, SymPy's runner and unittest begin to say what has failed.
_ACCOUNT = re.compile(r"(?m)^(?:.{0,8}=+ (?:FAILURES|ERRORS) =+.{0,8}|_{20,}|={70})\n")
_AFTER_ACCOUNT = re.compile(r"(?m)^.{0,8}=+ (?:warnings summary|PASSES|short test summary|slowest)")
_COLOUR = re.compile(r"\x1b\[[\d;]*m")


@dataclass(frozen=True)
class HarnessRun:
    """A runner, which sees only the tests that the row lists."""

    project: Project
    script: Script
    log_parser: str
    fail_to_pass: tuple[str, ...]
    pass_to_pass: tuple[str, ...]

    def identity(self, sandbox: Sandbox) -> object:
        grading = (HARNESS.digest, self.log_parser, self.fail_to_pass, self.pass_to_pass)
        return (self.project.identity(sandbox), self.script, grading)

    def run(self, answer: Answer, sandbox: Sandbox, seconds: float, whole: bool = True) -> Observed:
        patch = answer.text
        equipped, reinstall = self.project.equip_for(_PATCHED.findall(patch), sandbox)
        limits = equipped.limits._replace(seconds=seconds, output_bytes=OUTPUT_BYTES)
        scripts = {"apply": APPLY} if patch else {}
        scripts["test"] = f"{reinstall}\n{self.script.whole()}"
        files = {f"{name}.sh": self.project.at_root(one).encode() for name, one in scripts.items()}
        files["patch.diff"] = patch.encode(errors="surrogatepass")
        patch_path = shlex.quote(f"{JOB_FOLDER}/patch.diff")
        commands = (f"exec bash {name}.sh {patch_path} 2>&1 3>&-" for name in scripts)
        steps = tuple(Step(("bash", "-c", command), limits=limits) for command in commands)
        results = equipped.run(Job(steps, files))

        result = results[-1]
        output = result.stdout.decode(errors="replace")
        if result.ending != "exited":
            return Observed(stopped=cut_short(result), seconds=result.seconds)
        if len(results) < len(steps):
            said = shorten(f"The patch does not apply.\n{output}", ACCOUNT_CHARS)
            return Observed(load_failure=Failure(status=Status.BAD_EDIT, error=said))
        graded = self._graded(output, sandbox)
        shown = _COLOUR.sub("", output.split(">>>>> Start Test Output'\n")[-1])
        shown = shown.replace(f"{JOB_FOLDER}/{self.project.folder}/", "").split("+ status=")[0]
        accounts = iter([_account_in(shown)])
        return Observed(
            passed=tuple(graded["passed"]),
            failed={
                name: Failure(
                    status=Status.WRONG_ANSWER,
                    test=shorten(name, CALL_CHARS),
                    error=next(accounts, None),
                )
                for name in graded["failed"]
            },
            output=shown,
            seconds=result.seconds,
        )

    def _graded(self, log: str, sandbox: Sandbox) -> dict[str, list[str]]:
        problem = {
            "log_parser": self.log_parser,
            "FAIL_TO_PASS": self.fail_to_pass,
            "PASS_TO_PASS": self.pass_to_pass,
        }
        files = {"log": log.encode(), "problem.json": json.dumps(problem).encode()}
        step = Step(python="grade()", definitions=_GRADING, limits=_GRADING_LIMITS)
        [result] = HARNESS.equip(sandbox, task=self.project.task).run(Job((step,), files))
        if result.exit_code != 0:
            raise SampleFault(f"SWE-bench's grading failed: {last_line(result.stderr)}")
        graded: dict[str, list[str]] = json.loads(result.stdout)
        return graded


def _account_in(output: str) -> str | None:
    """Returns the start of what a runner says of its failures."""
    found = _ACCOUNT.search(output)
    account = _AFTER_ACCOUNT.split(output[found.end() :])[0] if found else ""
    return shorten(account.strip(), ACCOUNT_CHARS) or None
