"""How long the lightest commands take, and how `score` grows with the number of samples."""

import subprocess
import tempfile
from pathlib import Path
from statistics import median
from timeit import repeat

from bench.checker import programs
from bench.measure import (
    CHECKING,
    REDRAFT,
    STARCODER,
    Row,
    measure,
    parser_for,
    print_heading,
    print_row,
    write_rows,
)

TASK = "humanevalplus"


def distinct_samples(answers: list[Row], count: int, whole_every: int) -> list[Row]:
    """Those that are not left whole stop before their first test, and cost the checker alone."""
    return [
        answer | {"solution": f"{answer['solution']}\nassert {n} % {whole_every} == 0\n"}
        for answer in answers
        for n in range(count)
    ]


def start_up_seconds(argument: str) -> float:
    def run() -> None:
        subprocess.run([*REDRAFT, argument], check=True, capture_output=True)

    return median(repeat(run, number=1, repeat=9))


def main() -> None:
    parser = parser_for(__doc__)
    parser.add_argument(
        "--whole-every", type=int, default=20, help="one sample in so many is run on the tests"
    )
    arguments = parser.parse_args()
    answers = programs(TASK, arguments.outputs / TASK / STARCODER)
    print_heading("work", "seconds", "MB")
    for argument in ("--help", "tasks"):
        print_row(f"`redraft {argument}`", f"{start_up_seconds(argument):.2f}", "")
    measure([*REDRAFT, "check", TASK, *CHECKING])  # so that the expected outputs are warm
    for count in (20, 200):
        with tempfile.TemporaryDirectory() as folder:
            rows = distinct_samples(answers, count, arguments.whole_every)
            samples = write_rows(Path(folder, "samples.jsonl"), rows)
            options = ["--samples", samples, "--extract", "none", *CHECKING]
            seconds, megabytes = measure([*REDRAFT, "score", TASK, *options])
        label = f"{len(answers)} problems, {count} distinct samples each"
        print_row(label, f"{seconds:.1f}", f"{megabytes:.0f}")


if __name__ == "__main__":
    main()
