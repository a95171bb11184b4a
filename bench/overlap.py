"""Whether the model and the checker wait for each other: two rounds against a slow server."""

import math
import tempfile
import time
from pathlib import Path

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
    read_rows,
)
from redraft.registry import TASKS
from redraft.templates import Templates
from tests.server import ScriptedServer

TASK = "humanevalplus"
ROUNDS = [STARCODER, "gpt-4-turbo.replies.jsonl.gz", "qwen3-coder-480b.replies.jsonl.gz"]
REPLY_SECONDS = 1


def main() -> None:
    parser = parser_for(__doc__)
    parser.add_argument("--concurrency", type=int, nargs="+", default=[16, 64, 256])
    arguments = parser.parse_args()
    benchmark, templates = TASKS[TASK].load(), Templates()
    ids = {benchmark.prompt(p, "chat", templates): id for id, p in benchmark.problems.items()}
    answers = [
        {row["task_id"]: row["solution"] for row in programs(TASK, arguments.outputs / TASK / name)}
        for name in ROUNDS
    ]

    def reply(request: Row) -> str:
        time.sleep(REPLY_SECONDS)
        chat = request["messages"]
        return f"```python\n{answers[len(chat) // 2][ids[chat[0]['content']]]}\n```"

    measure([*REDRAFT, "check", TASK, *CHECKING])  # so that the expected outputs are warm
    print_heading("concurrency", "requests", "model's share", "checker's share", "run", "ratio")
    for concurrency in arguments.concurrency:
        with ScriptedServer(reply) as server, tempfile.TemporaryDirectory() as out:
            model = ["--model", "m", "--base-url", server.url, "--concurrency", str(concurrency)]
            whole = measure([*REDRAFT, "run", TASK, *model, "--out", out, *CHECKING]).seconds
            requests = len(read_rows(Path(out, "replies.jsonl")))
            Path(out, "attempts.jsonl").unlink()
            checker = measure([*REDRAFT, "score", "--samples", out, *CHECKING]).seconds
        waiting = max(math.ceil(requests / concurrency), len(ROUNDS)) * REPLY_SECONDS
        shares = (f"{seconds:.1f} s" for seconds in (waiting, checker, whole))
        print_row(concurrency, requests, *shares, f"{whole / max(waiting, checker):.2f}")


if __name__ == "__main__":
    main()
