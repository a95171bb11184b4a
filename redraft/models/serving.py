"""Notices replies that come from broken serving, which must not pass for a score of zero."""

import re
from itertools import count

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
# How many problems in a row stop a run. A weak model gives some such replies too, so a run that
# began well needs more.
MIN_STREAK_AT_START = 8
MIN_STREAK_LATER = 24
MIN_STREAK_FOR_A_TEMPLATE = 3  # of empty or echoed replies, however short the run
MIN_ECHO = 40  # characters
_BYTE_MARKER = re.compile("[\u0120\u010a\u2581]|<0x0A>")
_CODE = re.compile(r"```|\bdef |<solution>|<execute>")


def symptom_of(request: Request, reply: Reply) -> Symptom | None:
    """The sign of broken serving that a chat model's reply shows, if any."""
    if isinstance(request.prompt, str) or reply.finish not in ("stop", "length"):
        return None
    if _is_mostly_byte_markers(reply):
        return "byte_markers"
    if reply.tool_calls:
        return None
    if not reply.text.strip() and reply.finish == "stop":
        return "only_thoughts" if reply.reasoning else "empty"
    if _echoes(request.prompt[-1].content.strip(), reply):
        return "echo"
    return None


def _is_mostly_byte_markers(reply: Reply) -> bool:
    answer = " ".join([reply.text, *map(code_in, reply.tool_calls)]).strip()
    written = answer or reply.reasoning or ""
    return len(_BYTE_MARKER.findall(written)) > len(written.split())


def _echoes(question: str, reply: Reply) -> bool:
    """Whether the reply repeats the question in place of answering it."""
    text = reply.text.strip()
    if min(len(text), len(question)) < MIN_ECHO:
        return False
    if question in text:
        # An answer may quote its question.
        is_echo = not _CODE.search(text.replace(question, ""))
    else:
        is_echo = reply.finish == "length" and question.startswith(text)
    # A right answer repeats a question that is code alone.
    return is_echo and not parse(question)


class ServingWatch:
    """Stops a run once enough problems in a row have had replies with a symptom.

    "In a row" is in the order of asking, since empty replies arrive first however few they are.
    """

    def __init__(self, problems: int, unasked: int) -> None:
        # How long a streak from the start can get in this command.
        self._max_opening_streak = max(unasked, min(problems, MIN_STREAK_FOR_A_TEMPLATE))
        self._tickets = count()
        # By ticket. None is a reply that neither adds to a streak nor breaks it.
        self._suspects: dict[int, StoredReply | None] = {}

    def ticket(self) -> int:
        """The next place in the order of asking."""
        return next(self._tickets)

    def note(self, ticket: int, reply: StoredReply, *, follows_suspect: bool) -> None:
        """Takes in a reply, and raises BrokenServing if it completes a streak."""
        has_answer = reply.finish != "refused" and (reply.text.strip() or reply.tool_calls)
        if has_answer and not reply.symptom:
            return
        is_suspect = reply.symptom and not follows_suspect
        self._suspects[ticket] = reply if is_suspect else None
        is_first_reply = reply.round == 0 and reply.step == 0
        if is_first_reply and not reply.symptom:
            self._max_opening_streak -= 1
        self._check_streak(ticket)

    def _streak_around(self, ticket: int) -> range:
        """The tickets on both sides of this one, up to a sound reply or one still awaited."""
        first = last = ticket
        while first - 1 in self._suspects:
            first -= 1
        while last + 1 in self._suspects:
            last += 1
        return range(first, last + 1)

    def _check_streak(self, latest: int) -> None:
        """Raises BrokenServing if the streak that holds the latest reply is long enough."""
        tickets = self._streak_around(latest)
        replies = [reply for ticket in tickets if (reply := self._suspects[ticket])]
        if not replies:
            return
        symptom = (self._suspects[latest] or replies[-1]).symptom
        assert symptom
        needed = MIN_STREAK_LATER
        if tickets.start == 0:
            needed = min(MIN_STREAK_AT_START, self._max_opening_streak)
        if symptom in ("empty", "echo"):
            needed = max(needed, MIN_STREAK_FOR_A_TEMPLATE)
        found = len({(reply.task, reply.task_id) for reply in replies})
        if found >= needed:
            problems = "problem" if found == 1 else "problems"
            raise BrokenServing(
                f"the replies to {found} {problems} in a row {CAUSES[symptom]}. They are set "
                "aside, and will be asked for again; --no-serving-check scores them as they are"
            )
