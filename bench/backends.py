"""Runs one model on HumanEval+, with two rounds, through each back end that runs locally.

Prints a Markdown table. Start-up lasts from importing the back end until it has answered a
one-token request. Tokens a second are generated tokens over the time after that in which some
request was in flight, so they include reading the prompts, and exclude waiting for a check.
"""

import argparse
import asyncio
import json
import os
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any
from unittest.mock import patch

import requests

from redraft.cli.main import main as redraft
from redraft.models.base import Model
from redraft.models.choose import DEMONSTRATION_MODEL, open_model
from redraft.models.local.checkpoint import open_checkpoint
from redraft.models.settings import ModelSettings
from redraft.records import Message, ModelInfo, Record, Reply, Request

TASK = "humanevalplus"
ROUNDS = 2
TIMED_RUN = "timed-run"  # how this script calls itself, in a back end's own environment
WARM_UP = Request(prompt=(Message(role="user", content="Hello"),), max_new_tokens=1)
VLLM_ENVIRONMENT = {"VLLM_HOST_IP": "127.0.0.1", "VLLM_NO_USAGE_STATS": "1"}
VLLM_ON_A_CPU = {
    "OMP_NUM_THREADS": "1",
    "VLLM_CPU_KVCACHE_SPACE": "2",
    "VLLM_CPU_OMP_THREADS_BIND": "nobind",
}


class Timing(Record):
    start_up: float
    busy: float
    exchanges: list[tuple[Request, Reply]]

    @property
    def tokens(self) -> int:
        return sum(reply.usage.completion_tokens for _, reply in self.exchanges if reply.usage)

    @property
    def speed(self) -> float:
        return self.tokens / self.busy


class Result(Record):
    name: str
    dtype: str
    timing: Timing
    rounds: list[dict[str, float]] = []  # the metrics of each


class TimedModel:
    def __init__(self, settings: ModelSettings, record: Path) -> None:
        self._began = time.perf_counter()
        self._model = open_model(settings)
        self._record = record
        self._exchanges: list[tuple[Request, Reply]] = []
        self._in_flight = 0
        self._start_up = self._busy = self._busy_since = 0.0

    async def describe(self) -> ModelInfo:
        info = await self._model.describe()
        await self._model.generate(WARM_UP)
        self._start_up = time.perf_counter() - self._began
        return info

    async def generate(self, request: Request) -> Reply:
        if not self._in_flight:
            self._busy_since = time.perf_counter()
        self._in_flight += 1
        try:
            reply = await self._model.generate(request)
        finally:
            self._in_flight -= 1
            if not self._in_flight:
                self._busy += time.perf_counter() - self._busy_since
        self._exchanges.append((request, reply))
        return reply

    async def close(self) -> None:
        timing = Timing(start_up=self._start_up, busy=self._busy, exchanges=self._exchanges)
        await asyncio.to_thread(self._record.write_text, timing.model_dump_json())
        await self._model.close()


def timed_run(record: Path, arguments: list[str]) -> int:
    """`redraft run` itself, with a clock around its model."""

    def open_timed(settings: ModelSettings) -> Model:
        return TimedModel(settings, record)

    with patch("redraft.runs.opening.open_model", open_timed):
        return redraft(["run", *arguments])


