"""One problem of our own for a task, in its publisher's format, with a right and a wrong answer.

Each other module here has `SPECIMENS`: shell patterns of task names, each with a function from the
task to its `Specimen`.
"""

from collections.abc import Callable
from dataclasses import dataclass, field


@dataclass
class Specimen:
    files: list  # for each of `task.files`: its rows, the object of a JSON file, or its bytes
    right: str  # a chat reply
    wrong: str
    right_completion: str | None  # of the raw prompt; None where base models are refused
    feedback: tuple[str, ...] = ()  # all in the message that follows `wrong`; none without rounds
    raw_prompt: str | None = None  # byte for byte, where the task's facts give it
    options: tuple[str, ...] = ()
    marks: tuple = ()
    # Answers a request that is no attempt, such as one for a description. None passes it on.
    other_reply: Callable[[dict], str | None] = lambda request: None
    # Called first, with the test's `request`, from which it can get fixtures or skip.
    set_up: Callable = field(default=lambda request: None)
