"""Runs a project's tests by its own command."""

import secrets
import shlex
import tarfile
from dataclasses import dataclass, field
from io import BytesIO

from redraft.projects.project import Project
from redraft.projects.trees import Changes
from redraft.records import Answer, Failure, Status
from redraft.sandbox.base import MIB, Sandbox, Step
from redraft.sandbox.connection import JOB_FOLDER
from redraft.suites.failures import cut_short
from redraft.suites.projects.reports import Asking, asking, read_report
from redraft.suites.projects.runs import Observed
from redraft.suites.pytests.results import message
from redraft.suites.showing import CALL_CHARS, shorten

OURS = ".redraft"  # a folder beside the project's root
OUTPUT_BYTES = 32 * MIB
BUILD_ERROR_CHARS = 3000
COLLECTING_SECONDS = 60
# These take the patterns as their arguments.
_FIND_REPORTS = (
    "shopt -s globstar nullglob; IFS=; found=()\n"
    'for file in $@; do if [[ -f $file ]]; then found+=("$file"); fi; done; unset IFS\n'
)
_REMOVE_REPORTS = _FIND_REPORTS + '((${#found[@]})) && rm -f -- "${found[@]}"; set --\n'
_SEND_REPORTS = _FIND_REPORTS + '((${#found[@]})) && exec tar -Phcf - -- "${found[@]}"'


@dataclass(frozen=True)
class Command:
    """A command that runs at a project's root, once the answer and the tests are in place."""

    project: Project
    command: str
    test_files: Changes = field(default_factory=dict)  # they overwrite whatever an answer did
    test_report: str = ""  # where it writes JUnit XML

    def identity(self, sandbox: Sandbox) -> object:
        tests = sorted(self.test_files.items())
        return (self.project.identity(sandbox), self.command, tests, self.test_report)

    def run(self, answer: Answer, sandbox: Sandbox, seconds: float, whole: bool = True) -> Observed:
        token = secrets.token_hex(8)
        asked = asking(self.command, self.test_report, f"{JOB_FOLDER}/{OURS}", token)
        equipped, rebuild = self.project.equip_for([*answer.files, *self.test_files], sandbox)
        building = rebuild and f"(set -e\n{rebuild}); (($? == 0)) || exit 1\n"
        limits = equipped.limits._replace(seconds=seconds, output_bytes=OUTPUT_BYTES)
        steps = [Step(self._bash(building + self._script(asked), asked), limits=limits)]
        if asked.reports:
            collecting = limits._replace(seconds=COLLECTING_SECONDS)
            steps.append(Step(self._bash(_SEND_REPORTS, asked), limits=collecting, always=True))
        ours = {f"{OURS}/{name}": content for name, content in asked.files.items()}
        job = self.project.job(
            tuple(steps), {**_changes_of(answer), **self.test_files}, {f"{OURS}/.keep": b"", **ours}
        )
        result, *collected = equipped.run(job)

        output = result.stdout.decode(errors="replace")
        reports = _files_in(collected[0].stdout) if collected else {}
        report = read_report(output, reports, self.test_report, token)
        tests = report.tests
        return Observed(
            passed=tuple(name for name, one in tests.items() if one.status == "passed"),
            failed={
                name: self._failure(name, one.message)
                for name, one in tests.items()
                if one.status == "failed"
            },
            skipped=tuple(name for name, one in tests.items() if one.status == "skipped"),
            stopped=None if result.ending == "exited" else cut_short(result),
            load_failure=self._build_failure(report.build_error),
            is_complete=report.is_complete,
            exit_code=result.exit_code,
            output=self._from_root(output),
            seconds=result.seconds,
        )

    def _script(self, asked: Asking) -> str:
        exports = (f"export {name}={shlex.quote(one)}\n" for name, one in asked.variables.items())
        return "".join([_REMOVE_REPORTS, "shopt -u globstar nullglob\n", *exports, asked.command])

    def _bash(self, script: str, asked: Asking) -> tuple[str, ...]:
        streams = "exec 3>&-" if script is _SEND_REPORTS else "exec 2>&1 3>&-"
        return ("bash", "-c", f"{streams}; {self.project.at_root(script)}", "bash", *asked.reports)

    def _failure(self, test: str, said: str) -> Failure:
        error = message(self._from_root(said)) or None
        return Failure(status=Status.WRONG_ANSWER, test=shorten(test, CALL_CHARS), error=error)

    def _build_failure(self, said: str) -> Failure | None:
        error = shorten(self._from_root(said), BUILD_ERROR_CHARS)
        return Failure(status=Status.BUILD_ERROR, error=error) if said else None

    def _from_root(self, text: str) -> str:
        """Returns the text with the project's paths as a model knows them."""
        return text.replace(f"{JOB_FOLDER}/{self.project.folder}/", "")


def _changes_of(answer: Answer) -> Changes:
    return {
        name: None if text is None else text.encode(errors="surrogatepass")
        for name, text in answer.files.items()
    }


def _files_in(archive: bytes) -> dict[str, bytes]:
    """Returns the files of an archive, as far as it goes."""
    files = {}
    try:
        with tarfile.open(fileobj=BytesIO(archive), mode="r:") as opened:
            for member in opened:
                if member.isfile() and not member.issparse():
                    files[member.name] = archive[
                        member.offset_data : member.offset_data + member.size
                    ]
    except tarfile.TarError:  # it is empty, or was cut at the limit on output
        pass
    return files
