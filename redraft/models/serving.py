"""Notices replies that come from broken serving, which must not pass for a score of zero."""

import re
from itertools import count, takewhile

from redraft.errors import BrokenServing
from redraft.models.tools import code_in
from redraft.python_source import parse
from redraft.records import Reply, Request, StoredReply, Symptom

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
MIN_FOR_A_TEMPLATE = 3
MIN_ECHO = 40  # characters
_BYTE_MARKER = re.compile("[\u0120\u010a\u2581]|<0x0A>")
_CODE = re.compile(r"```|\bdef |<solution>|<execute>")


def symptom_of(request: Request, reply: Reply) -> Symptom | None:
    if isinstance(request.prompt, str) or reply.finish not in ("stop", "length"):
        return None
    text, question = reply.text.strip(), request.prompt[-1].content.strip()
    written = " ".join([text, *map(code_in, reply.tool_calls)]).strip() or reply.reasoning or ""
    if len(_BYTE_MARKER.findall(written)) > len(written.split()):
        return "byte_markers"
    if not text and reply.finish == "stop" and not reply.tool_calls:
        return "only_thoughts" if reply.reasoning else "empty"
    repeats = question in text or (reply.finish == "length" and question.startswith(text))
    if not repeats or min(len(text), len(question)) < MIN_ECHO:
        return None
    # An answer may quote its question, and one that is code alone is repeated by a right answer.
    answers = question in text and _CODE.search(text.replace(question, ""))
    return None if answers or reply.tool_calls or parse(question) else "echo"


class ServingWatch:
    """Goes by the order of asking. Empty replies arrive first, however few they are."""

    def __init__(self, problems: int, unasked: int) -> None:
        self._at_first = max(unasked, min(problems, MIN_FOR_A_TEMPLATE))
        self._tickets = count()
        self._suspects: dict[int, StoredReply | None] = {}  # None shows nothing either way

    def ticket(self) -> int:
        return next(self._tickets)

    def note(self, ticket: int, reply: StoredReply, *, follows_suspect: bool) -> None:
        has_answer = reply.finish != "refused" and (reply.text.strip() or reply.tool_calls)
        if has_answer and not reply.symptom:
            return
        self._suspects[ticket] = reply if reply.symptom and not follows_suspect else None
        self._at_first -= not (reply.symptom or reply.round or reply.step)
        before = list(takewhile(self._suspects.__contains__, count(ticket, -1)))
        after = takewhile(self._suspects.__contains__, count(ticket))
        streak = list(filter(None, map(self._suspects.get, (*before, *after))))
        if not (symptom := streak and streak[0].symptom):
            return
        found = len({(one.task, one.task_id) for one in streak})
        needed = min(FROM_THE_START, self._at_first) if before[-1] == 0 else LATER_ON
        if found >= max(needed, MIN_FOR_A_TEMPLATE if symptom in ("empty", "echo") else 1):
            raise BrokenServing(
                f"the replies to {found} problem{'s' * (found > 1)} in a row {CAUSES[symptom]}. "
                "They are set aside, and will be asked for again; --no-serving-check scores them "
                "as they are"
            )
