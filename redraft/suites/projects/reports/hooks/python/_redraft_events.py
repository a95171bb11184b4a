"""Appends a run's events to the file that the host reads."""

import os

# Tests replace these, and a fake file system does so in every module that it finds.
from json import dumps as _dumps
from os import write as _write

FOLDER = os.path.dirname(os.path.dirname(os.path.abspath(__file__)))
PROJECT = os.environ.get("REDRAFT_PROJECT") or os.getcwd()
_INSIDE = "REDRAFT_INSIDE_TESTS"


class Run:
    """The outermost run of a runner. What its tests start in their turn is not recorded."""

    is_active = False

    @classmethod
    def is_nested(cls) -> bool:
        return cls.is_active or _INSIDE in os.environ

    def __init__(self) -> None:
        with open(os.path.join(FOLDER, "token")) as file:
            self.token = file.read()
        flags = os.O_WRONLY | os.O_APPEND | os.O_CREAT
        self.file = os.open(os.path.join(FOLDER, "events.jsonl"), flags, 0o644)
        self.name = os.urandom(8).hex()
        Run.is_active = True
        os.environ[_INSIDE] = "1"
        self.send("start")

    def send(self, event: str, **fields: str) -> None:
        fields = {key: text.replace(PROJECT + "/", "") for key, text in fields.items()}
        fields.update(token=self.token, run=self.name, event=event)
        _write(self.file, (_dumps(fields) + "\n").encode())

    def close(self, has_ended: bool) -> None:
        if has_ended:
            self.send("end")
        os.close(self.file)
        Run.is_active = False
        os.environ.pop(_INSIDE, None)
