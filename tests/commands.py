"""Drives the command line, and writes the files and replies that it is tried on."""

import gzip
import json
import re
import subprocess
import sys
from functools import cache
from pathlib import Path
from typing import NamedTuple

from redraft.cli.main import main
from redraft.registry import TASKS

CONSENT = "--allow-code-execution"
RUN_PY = Path(__file__).parent.parent / "run.py"


class Result(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)

    @property
    def rounds(self):
        [task] = self.json["tasks"].values()
        return task["rounds"]

    @property
    def scores(self):
        assert self.status == 0, self.err
        return [round["metrics"]["pass@1"] for round in self.rounds]

    def complaint(self, status):
        """The one line with which a command must stop."""
        assert self.status == status, self.err
        assert "Traceback" not in self.err
        [line] = [line for line in self.err.splitlines() if line.startswith("redraft:")]
        assert self.err.endswith(line + "\n")
        return line


class CommandLine:
    def __init__(self, capsys):
        self._capsys = capsys

    def __call__(self, *arguments):
        return Result(main(list(map(str, arguments))), *self._capsys.readouterr())

    def run(self, server, *options, task="starter"):
        """An option takes the place of the usual one, since no flag may be given twice."""
        usual = {"--model": "m", "--base-url": server.url, "--out": "out"}
        if "--sweep" in options:
            del usual["--model"]
        kept = [word for pair in usual.items() if pair[0] not in options for word in pair]
        return self("run", task, CONSENT, *kept, *options)

    def score(self, samples, *options, task="starter"):
        if isinstance(samples, list):
            samples = write_lines("samples.jsonl", samples)
        return self("score", task, "--samples", samples, CONSENT, *options)

    def attempts(self, task_id, programs, *options, task="starter"):
        """The checked attempt of each program, run as it is."""
        samples = [{"task_id": task_id, "solution": program} for program in programs]
        result = self.score(samples, "--extract", "none", "--out", "checked", *options, task=task)
        assert result.status == 0, result.err
        return sorted(read_lines("checked/attempts.jsonl"), key=lambda attempt: attempt["sample"])


def run_arguments(server, task="starter"):
    return ["run", task, "--model", "m", "--base-url", server.url, CONSENT, "--out", "out"]


def start(*arguments):
    """The command line as a process of its own."""
    command = [sys.executable, RUN_PY, *map(str, arguments)]
    return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)


def read_lines(path):
    with (gzip.open if str(path).endswith(".gz") else open)(path, "rb") as file:
        return [json.loads(line) for line in file]


def write_lines(path, rows):
    path, text = Path(path), "".join(json.dumps(row) + "\n" for row in rows).encode()
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(gzip.compress(text) if path.suffix == ".gz" else text)
    return path


def write_task(*problems, task="humanevalplus", prefix="HumanEval"):
    """Puts problems of our own where the `redraft` fixture looks for a task's data."""
    usual = {"prompt": 'def f(x):\n    """A test."""\n', "entry_point": "f", "atol": 0}
    rows = [
        usual | {"task_id": f"{prefix}/{number}", "plus_input": []} | problem
        for number, problem in enumerate(problems)
    ]
    write_lines(Path("data", TASKS[task].data.name), rows)


@cache
def starter():
    return list(TASKS["starter"].load().problems.values())


def fenced(code):
    return f"```python\n{code}\n```"


def text_of(request):
    return request.get("prompt") or "\n".join(m["content"] or "" for m in request["messages"])


def number_of(request):
    """Which starter problem a request is about."""
    name = re.search(r"def (\w+)\(", text_of(request))[1]
    return [problem.entry_point for problem in starter()].index(name)


def round_of(request):
    return sum(message["role"] == "assistant" for message in request["messages"])


def right(number):
    return fenced(starter()[number].reference)


def wrong(number, result="'wrong'"):
    return fenced(f"def {starter()[number].entry_point}(*arguments):\n    return {result}")


def learner(request):
    """Solves problem n in round n % 4, so a quarter of the problems in each round, or never."""
    number, round = number_of(request), round_of(request)
    return right(number) if round >= number % 4 else wrong(number, repr(f"try {round}"))
