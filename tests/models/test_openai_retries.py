"""Faults of the service, and how many requests are in flight."""

import asyncio
import random
import socket
import threading
from types import SimpleNamespace

import pytest

from redraft.errors import RunStopped, SampleFault
from redraft.models.openai.failures import FailureKind, read_failure
from redraft.models.openai.retries import Sender
from redraft.models.openai.throttle import Throttle
from tests.models.hosted import ask, ask_all, chat, in_turn, model_at, said
from tests.server import FAULTS, ScriptedServer, error

PATIENCE = 30  # only bounds a test that has already failed


@pytest.fixture
def pauses(monkeypatch):
    """The waits between tries, recorded instead of slept."""
    seconds = []

    async def record(self, wait):
        seconds.append(wait)

    monkeypatch.setattr(Sender, "_pause", record)
    return seconds


@pytest.mark.parametrize("name", FAULTS)
def test_every_transient_fault_is_tried_again(name, pauses):
    endless = name in ("stall", "trickle")
    reply, sent = ask(in_turn(FAULTS[name], "ok"), request_timeout=0.3 if endless else PATIENCE)
    assert (reply.text, reply.finish) == ("ok", "stop")
    assert sent[0].items() <= sent[1].items()  # one that was cut off is then streamed
    assert len(sent) <= len(pauses) + 1  # the SDK made no tries of its own


def test_a_server_error_that_mentions_the_context_is_no_overflow(pauses):
    reply, _ = ask(in_turn(error(500, "worker died at maximum context length"), "ok"))
    assert reply.text == "ok"


@pytest.mark.parametrize(
    "headers",
    [{"Retry-After": "7"}, {"Retry-After": "7.0"}, {"retry-after-ms": "7000", "Retry-After": "1"}],
)
def test_retry_after_is_obeyed(headers, pauses):
    reply, _ = ask(in_turn(error(429, "Slow down", headers), error(503, "Busy", headers), "ok"))
    assert (reply.text, pauses) == ("ok", [7, 7])


@pytest.mark.parametrize(
    ("value", "seconds"),
    [
        ("Wed, 21 Oct 2015 07:28:07 GMT", 7),
        ("Wed, 21 Oct 2015 07:00:00 GMT", 0),
        ("soon", None),
        ("nan", None),
    ],
)
def test_a_retry_after_date_is_read_by_the_servers_clock(value, seconds):
    headers = {"retry-after": value, "date": "Wed, 21 Oct 2015 07:28:00 GMT"}
    failure = read_failure(429, headers, {}, "")
    assert (failure.kind, failure.retry_after) == (FailureKind.RATE_LIMIT, seconds)


def test_waits_grow_up_to_a_limit(pauses):
    ask(in_turn(*[FAULTS["server_error"]] * 16, "ok"))
    assert pauses[0] < pauses[3] < pauses[6] < pauses[9]
    assert pauses[0] <= 0.2 and 10 <= pauses[-1] <= 20


def test_a_server_that_stays_down_stops_the_run():
    with ScriptedServer(in_turn(FAULTS["overloaded"])) as server:
        stops = ask_all(server, [chat()] * 4, retry_for=0.2)
    assert {type(stop) for stop in stops} == {RunStopped}
    assert f"{server.url} has given no reply for 0.2 s (HTTP 503" in str(stops[0])


def test_one_request_that_keeps_failing_fails_alone():
    async def run(server):
        async with model_at(server, retry_for=1) as model:
            await model.generate(chat())
            cursed = asyncio.create_task(model.generate(chat("cursed")))
            while not cursed.done():
                await model.generate(chat())
                await asyncio.wait([cursed], timeout=0.05)
            return cursed.exception(), await model.generate(chat())

    with ScriptedServer(
        lambda body: FAULTS["conflict"] if said(body) == "cursed" else "ok"
    ) as server:
        fault, reply = asyncio.run(run(server))
    assert (type(fault), reply.text) == (SampleFault, "ok")


def test_an_address_that_never_answered_is_given_up_after_three_tries(pauses):
    with socket.socket() as closed:  # bound, so that nothing else can be listening there
        closed.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{closed.getsockname()[1]}/v1"
        (stop,) = ask_all(SimpleNamespace(url=url), [chat()])
    assert isinstance(stop, RunStopped)
    assert str(stop).startswith(f"cannot reach {url}")
    assert len(pauses) == 2 and sum(pauses) < 1


