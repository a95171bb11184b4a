"""`redraft serve`: a soak under many clients, and its rates beside the local checker and peers."""

import argparse
import asyncio
import json
import os
import random
import statistics
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from itertools import count, takewhile
from pathlib import Path
from typing import Any, NamedTuple

import psutil

import redraft
from bench.measure import (
    BENCH,
    CHECKING,
    REDRAFT,
    Row,
    confined,
    print_heading,
    print_row,
    tree_memory,
)
from redraft.judge.sharing import MAX_KEPT

ENDLESS_SHARE = 0.1
ENDLESS_SECONDS = 0.2  # the time limit of the soak's programs
SECONDS_BETWEEN_KILLS = (1, 3)
MAX_GROWTH = 1.1  # of memory, from the soak's second quarter to its last
REPLIES_TO_A_ROW = 8
CALLERS = 32
serials = count()  # no two programs are alike, so no kept result can serve


class Server(NamedTuple):
    pid: int
    address: int | Path  # a port on loopback, or a Unix socket


class Client:
    """One connection. A library's client would cost as much CPU as the server does."""

    def __init__(self, server: Server) -> None:
        self._address = server.address

    async def __aenter__(self) -> "Client":
        if isinstance(self._address, Path):
            self._reader, self._writer = await asyncio.open_unix_connection(self._address)
        else:
            self._reader, self._writer = await asyncio.open_connection("127.0.0.1", self._address)
        return self

    async def __aexit__(self, *exception: object) -> None:
        self._writer.close()

    async def post(self, route: str, request: Row) -> Any:
        body = json.dumps(request).encode()
        head = f"POST {route} HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\n"
        self._writer.write(f"{head}Content-Length: {len(body)}\r\n\r\n".encode() + body)
        head = (await self._reader.readuntil(b"\r\n\r\n")).decode().lower()
        _, has_length, rest = head.partition("content-length:")
        if has_length:
            return json.loads(await self._reader.readexactly(int(rest.split()[0])))
        content = b""
        while size := int(await self._reader.readline(), 16):
            content += (await self._reader.readexactly(size + 2))[:-2]
        await self._reader.readline()
        return json.loads(content)


