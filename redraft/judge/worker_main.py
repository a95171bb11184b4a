"""The program of a local worker process. It talks to its driver through its standard streams."""

import os
import pickle
import threading
from contextlib import suppress
from importlib import import_module
from typing import BinaryIO

from redraft.judge.messages import Open, Report
from redraft.judge.processes import GREETING
from redraft.judge.worker import Worker

GRACE_SECONDS = 2  # for a job to notice that its sandbox has ended


def main() -> None:
    serve(*take_streams())
    os._exit(0)  # the driver is waiting, and nothing is left to tidy


def take_streams() -> tuple[BinaryIO, BinaryIO]:
    """Moves the driver's pipes out of reach of whatever a plug-in prints or reads."""
    orders = os.fdopen(os.dup(0), "rb")
    reports = os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    return orders, reports


def serve(orders: BinaryIO, reports: BinaryIO) -> None:
    """Returns once the driver has hung up, or died."""
    try:
        os.write(reports.fileno(), GREETING)
        surroundings = pickle.load(orders)
    except (OSError, EOFError):
        return
    surroundings.adopt()

    def send(batch: list[Report]) -> None:
        with suppress(OSError):  # the driver has died, which `listen` finds too
            reports.write(pickle.dumps(batch))
            reports.flush()

    def listen() -> None:
        try:
            with suppress(EOFError, pickle.UnpicklingError):
                while batch := pickle.load(orders):
                    worker.take(batch)
                    if isinstance(batch[0], Open):
                        _import_all(surroundings.modules)  # while the sandbox starts
        finally:
            worker.close()
            if not has_stopped.wait(GRACE_SECONDS):
                os._exit(1)

    worker = Worker(send)
    has_stopped = threading.Event()
    listener = threading.Thread(target=listen, daemon=True)
    listener.start()
    worker.run()
    has_stopped.set()
    listener.join()


def _import_all(modules: list[str]) -> None:
    """Loads what the first job would otherwise wait for."""
    for name in ["redraft.judge.judging", *modules]:
        with suppress(Exception):  # a job that needs it will say what is wrong
            import_module(name)