class Bench:
    def __init__(self, options: argparse.Namespace, folder: Path) -> None:
        import torch

        self._options = options
        self._folder = folder
        self.on_cpu = not torch.cuda.is_available()
        defaults = VLLM_ENVIRONMENT | (VLLM_ON_A_CPU if self.on_cpu else {})
        self.vllm_environment = defaults | dict(os.environ)
        self._problems = [TASK, "--limit", str(options.problems), "--allow-code-execution"]

    def prepare(self) -> None:
        """So that the first back end pays for no download, and for no expected outputs."""
        from transformers import AutoModelForCausalLM

        AutoModelForCausalLM.from_pretrained(self._options.model)
        check = [sys.executable, "-m", "redraft", "check", *self._problems]
        subprocess.run(check, stdout=sys.stderr, check=True)

    def hf(self) -> Result:
        return self._run("hf", sys.executable, dict(os.environ), *self._local("hf"))

    def vllm(self) -> Result:
        engine = ["--engine-args", json.dumps({"enforce_eager": self.on_cpu})]
        python = self._options.vllm_python
        return self._run("vllm", python, self.vllm_environment, *self._local("vllm"), *engine)

    def vllm_serve(self, dtype: str) -> Result:
        began = time.perf_counter()
        with self._server(dtype) as address:
            waited = time.perf_counter() - began
            client = ["--base-url", address, "--concurrency", "256"]
            result = self._run("vllm serve", sys.executable, dict(os.environ), *client)
        timing = result.timing.model_copy(update={"start_up": waited + result.timing.start_up})
        return result.model_copy(update={"dtype": dtype, "timing": timing})

    def one_at_a_time(self, hf: Result) -> Result:
        """On prompts that hf was given, evenly spread from the shortest to the longest."""
        import torch
        from transformers import AutoModelForCausalLM

        settings = ModelSettings(
            model=self._options.model, max_model_len=self._options.max_model_len
        )
        codec = open_checkpoint(settings, widen=False).codec
        model = AutoModelForCausalLM.from_pretrained(
            settings.model, dtype=hf.dtype, device_map="cpu" if self.on_cpu else 0
        )

        def answer(request: Request) -> Reply:
            prompt = codec.encode(request)
            ids = torch.tensor([prompt.ids], device=model.device)
            output = model.generate(
                ids,
                attention_mask=torch.ones_like(ids),
                max_new_tokens=prompt.budget,
                do_sample=False,
                repetition_penalty=1.0,
                eos_token_id=sorted(codec.end_ids),
            )
            return codec.reply(prompt, output[0, len(prompt.ids) :].tolist())

        asked = [request for request, _ in hf.timing.exchanges if codec.encode(request).budget]
        asked.sort(key=lambda request: len(codec.encode(request).ids))
        count = min(self._options.plain_prompts, len(asked))
        chosen = [asked[(2 * n + 1) * len(asked) // (2 * count)] for n in range(count)]
        answer(WARM_UP)
        began = time.perf_counter()
        exchanges = [(request, answer(request)) for request in chosen]
        timing = Timing(start_up=0, busy=time.perf_counter() - began, exchanges=exchanges)
        return Result(name="generate", dtype=hf.dtype, timing=timing)

    def _local(self, backend: str) -> list[str]:
        limit = str(self._options.max_model_len)
        return ["--backend", backend, "--dtype", self._options.dtype, "--max-model-len", limit]

    def _run(self, name: str, python: str, environment: dict[str, str], *own: str) -> Result:
        print(f"Running {name}", file=sys.stderr)
        out, record = self._folder / name, self._folder / f"{name}.json"
        command = [python, __file__, TIMED_RUN, str(record), *self._problems, *own, "--json"]
        command += ["--model", self._options.model, "--mode", "chat", "--rounds", str(ROUNDS)]
        command += ["--max-new-tokens", str(self._options.max_new_tokens), "--out", str(out)]
        printed = subprocess.run(command, env=environment, stdout=subprocess.PIPE, check=True)
        identity = json.loads((out / "run.json").read_text())["model"]["identity"]
        return Result(
            name=name,
            dtype=identity.get("dtype", "unknown"),
            timing=Timing.model_validate_json(record.read_text()),
            rounds=[one["metrics"] for one in json.loads(printed.stdout)["tasks"][TASK]["rounds"]],
        )

    @contextmanager
    def _server(self, dtype: str) -> Iterator[str]:
        with socket.create_server(("127.0.0.1", 0)) as free:
            port = free.getsockname()[1]
        command = [str(Path(self._options.vllm_python).with_name("vllm")), "serve"]
        command += [self._options.model, "--host", "127.0.0.1", "--port", str(port)]
        command += ["--dtype", dtype, "--max-model-len", str(self._options.max_model_len)]
        command += ["--generation-config", "vllm", *["--enforce-eager"] * self.on_cpu]
        environment = {"VLLM_LOGGING_LEVEL": "WARNING"} | self.vllm_environment
        command += ["--disable-uvicorn-access-log"]
        with subprocess.Popen(command, env=environment, stdout=sys.stderr) as server:
            try:
                while not _is_healthy(port):
                    if server.poll() is not None:
                        raise SystemExit("vllm serve did not start")
                    time.sleep(0.2)
                yield f"http://127.0.0.1:{port}/v1"
            finally:
                server.terminate()


def _is_healthy(port: int) -> bool:
    with suppress(requests.RequestException):
        return requests.get(f"http://127.0.0.1:{port}/health", timeout=10).ok
    return False


def table(results: list[Result], plain: Result) -> str:
    def row(result: Result, name: str, scores: list[str], start_up: str) -> list[Any]:
        timing = result.timing
        counts = [len(timing.exchanges), f"{timing.tokens:,}", f"{timing.speed:.1f}"]
        return [name, result.dtype, *scores, *counts, start_up]

    header = ["back end", "precision", *(f"round {round}" for round in range(ROUNDS + 1))]
    header += ["replies", "tokens", "tokens a second", "start-up"]
    rows = [header, ["---"] * len(header)]
    for result in results:
        scores = [f"{one['base_pass@1']:.1%} ({one['pass@1']:.1%})" for one in result.rounds]
        rows.append(row(result, f"`{result.name}`", scores, f"{result.timing.start_up:.0f} s"))
    rows.append(row(plain, "`generate`, one prompt at a time", [""] * (ROUNDS + 1), ""))
    return "\n".join(f"| {' | '.join(map(str, cells))} |" for cells in rows)


def comparison(hf: Result, plain: Result) -> str:
    texts = {request: reply.text for request, reply in hf.timing.exchanges}
    same = sum(texts[request] == reply.text for request, reply in plain.timing.exchanges)
    return (
        f"`hf` is {hf.timing.speed / plain.timing.speed:.1f} times as fast as one prompt at a "
        f"time, and gave the same text for {same} of those {len(plain.timing.exchanges)} prompts."
    )


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--vllm-python", required=True, help="a Python that has vLLM and redraft")
    parser.add_argument("--model", default=DEMONSTRATION_MODEL, help="a causal chat model")
    parser.add_argument("--problems", type=int, default=20)
    parser.add_argument("--max-new-tokens", type=int, default=256)
    parser.add_argument("--max-model-len", type=int, default=2048)
    parser.add_argument("--dtype", default="auto", help="default: each back end's own choice")
    parser.add_argument("--plain-prompts", type=int, default=6, help="for one prompt at a time")
    options = parser.parse_args()
    if min(options.problems, options.plain_prompts) < 1:
        parser.error("--problems and --plain-prompts must be at least 1")
    if not Path(options.vllm_python).with_name("vllm").is_file():
        parser.error(f"there is no vllm beside {options.vllm_python}: see scripts/install-vllm-cpu")
    return options


def main() -> None:
    options = parse_options()
    with tempfile.TemporaryDirectory() as folder:
        bench = Bench(options, Path(folder))
        bench.prepare()
        hf, vllm = bench.hf(), bench.vllm()
        results = [hf, vllm, bench.vllm_serve(vllm.dtype)]
        plain = bench.one_at_a_time(hf)
    print(
        f"{options.model}, the first {options.problems} problems, greedy, at most "
        f"{options.max_new_tokens} tokens a reply. Scores are HumanEval (HumanEval+).\n"
    )
    print(table(results, plain), comparison(hf, plain), sep="\n\n")
    if bench.on_cpu:
        import torch

        threads = torch.get_num_threads(), bench.vllm_environment["OMP_NUM_THREADS"]
        print("CPU threads: {} for `hf` and `generate`, {} for vLLM.".format(*threads))


if __name__ == "__main__":
    if sys.argv[1:2] == [TIMED_RUN]:
        sys.exit(timed_run(Path(sys.argv[2]), sys.argv[3:]))
    main()