@contextmanager
def ours() -> Iterator[Server]:
    command = [*REDRAFT, "serve", *CHECKING, "--port", "0", "--json"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        assert process.stdout
        try:
            said = "".join(takewhile(lambda line: line != "}\n", process.stdout))
            yield Server(process.pid, int(json.loads(said + "}")["url"].rpartition(":")[2]))
        finally:
            process.terminate()


@contextmanager
def peer(checkout: Path | None) -> Iterator[Server]:
    """SandboxFusion from its checkout, or else the plain server. Neither has a network."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        address = folder / "socket"
        command = confined(folder)
        if checkout:
            # It finds the programs' Python through conda. This gives it the one that we use.
            for part in ("condabin", "bin", "docs/build"):
                (folder / part).mkdir(parents=True)
            (folder / "bin/activate").write_text(
                f"which() {{ echo {sys.base_prefix}/bin/python; }}"
            )
            command += ["--ro-bind", checkout / "sandbox", folder / "sandbox"]
            command += ["--ro-bind", checkout / ".venv", folder / "venv", "--chdir", folder]
            command += ["--setenv", "PATH", "/usr/bin:/bin", folder / "venv/bin/python", "-m"]
            command += ["uvicorn", "sandbox.server.server:app", "--uds", address, "--no-access-log"]
        else:
            command += [sys.executable, BENCH / "peers/plain_server.py", address]
        log = folder / "log"
        with log.open("w") as file, subprocess.Popen(command, stdout=file, stderr=file) as process:
            try:
                while not address.exists():
                    if process.poll() is not None:
                        raise SystemExit(f"the peer did not start:\n{log.read_text()[-3000:]}")
                    time.sleep(0.1)
                yield Server(process.pid, address)
            finally:
                process.kill()


def row_of(factor: int) -> Row:
    tests = [f"assert scale({n}) == {n * factor}" for n in range(1, 6)]
    return {"prompt": f"Write scale(x), which multiplies by {factor}.", "test": tests}


def reply_of(factor: int, first: str = "pass") -> str:
    body = "\n    ".join([first, f"serial = {next(serials)}", f"return x * {factor}"])
    return f"```python\ndef scale(x):\n    {body}\n```"


async def run_program(client: Client, is_endless: bool = False, seconds: float = 10) -> str:
    """Has a short program run. Returns "right", or what came in place of the right answer."""
    serial = next(serials)
    code = f"a, b = map(int, input().split())\nprint(a + b + {serial})\n"
    request = {"code": code + "while True: pass" * is_endless, "language": "python"}
    reply = await client.post("/run_code", request | {"stdin": "1 2\n", "run_timeout": seconds})
    ran = reply.get("run_result") or {}
    if is_endless:
        is_right = ran.get("status") == "TimeLimitExceeded"
    else:
        is_right = reply.get("status") == "Success" and ran["stdout"] == f"{serial + 3}\n"
    return "right" if is_right else json.dumps(reply)


async def check_reply(client: Client, is_endless: bool, chance: random.Random) -> str:
    factor, slip = chance.randrange(2, 34), chance.randrange(2)
    reply = reply_of(factor + slip, "while True: pass" if is_endless else "pass")
    row = row_of(factor) | {"timeout": ENDLESS_SECONDS}
    answer = await client.post("/check", {"problems": [row], "replies": [reply]})
    [outcome] = answer.get("outcomes") or [{}]
    expected = "timeout" if is_endless else ("passed", "wrong_answer")[slip]
    is_right = outcome.get("status") == expected and outcome["code"].strip() in reply
    return "right" if is_right else json.dumps(answer)


def kill_a_sandbox(server: Server, chance: random.Random) -> bool:
    """Kills the first process of one of this server's own sandboxes, or the one around it."""
    with suppress(psutil.Error, IndexError):
        tree = psutil.Process(server.pid).children(recursive=True)
        chance.choice([one for one in tree if "bwrap" in (one.name(), one.parent().name())]).kill()
        return True
    return False


async def fill_cache(server: Server) -> None:
    """The service keeps its latest results. Until it has them all, that would pass for a leak."""
    async with Client(server) as client:
        for _ in range(0, MAX_KEPT, 250):
            replies = [f"I cannot, for reason {next(serials)}." for _ in range(250)]
            await client.post("/check", {"problems": [row_of(2), *[0] * 249], "replies": replies})


async def soak(server: Server, clients: int, seconds: float) -> bool:
    await fill_cache(server)
    chance = random.Random(0)
    answers: Counter[str] = Counter()
    megabytes: list[tuple[float, float]] = []  # of the server, and of its whole tree
    endless = kills = 0
    end = time.monotonic() + seconds

    async def ask(number: int) -> None:
        nonlocal endless
        async with Client(server) as client:
            while time.monotonic() < end:
                is_endless = chance.random() < ENDLESS_SHARE
                endless += is_endless
                if number % 2:
                    answers[await run_program(client, is_endless, ENDLESS_SECONDS)] += 1
                else:
                    answers[await check_reply(client, is_endless, chance)] += 1

    async def disturb() -> None:
        nonlocal kills
        while time.monotonic() < end:
            await asyncio.sleep(chance.uniform(*SECONDS_BETWEEN_KILLS))
            own = psutil.Process(server.pid).memory_info().rss
            megabytes.append((own / 1e6, tree_memory(server.pid) / 1e6))
            kills += kill_a_sandbox(server, chance)

    asking = (asyncio.wait_for(ask(number), seconds + 300) for number in range(clients))
    ended, _ = await asyncio.gather(asyncio.gather(*asking, return_exceptions=True), disturb())
    lost = list(filter(None, ended))
    right = answers.pop("right", 0)
    print_heading("clients", "seconds", "right", "endless", "wrong", "lost", "sandboxes killed")
    print_row(clients, seconds, right, endless, answers.total(), len(lost), kills)
    print(*list(answers)[:5], *map(repr, lost[:5]), sep="\n")

    print_heading("MB, median", "first quarter", "second", "third", "last")
    is_flat = True
    size = len(megabytes)
    for name, series in zip(("server", "whole tree"), zip(*megabytes, strict=True), strict=True):
        quarters = [
            statistics.median(series[n * size // 4 : (n + 1) * size // 4]) for n in range(4)
        ]
        print_row(name, *map(round, quarters))
        is_flat &= quarters[3] <= MAX_GROWTH * quarters[1]
    return bool(kills) and is_flat and not (answers or lost)


def cpu_seconds() -> float:
    """Of this process and all below it, so of client, server and programs together."""
    total = 0.0
    for process in [here := psutil.Process(), *here.children(recursive=True)]:
        with suppress(psutil.Error):
            total += sum(process.cpu_times()[:4])
    return total


def compare(name: str, works: dict[str, Callable[[int], None]], size: int, rounds: int) -> None:
    """Prints the median rate of each, and that of the first, which is ours, as a multiple of it."""
    timings: dict[str, list[tuple[float, float]]] = {way: [] for way in works}
    for work in works.values():
        work(CALLERS)
    for _ in range(rounds):
        for way, work in works.items():
            cpu, began = cpu_seconds(), time.perf_counter()
            work(size)
            timings[way].append((time.perf_counter() - began, cpu_seconds() - cpu))
    medians = [list(map(statistics.median, zip(*one, strict=True))) for one in timings.values()]
    our_seconds, our_cpu = medians[0]
    for way, (seconds, cpu) in zip(works, medians, strict=True):
        ratios = (f"{seconds / our_seconds:.2f}", f"{cpu / our_cpu:.2f}")
        print_row(name, way, round(size / seconds), f"{1000 * cpu / size:.2f}", *ratios)


def check_all(checker: redraft.Checker, at_once: bool, size: int) -> None:
    """Judges new rows, as in training: in one call as TRL does, or one by one as verl does."""
    factors = [next(serials) + 2 for _ in range(size // REPLIES_TO_A_ROW)]
    pairs = [(factor, n % 2) for factor in factors for n in range(REPLIES_TO_A_ROW)]
    rows = [row_of(factor) for factor, _ in pairs]
    replies = [reply_of(factor + slip) for factor, slip in pairs]
    if at_once:
        outcomes = checker.check(rows, replies)
    else:
        with ThreadPoolExecutor(CALLERS) as threads:
            outcomes = list(threads.map(lambda *one: checker.check(*zip(one))[0], rows, replies))
    assert [outcome.passed for outcome in outcomes] == [not slip for _, slip in pairs]


def run_all(server: Server, size: int) -> None:
    waiting = iter(range(size))

    async def call() -> None:
        async with Client(server) as client:
            for _ in waiting:
                answer = await run_program(client)
                assert answer == "right", answer

    async def call_together() -> None:
        await asyncio.gather(*(call() for _ in range(CALLERS)))

    asyncio.run(call_together())


def rates(server: Server, checkout: Path | None, size: int, rounds: int) -> None:
    print_heading("work", "by", "a second", "CPU ms each", "our rate over its", "the same, by CPU")
    with ExitStack() as stack:
        places = {
            "the service": {"checker_url": f"http://127.0.0.1:{server.address}"},
            "the local checker": {"sandbox": "bubblewrap", "workers": 2},
        }
        checkers = {
            name: stack.enter_context(redraft.Checker(allow_code_execution=True, **options))
            for name, options in places.items()
        }
        for name, at_once in (("checks in one call", True), ("checks one by one", False)):
            works = {way: partial(check_all, one, at_once) for way, one in checkers.items()}
            compare(name, works, size, rounds)
        servers = {"the service": server, "a plain server": stack.enter_context(peer(None))}
        if checkout:
            servers["SandboxFusion"] = stack.enter_context(peer(checkout.resolve()))
        works = {way: partial(run_all, one) for way, one in servers.items()}
        compare("short programs", works, size // 2, rounds)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parts = parser.add_subparsers(dest="part", required=True)
    of_soak, of_rates = parts.add_parser("soak"), parts.add_parser("rates")
    of_soak.add_argument("--seconds", type=float, default=300, help="at least 15")
    of_soak.add_argument("--clients", type=int, default=256)
    of_rates.add_argument("--sandbox-fusion", type=Path, help="its checkout, with a .venv")
    of_rates.add_argument("--size", type=int, default=1024, help="checks in each round")
    of_rates.add_argument("--rounds", type=int, default=5)
    arguments = parser.parse_args()
    os.environ.pop("REDRAFT_TOKEN", None)
    with ours() as server:
        if arguments.part == "rates":
            rates(server, arguments.sandbox_fusion, arguments.size, arguments.rounds)
        elif not asyncio.run(soak(server, arguments.clients, arguments.seconds)):
            raise SystemExit("The soak has failed.")


if __name__ == "__main__":
    main()