def test_a_server_that_restarts_is_waited_for(pauses):
    async def run():
        with ScriptedServer(in_turn("before")) as server:
            model = await (opened := model_at(server)).__aenter__()
            await model.generate(chat())
        pending = asyncio.create_task(model.generate(chat()))
        while len(pauses) < 5 and not pending.done():
            await asyncio.sleep(0)
        with ScriptedServer(in_turn("after"), port=server.port):
            reply = await pending
        await opened.__aexit__(None, None, None)
        return reply

    assert asyncio.run(run()).text == "after"


def test_a_stop_spares_replies_on_the_wire_and_wakes_those_backing_off():
    all_sent, stopped = threading.Barrier(3, timeout=PATIENCE), threading.Event()

    def script(body):
        all_sent.wait()
        if said(body) == "paid":
            stopped.wait(PATIENCE)
            return "kept"
        if said(body) == "limited":
            return error(429, "Slow down", {"Retry-After": "600"})
        return error(429, "No credit", code="insufficient_quota")

    async def run(server):
        async with model_at(server, retry_for=3600) as model, asyncio.timeout(PATIENCE):
            paid = asyncio.create_task(model.generate(chat("paid")))
            others = (model.generate(chat(text)) for text in ("limited", "broke"))
            stops = await asyncio.gather(*others, return_exceptions=True)
            stopped.set()
            return await paid, stops

    with ScriptedServer(script) as server:
        reply, stops = asyncio.run(run(server))
    assert reply.text == "kept"
    assert [type(stop) for stop in stops] == [RunStopped, RunStopped]
    assert len(server.requests) == 3


def test_cancelled_requests_give_their_places_back():
    async def run(server):
        async with model_at(server, concurrency=1) as model, asyncio.timeout(PATIENCE):
            tasks = [asyncio.create_task(model.generate(chat())) for _ in range(3)]
            while not server.requests:
                await asyncio.sleep(0.005)
            for task in tasks:
                task.cancel()
            return await model.generate(chat())

    with ScriptedServer(in_turn(FAULTS["stall"], "ok")) as server:
        assert asyncio.run(run(server)).text == "ok"
    assert len(server.requests) == 2


def test_256_requests_are_in_flight_together():
    everyone = threading.Barrier(256, timeout=PATIENCE)

    def script(body):
        everyone.wait()
        return said(body)

    with ScriptedServer(script) as server:
        replies = ask_all(server, [chat(str(n)) for n in range(256)], concurrency=256)
    assert [reply.text for reply in replies] == [str(n) for n in range(256)]


def test_rate_limits_narrow_the_flow_and_successes_widen_it_again(pauses):
    everyone = threading.Barrier(4, timeout=PATIENCE)
    opening = in_turn(*[FAULTS["rate_limit"]] * 3, FAULTS["stall"], "ok")

    def script(body):
        if said(body) == "together":
            everyone.wait()
            return "ok"
        return opening(body)

    async def run(server):
        async with model_at(server, concurrency=4) as model, asyncio.timeout(PATIENCE):
            limited = asyncio.create_task(model.generate(chat()))
            while len(server.requests) < 4:
                await asyncio.sleep(0.005)
            held = [asyncio.create_task(model.generate(chat())) for _ in range(4)]
            await asyncio.sleep(0.1)  # time enough to be sent, had they been let through
            sent_while_narrow = len(server.requests) - 4
            limited.cancel()
            await asyncio.gather(*held)
            replies = await asyncio.gather(*(model.generate(chat("together")) for _ in range(4)))
            return sent_while_narrow, [reply.text for reply in replies]

    with ScriptedServer(script) as server:
        assert asyncio.run(run(server)) == (0, ["ok"] * 4)


def test_rate_limits_on_a_random_third_leave_most_places_open():
    async def places_after(tries):
        throttle, dice = Throttle(64), random.Random(tries)
        for _ in range(tries):
            throttle.narrow() if dice.random() < 1 / 3 else throttle.widen()
        waiting = [asyncio.create_task(throttle.admit(asyncio.Event())) for _ in range(64)]
        await asyncio.sleep(0)
        return sum(task.done() for task in waiting)

    assert min(asyncio.run(places_after(tries)) for tries in range(100, 2000, 100)) >= 48
