"""The request and the reply of `/run_code`, as SandboxFusion's clients know them."""

from base64 import b64decode
from pathlib import PurePosixPath
from typing import Annotated, Literal

from pydantic import AfterValidator, BaseModel, BeforeValidator, Field, field_validator

from redraft.errors import InputError
from redraft.sandbox.base import MIB, StepResult
from redraft.service.programs import LANGUAGES, OUTPUT_BYTES, ProgramCall, ProgramRun
from redraft.suites.left_files import is_inside

MAX_FILES = 5000
MAX_NAME_BYTES = 255  # of one part of a path
MAX_PATH_BYTES = 1024
KILLED = -9
_WHY_KILLED = {
    "memory": "The program ran out of memory.",
    "processes": "The program started too many processes or threads.",
    "killed_sandbox": "The program ended its sandbox.",
}


def _in_working_folder(path: str) -> str:
    longest = max(len(part.encode()) for part in path.split("/"))
    is_short = longest <= MAX_NAME_BYTES and len(path.encode()) <= MAX_PATH_BYTES
    if not (is_short and "\0" not in path and is_inside(PurePosixPath(path).as_posix())):
        raise ValueError("should be a path inside the program's folder, such as data/a.txt")
    return path


def _unpacked(content: object) -> object:
    return b64decode(content) if isinstance(content, str) else content


FilePath = Annotated[str, AfterValidator(_in_working_folder)]
Seconds = Annotated[float, Field(gt=0, le=3600)]


class RunCodeRequest(BaseModel):
    code: str = Field(examples=["print(input())"])
    language: str = Field(description=f"One of {', '.join(LANGUAGES)}.", examples=["python"])
    compile_timeout: Seconds = 10
    run_timeout: Seconds = Field(10, description="Seconds of computing or sleep, not of waiting.")
    memory_limit_MB: int = Field(-1, description="-1 is the most that the service allows.")
    stdin: str | None = None
    files: dict[FilePath, Annotated[bytes, BeforeValidator(_unpacked)] | None] = Field(
        {}, description="By path, in base64.", max_length=MAX_FILES
    )
    fetch_files: list[FilePath] = Field([], max_length=MAX_FILES)

    @field_validator("files")
    @classmethod
    def _as_one_tree(cls, files: dict[str, bytes | None]) -> dict[str, bytes]:
        given = {PurePosixPath(name): one for name, one in files.items() if one is not None}
        for path in given:
            if not given.keys().isdisjoint(path.parents):
                raise ValueError(f"has {path} below another file")
        return {path.as_posix(): content for path, content in given.items()}

    def call(self, max_memory: int) -> ProgramCall:
        """Raises InputError for a language that we lack."""
        if self.language not in LANGUAGES:
            raise InputError(f"there is no {self.language!r}; there are {', '.join(LANGUAGES)}")
        memory = min(self.memory_limit_MB, max_memory) if self.memory_limit_MB > 0 else max_memory
        return ProgramCall(
            language=self.language,
            code=self.code,
            stdin=(self.stdin or "").encode(errors="replace"),
            files={name: content or b"" for name, content in self.files.items()},
            fetch_files=tuple(self.fetch_files),
            build_seconds=self.compile_timeout,
            seconds=self.run_timeout,
            memory_bytes=memory * MIB,
        )


class CommandResult(BaseModel):
    status: Literal["Finished", "Error", "TimeLimitExceeded"]
    execution_time: float
    return_code: int | None
    stdout: str
    stderr: str


class RunCodeReply(BaseModel):
    status: Literal["Success", "Failed", "SandboxError"]
    message: str = ""
    compile_result: CommandResult | None = None
    run_result: CommandResult | None = None
    executor_pod_name: str | None = None
    files: dict[str, str] = {}


def reply_to(run: ProgramRun) -> RunCodeReply:
    ran = run.ran
    is_cut = ran and OUTPUT_BYTES in (len(ran.stdout), len(ran.stderr))
    return RunCodeReply(
        status="Success" if ran and ran.exit_code == 0 else "Failed",
        message=f"Only {OUTPUT_BYTES // MIB} MiB of each stream are kept." if is_cut else "",
        compile_result=_command_result(run.built) if run.built else None,
        run_result=_command_result(ran) if ran else None,
        files=run.files,
    )


def _command_result(result: StepResult) -> CommandResult:
    why_killed = _WHY_KILLED.get(result.ending, "")
    return CommandResult(
        status="TimeLimitExceeded" if result.ending == "time" else "Finished",
        execution_time=result.seconds,
        return_code=KILLED if why_killed else result.exit_code,
        stdout=result.stdout.decode(errors="replace"),
        stderr=result.stderr.decode(errors="replace") + why_killed,
    )
