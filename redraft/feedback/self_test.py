"""Feedback from tests that the model itself has written."""

from dataclasses import replace

from redraft.feedback.base import STOP, Feedback, Situation, Told
from redraft.feedback.written_tests import cases_in, script_in
from redraft.records import Failure, Status


class SelfTest(Feedback):
    """Asks once for tests, and goes on for as long as the answer fails them."""

    stops_by_itself = True
    needs_chat_model = True
    needs_program = True

    async def respond(self, situation: Situation) -> Told:
        failure = await self._failure(situation)
        if failure is None:
            return STOP
        report = self.report(replace(situation, failure=failure))
        return Told(self.templates.render("self_test", report=report))

    async def _failure(self, situation: Situation) -> Failure | None:
        if not situation.code.strip():
            return Failure(status=Status.NO_CODE)
        request = self.templates.render("self_test_request", entry_point=situation.entry_point)
        # These messages are the same in each round, so the model is asked only once.
        first_exchange = situation.history[:2]
        reply = await situation.ask([*first_exchange, {"role": "user", "content": request}])
        if not situation.entry_point:
            cases = cases_in(reply)
            return await situation.test(situation.code, cases) if cases else None
        script = script_in(reply, situation.code, situation.entry_point)
        return await situation.test(situation.code, script) if script else None
