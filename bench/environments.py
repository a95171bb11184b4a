"""Times warm interpreters beside a fresh one for each program, on recorded answers.

Both run in the sandbox, in the same environment, with two workers. The warm time includes starting
the interpreters. First run `redraft setup bigcodebench-complete ds1000-all-completion`.
"""

import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass, replace

from bench.measure import parser_for, print_heading, print_row, read_rows
from redraft.records import Answer
from redraft.registry import TASKS
from redraft.sandbox.base import Job, Kit, Listener, Sandbox, StepResult
from redraft.sandbox.choose import open_sandbox
from redraft.suites.base import Suite

WORKERS = 2
SAMPLES = {
    "bigcodebench-complete": "bigcodebench-complete/qwen2.5-coder-1.5b.jsonl.gz",
    "ds1000-all-completion": "ds1000/gpt-4-0613.jsonl.gz",
}
# As the supervisor seeds its forks, so that luck decides no verdict.
SEEDING = "import random; random.seed(0)\n"


@dataclass
class Fresh:
    """Starts Python anew for each program."""

    sandbox: Sandbox
    name: str = "bubblewrap"
    runtime: str = ""

    def run(self, job: Job, listener: Listener | None = None) -> list[StepResult]:
        steps = tuple(
            replace(step, python=None, argv=("python", "-s", "-c", f"{SEEDING}{step.python}"))
            for step in job.steps
        )
        return self.sandbox.run(replace(job, steps=steps), listener)

    def equipped(self, kit: Kit) -> "Fresh":
        return Fresh(self.sandbox.equipped(replace(kit, preload=())))

    def close(self) -> None:
        self.sandbox.close()


def timed(programs: list[tuple[Suite, str]], *, fresh: bool) -> tuple[float, list[bool]]:
    started = time.perf_counter()
    opened = open_sandbox("bubblewrap", image=None, private=[], tell=print)
    with (
        closing(Fresh(opened) if fresh else opened) as sandbox,
        ThreadPoolExecutor(WORKERS) as pool,
    ):
        verdicts = list(
            pool.map(lambda one: one[0].check(Answer(code=one[1]), sandbox).passed, programs)
        )
    return time.perf_counter() - started, verdicts


def main() -> None:
    parser = parser_for(__doc__)
    parser.add_argument("--every", type=int, default=10, help="take every nth problem")
    parser.add_argument("--tasks", nargs="+", choices=SAMPLES, default=list(SAMPLES))
    parser.add_argument(
        "--heavy", action="store_true", help="of those, the ones that import a library kept warm"
    )
    arguments = parser.parse_args()
    print_heading("task", "programs", "pass", "fresh, s", "warm, s", "speed-up", "verdicts differ")
    for name in arguments.tasks:
        benchmark, programs, ids = TASKS[name].load(), [], []
        rows = read_rows(arguments.outputs / SAMPLES[name])
        for row in rows[arguments.every - 1 :: arguments.every]:
            problem = benchmark.problems[str(row["task_id"])]
            if arguments.heavy and not problem.suite.libraries.preload(""):
                continue
            text, continues = row.get("solution") or row["completion"], "completion" in row
            code = problem.read(text, continues_prompt=continues, method="answer").code
            programs.append((problem.suite, code))
            ids.append(problem.task_id)
        warm, verdicts = timed(programs, fresh=False)
        fresh, others = timed(programs, fresh=True)
        differ = [id for id, a, b in zip(ids, verdicts, others, strict=True) if a != b]
        times = f"{fresh:.1f}", f"{warm:.1f}", f"{fresh / warm:.1f}x"
        print_row(name, len(programs), sum(verdicts), *times, ", ".join(differ) or "none")


if __name__ == "__main__":
    main()
