"""Times each toolchain beside MultiPL-E's plain build and run commands, with two workers.

C++ and Java check a model's recorded answers, so their plain commands run in a sandbox too. The
other languages run a right program of our own, and their plain commands have no isolation at all.
"""

import subprocess
import tempfile
import time
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from functools import partial
from pathlib import Path
from statistics import median

from bench.measure import parser_for, print_heading, print_row, read_rows
from redraft.records import Answer
from redraft.registry import TASKS
from redraft.runtimes.languages import TOOLCHAINS
from redraft.runtimes.runner import runner_for
from redraft.sandbox.base import Job, Limits, Sandbox, Step
from redraft.sandbox.choose import open_sandbox
from redraft.suites.compiled import Compiled
from tests.toolchains.programs import CASES

WORKERS = 2
TUPLES = "/usr/share/java/javatuples.jar"
ANSWERS = "qwen2.5-coder-1.5b.jsonl.gz"
LIMITS = Limits(15, address_space_bytes=None, processes=256)
# Debian has `mcs` for `csc`, `ldc2` for `rdmd`, and no `clojure -M`. `dart analyze` is left out.
PLAIN = {
    "cpp": ("g++ {} -o B -std=c++17", "env ./B"),
    "java": (f"javac -encoding UTF8 -cp {TUPLES} -d D {{}}", f"java -ea -cp D:{TUPLES} Problem"),
    "bash": ("bash {}",),
    "clojure": ("java -cp /usr/share/java/clojure.jar clojure.main {}",),
    "csharp": ("mcs -d:DEBUG -r:System.Numerics.dll {} -out:B.exe", "mono B.exe"),
    "d": ("ldc2 -unittest {} -of=B", "./B"),
    "dart": ("dart {}",),
    "elixir": ("elixir {}",),
    "go": ("go test {}",),
    "haskell": ("runghc {}",),
    "javascript": ("node {}",),
    "julia": ("julia {}",),
    "lua": ("lua {}",),
    "ocaml": ("ocaml {}",),
    "perl": ("perl {}",),
    "php": ("php {}",),
    "r": ("Rscript {}",),
    "racket": ("racket {}",),
    "ruby": ("ruby {}",),
    "rust": ("rustc {} -o B", "./B"),
    "scala": ("scalac -d . {}", "scala -cp . Problem"),
    "typescript": ("tsc --target esnext {}", "node program.js"),
}
Check = Callable[[], bool]


def commands(name: str) -> list[tuple[str, ...]]:
    return [tuple(command.format(TOOLCHAINS[name].file).split()) for command in PLAIN[name]]


def by_redraft(suite: Compiled, code: str, sandbox: Sandbox) -> bool:
    return suite.check(Answer(code=code), sandbox).passed


def plainly_in_sandbox(suite: Compiled, code: str, sandbox: Sandbox) -> bool:
    runner = runner_for(TOOLCHAINS[suite.toolchain], sandbox, print)
    steps = tuple(Step(argv, limits=LIMITS) for argv in commands(suite.toolchain))
    program = {runner.toolchain.file: f"{code}\n{suite.tests}".encode()}
    return runner.sandbox.run(Job(steps, program))[-1].exit_code == 0


def plainly_on_host(suite: Compiled, code: str, home: str) -> bool:
    row = TOOLCHAINS[suite.toolchain]
    environment = {"PATH": ":".join(row.packages.path), "HOME": home, "LANG": "C.UTF-8"}
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, row.file).write_text(f"{code}\n{suite.tests}")
        run = partial(subprocess.run, cwd=folder, env=environment, capture_output=True)
        return all(run(argv).returncode == 0 for argv in commands(row.name))


def timed(checks: Iterable[Check]) -> tuple[float, list[bool]]:
    with ThreadPoolExecutor(WORKERS) as pool:
        started = time.perf_counter()
        verdicts = list(pool.map(lambda check: check(), checks))
        return time.perf_counter() - started, verdicts


def speed_up(name: str, outputs: Path, every: int, sandbox: Sandbox) -> None:
    task = f"multiple-{name}"
    benchmark, programs = TASKS[task].load(), []
    for row in read_rows(outputs / task / ANSWERS)[every - 1 :: every]:
        suite = benchmark.problems[row["task_id"]].suite
        programs.append((suite, row["solution"], sandbox))
    timed([partial(by_redraft, *programs[0])] * WORKERS)  # builds the caches
    ours, verdicts = timed(partial(by_redraft, *program) for program in programs)
    plain, others = timed(partial(plainly_in_sandbox, *program) for program in programs)
    differ = sum(a != b for a, b in zip(verdicts, others, strict=True))
    times = f"{plain:.1f}", f"{ours:.1f}", f"{plain / ours:.1f}"
    print_row(f"`{task}`", len(programs), sum(verdicts), *times, differ)


def overhead(name: str, repeats: int, sandbox: Sandbox) -> None:
    """The two take turns, so that a slow spell of the machine falls on both."""
    case = CASES[name]
    suite, code = Compiled(name, case.tests), case.answer(case.right)
    with tempfile.TemporaryDirectory() as home:  # Go's own cache stays warm there
        ways = (
            partial(plainly_on_host, suite, code, home),
            partial(by_redraft, suite, code, sandbox),
        )
        turns = [[timed([way] * WORKERS) for way in ways] for _ in range(repeats + 1)][1:]
    if not all(all(verdicts) for turn in turns for _, verdicts in turn):
        raise SystemExit(f"a right {name} program failed")
    plain, ours = (1000 * median(seconds for seconds, _ in way) for way in zip(*turns, strict=True))
    print_row(name, f"{plain:.0f}", f"{ours:.0f}", f"{ours - plain:+.0f}")


def main() -> None:
    parser = parser_for(__doc__)
    parser.add_argument("--every", type=int, default=4, help="take every nth answer")
    parser.add_argument("--repeats", type=int, default=7)
    parser.add_argument("--languages", nargs="+", choices=PLAIN, default=list(PLAIN))
    arguments = parser.parse_args()
    names = [name for name in arguments.languages if not TOOLCHAINS[name].packages.missing()]
    tuned = [name for name in names if name in ("cpp", "java")]
    with closing(open_sandbox("bubblewrap")) as sandbox:
        print_heading("task", "programs", "pass", "plain, s", "redraft, s", "speed-up", "differ")
        for name in tuned:
            speed_up(name, arguments.outputs, arguments.every, sandbox)
        print()
        print_heading("language", "plain, ms", "redraft, ms", "added")
        for name in sorted({*names} - {*tuned}):
            overhead(name, arguments.repeats, sandbox)


if __name__ == "__main__":
    main()
