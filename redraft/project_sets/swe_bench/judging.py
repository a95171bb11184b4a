"""Applies a patch, runs a problem's tests and grades their log, each as the harness does."""

import json
import re
import shlex
from dataclasses import dataclass
from pathlib import Path

from redraft.errors import ProvokedFault, SampleFault
from redraft.project_sets.swe_bench.scripts import APPLY, Script
from redraft.projects.project import Project
from redraft.records import Answer, Failure, Status
from redraft.runtimes.environments import Environment
from redraft.sandbox.base import MIB, Job, Limits, Sandbox, Step, last_line
from redraft.sandbox.connection import JOB_FOLDER
from redraft.suites.failures import cut_short
from redraft.suites.projects.command import OUTPUT_BYTES
from redraft.suites.projects.runs import Observed
from redraft.suites.pytests.results import MAX_EXPLAINED
from redraft.suites.showing import CALL_CHARS, both_ends, shorten
from redraft.taskfiles.patches import Patch

# Without its dependencies, which grading needs none of but this one.
HARNESS = Environment(("swebench==5.0.2", "unidiff==0.7.5"), name="swe-bench", is_locked=True)
ACCOUNT_CHARS = 3000
_GRADING = (Path(__file__).parent / "guest/grading.py").read_text("utf-8")
_GRADING_LIMITS = Limits(seconds=300, output_bytes=32 * MIB)
_REFUSED_FILE = re.compile(
    r"(?m)^error: (.+): (?:patch does not apply|No such file|already exists)"
)
# How pytest, SymPy's runner and unittest head what they say of one test, and of anything else.
_HEADING = re.compile(r"(?m)^(?:_* (\S.*?) _+|={70}\n(?:FAIL|ERROR): (.*)|=+ .* =+|={70})$")
_LINE_OF_SUMMARY = r"(?m)^(?:FAILED|ERROR) {} - (.*)"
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
        equipped, reinstall = self.project.equip_for(Patch(patch).touched, sandbox)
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
        if len(result.stdout) >= OUTPUT_BYTES:
            raise _left_to_the_harness(f"its tests print more than {OUTPUT_BYTES // MIB} MiB")
        if len(results) < len(steps):
            refused = set(_REFUSED_FILE.findall(output))
            if refused and refused <= self.script.edited_in_image:
                raise _left_to_the_harness(
                    f"it does not fit our {min(refused)}, and may fit the image's"
                )
            said = shorten(f"The patch does not apply.\n{output}", ACCOUNT_CHARS)
            return Observed(load_failure=Failure(status=Status.BAD_EDIT, error=said))
        graded = self._graded(output, sandbox)
        shown = _COLOUR.sub("", output.split(">>>>> Start Test Output'\n")[-1])
        shown = shown.replace(f"{JOB_FOLDER}/{self.project.folder}/", "").split("+ status=")[0]
        explained = {name: _account_of(name, shown) for name in graded["failed"][:MAX_EXPLAINED]}
        return Observed(
            passed=tuple(graded["passed"]),
            failed={
                name: Failure(
                    status=Status.WRONG_ANSWER,
                    test=shorten(name, CALL_CHARS),
                    error=explained.get(name),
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


def _left_to_the_harness(cause: str) -> ProvokedFault:
    return ProvokedFault(f"only the official harness can judge this patch, since {cause}")


def _account_of(test: str, output: str) -> str | None:
    """Returns what a runner says of one test's failure."""
    own = re.compile(rf"(?:.*[ :])?{re.escape('.'.join(test.split('::')[1:]) or test)}")
    parts = _HEADING.split(output)[1:]
    for underlined, named, text in zip(parts[::3], parts[1::3], parts[2::3], strict=True):
        if own.fullmatch(underlined or named or ""):
            return both_ends(text.strip("\n_-"), ACCOUNT_CHARS)
    found = re.search(_LINE_OF_SUMMARY.format(re.escape(test)), output)
    return shorten(found[1], ACCOUNT_CHARS) if found else None
