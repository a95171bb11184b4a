"""Stops a run whose replies come from broken serving, which must not pass for a score of zero."""

from collections.abc import Awaitable, Callable, Hashable
from dataclasses import dataclass
from itertools import count

from redraft.errors import BrokenServing
from redraft.models.symptoms import (
    CAUSES,
    MIN_PROBLEMS_WITH_ONE_REPLY,
    count_problems,
    gist_of,
    is_right,
)
from redraft.plurals import counted
from redraft.records import ANSWER, Attempt, StoredReply, Symptom

# How many problems in a row stop a run. A weak model gives some such replies too, so a run that
# began well needs more.
MIN_STREAK_AT_START = 8
MIN_STREAK_LATER = 24
# However short the run.
MIN_STREAKS: dict[Symptom, int] = {"empty": 3, "echo": 3, "repeated": MIN_PROBLEMS_WITH_ONE_REPLY}
_ANY_SYMPTOM = object()

Judge = Callable[[StoredReply], Awaitable[Attempt]]


@dataclass
class _Suspect:
    """A reply that is not known to be sound."""

    reply: StoredReply
    kind: Hashable | None  # a streak is of one kind. None neither adds to a streak nor breaks it.
    is_judged: bool = False

    def fits(self, kind: Hashable) -> bool:
        """Whether a streak of that kind goes on past this reply."""
        if self.reply.finish == "refused":
            return True
        return self.kind is None or self.kind == kind


class ServingWatch:
    """Stops a run once enough problems in a row have had a symptom, or the same useless reply.

    "In a row" is in the order of asking, since empty replies arrive first however few they are.
    """

    def __init__(
        self, problems: int, unasked: int, judge: Judge | None, *, asks_for_code: bool = False
    ) -> None:
        """`judge` checks a reply. It is None where no code may run.

        `asks_for_code` says that the feedback mode's own requests are to be answered with code.
        """
        self._asks_for_code = asks_for_code
        # How long a streak from the start can get in this command.
        self._max_opening_streak = max(unasked, min(problems, MIN_STREAKS["empty"]))
        self._judge = judge
        self._tickets = count()
        self._suspects: dict[int, _Suspect] = {}  # by ticket
        self._passed_over: set[int] = set()  # first replies that a streak can run through
        self._harmless: set[Symptom] = set()  # a right answer has shown each of these

    def ticket(self) -> int:
        """The next place in the order of asking."""
        return next(self._tickets)

    async def note(
        self,
        ticket: int,
        reply: StoredReply,
        *,
        follows_suspect: bool = False,
        is_question: bool = False,
    ) -> None:
        """Takes in a reply, and raises BrokenServing if it completes a streak."""
        if reply.symptom in self._harmless:
            return
        if reply.symptom:
            kind = None if follows_suspect else _ANY_SYMPTOM
        else:
            kind = gist_of(reply, None)
            if kind is None and (reply.text.strip() or reply.tool_calls):
                return
            if reply.finish != "refused" and self._may_be_stock_words(reply):
                kind = None
            elif kind and reply.finish == "stop" and is_question and not self._judge:
                kind = reply.text  # its numbers may be the answer, and no verdict will tell
        self._suspects[ticket] = _Suspect(reply, kind)
        is_first_reply = reply.round == 0 and reply.step == 0
        if is_first_reply and not reply.symptom and self._suspects[ticket].fits(_ANY_SYMPTOM):
            self._passed_over.add(ticket)
        # A reply that passes is no symptom, so a streak counts only once it has been judged.
        while streak := self._long_streak_around(ticket):
            unjudged = [one for one in streak if not self._suspects[one].is_judged]
            if not unjudged:
                stop = BrokenServing(self._describe(streak))
                stop.gist = gist_of(self._suspects[streak[-1]].reply, None)
                raise stop
            await self._examine(unjudged[0])

    def _may_be_stock_words(self, reply: StoredReply) -> bool:
        """Whether a sound model may say the same here for every problem, as "Done." or "No"."""
        if reply.role.is_ask:
            return not self._asks_for_code
        return reply.role != ANSWER and reply.step > 0

    async def _examine(self, ticket: int) -> None:
        """Has a suspect judged, and clears it if it is right."""
        suspect = self._suspects[ticket]
        reply = suspect.reply
        if self._judge and reply.role == ANSWER and reply.text.strip():
            attempt = await self._judge(reply)
            if is_right(attempt):
                self._suspects.pop(ticket, None)
                if reply.symptom:
                    self._harmless.add(reply.symptom)
            elif not reply.symptom and self._has_other_numbers(ticket, attempt):
                self._suspects.pop(ticket, None)
        suspect.is_judged = True

    def _has_other_numbers(self, ticket: int, attempt: Attempt) -> bool:
        """Whether a reply that was read as an answer differs from the one before it."""
        suspect, before = self._suspects.get(ticket), self._suspects.get(ticket - 1)
        if not (suspect and before and before.kind == suspect.kind):
            return False
        return gist_of(suspect.reply, attempt) != gist_of(before.reply, attempt)

    def _long_streak_around(self, ticket: int) -> list[int]:
        """The tickets that count in a streak through this one, if they are enough to stop at."""
        for kind in self._kinds_near(ticket):
            stretch = self._stretch_around(ticket, kind)
            streak = [one for one in stretch if self._suspects[one].kind == kind]
            needed = MIN_STREAK_LATER
            if stretch.start == 0:
                longest = self._max_opening_streak - len(self._passed_over.difference(streak))
                needed = min(MIN_STREAK_AT_START, longest)
            if streak and self._problems_in(streak) >= max(needed, self._least(streak)):
                return streak
        return []

    def _kinds_near(self, ticket: int) -> list[Hashable]:
        """The kinds of streak that this reply may lengthen, or join together."""
        if ticket not in self._suspects:
            return []
        stretch = self._stretch_around(ticket, None)
        near = (self._suspects.get(one) for one in (ticket, stretch.start - 1, stretch.stop))
        kinds = dict.fromkeys(one.kind for one in near if one and one.kind is not None)
        return [kind for kind in kinds if self._suspects[ticket].fits(kind)]

    def _stretch_around(self, ticket: int, kind: Hashable) -> range:
        """The tickets on both sides of this one, up to a reply of another kind or one awaited."""

        def fits(other: int) -> bool:
            return other in self._suspects and self._suspects[other].fits(kind)

        first = last = ticket
        while fits(first - 1):
            first -= 1
        while fits(last + 1):
            last += 1
        return range(first, last + 1)

    def _problems_in(self, streak: list[int]) -> int:
        return count_problems(self._suspects[ticket].reply for ticket in streak)

    def _symptom_in(self, streak: list[int]) -> Symptom:
        return self._suspects[streak[-1]].reply.symptom or "repeated"

    def _least(self, streak: list[int]) -> int:
        return MIN_STREAKS.get(self._symptom_in(streak), 1)

    def _describe(self, streak: list[int]) -> str:
        found, symptom = self._problems_in(streak), self._symptom_in(streak)
        problems = counted(found, "problem")
        text = self._suspects[streak[-1]].reply.text.strip()
        example = f" ({text[:80]!r})" if symptom == "repeated" and text else ""
        return (
            f"the replies to {problems} in a row {CAUSES[symptom]}{example}. They are set "
            "aside, and will be asked for again; --no-serving-check scores them as they are"
        )
