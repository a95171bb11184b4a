"""Notices replies that come from broken serving, which must not pass for a score of zero."""

import re
from itertools import count, takewhile

from redraft.errors import BrokenServing
from redraft.python_source import parse
from redraft.records import Reply, Request, Symptom

CAUSES: dict[Symptom, str] = {
    "only_thoughts": "hold thoughts and no answer. The likely cause is the server's reasoning "
    "parser, which does not fit this model",
    "byte_markers": "hold byte markers such as \u0120 and \u010a. The likely cause is the "
    "server's tokenizer",
    "empty": "are empty. The likely cause is the chat template",
    "echo": "echo the prompt. The likely cause is the chat template",
}
# Problems in a row. A weak model gives some such replies too, so a run that began well needs more.
FROM_THE_START, LATER_ON = 8, 24
LEAST_FOR_A_TEMPLATE = 3
LEAST_ECHO = 40  # characters
_BYTE_MARKER = re.compile("[\u0120\u010a\u2581]|<0x0A>")


def symptom_of(request: Request, reply: Reply) -> Symptom | None:
    if isinstance(request.prompt, str) or reply.finish not in ("stop", "length"):
        return None
    text, question = reply.text.strip(), request.prompt[-1].content.strip()
    written = text or reply.reasoning or ""
    if len(_BYTE_MARKER.findall(written)) > len(written.split()):
        return "byte_markers"
    if not text and reply.finish == "stop" and not reply.tool_calls:
        return "only_thoughts" if reply.reasoning else "empty"
    repeats = question in text or (reply.finish == "length" and question.startswith(text))
    # A prompt that is code alone is repeated by a right answer.
    if repeats and min(len(text), len(question)) >= LEAST_ECHO and not parse(question):
        return "echo"
    return None


class ServingWatch:
    """Goes by the order of asking. Empty replies arrive first, however few they are."""

    def __init__(self, problems: int) -> None:
        self._problems = problems
        self._tickets = count()
        self._suspects: dict[int, tuple[str, str]] = {}

    def ticket(self) -> int:
        return next(self._tickets)

    def note(self, ticket: int, problem: tuple[str, str], symptom: Symptom) -> None:
        self._suspects[ticket] = problem
        before = list(takewhile(self._suspects.__contains__, count(ticket, -1)))
        after = takewhile(self._suspects.__contains__, count(ticket))
        found = len({self._suspects[one] for one in (*before, *after)})
        needed = min(FROM_THE_START, self._problems) if before[-1] == 0 else LATER_ON
        if found >= max(needed, LEAST_FOR_A_TEMPLATE if symptom in ("empty", "echo") else 1):
            raise BrokenServing(
                f"the replies to {found} problems in a row {CAUSES[symptom]}. They are set aside, "
                "and will be asked for again; --no-serving-check scores them as they are"
            )
