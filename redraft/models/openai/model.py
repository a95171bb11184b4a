"""A model behind an OpenAI-compatible server."""

from functools import cached_property
from typing import NoReturn

from redraft.errors import SampleFault
from redraft.models.base import ModelInfo
from redraft.models.openai.dialect import (
    Dialect,
    WordedRequest,
    blames_a_setting,
    traits_of,
)
from redraft.models.openai.endpoint import Endpoint
from redraft.models.openai.outcomes import (
    FailureKind,
    Json,
    ServiceFailure,
    as_text,
    context_length,
    first_choice,
    prompt_length,
)
from redraft.models.openai.replies import read_reply, read_usage
from redraft.models.openai.retries import Sender
from redraft.models.settings import ModelSettings
from redraft.models.thoughts import ends_in_thoughts
from redraft.records import THINKING_TOKENS, Finish, Reply, Request, Usage

_ENDINGS: dict[FailureKind, Finish] = {
    FailureKind.OVERFLOW: "context_overflow",
    FailureKind.REFUSED: "refused",
    FailureKind.OUT_OF_TOKENS: "length",
}


class OpenAIModel:
    def __init__(self, settings: ModelSettings) -> None:
        self._settings = settings

    async def describe(self) -> ModelInfo:
        traits = self._dialect.traits
        return ModelInfo(mode=traits.mode, min_new_tokens=THINKING_TOKENS if traits.thinks else 0)

    async def generate(self, request: Request) -> Reply:
        outcome, sent = await self._send_within_context(request)
        reply = self._reply(request, outcome, sent)
        if "stop" in sent.body and _stopped_while_thinking(outcome, reply):
            # Our stop string ended this, not the model, so asking again is no second chance.
            self._dialect.keep_stops_local()
            again = self._reply(request, *await self._send_within_context(request))
            return again.model_copy(update={"usage": _added(reply.usage, again.usage)})
        return reply

    async def close(self) -> None:
        if "_sender" in vars(self):
            await self._sender.close()

    @cached_property
    def _endpoint(self) -> Endpoint:
        return Endpoint(self._settings)

    @cached_property
    def _dialect(self) -> Dialect:
        return Dialect(self._settings, traits_of(self._settings, self._endpoint))

    @cached_property
    def _sender(self) -> Sender:
        return Sender(self._settings, self._endpoint)

    async def _send_within_context(
        self, request: Request
    ) -> tuple[Json | ServiceFailure, WordedRequest]:
        """Some servers reject a prompt that fits, if the longest allowed reply would not."""
        outcome, sent = await self._send_as_accepted(request)
        while isinstance(outcome, ServiceFailure) and outcome.kind is FailureKind.OVERFLOW:
            room = await self._room_to_answer(request, outcome)
            if room < 1:
                break
            request = request.model_copy(update={"max_new_tokens": room})
            outcome, (body, adaptations) = await self._send_as_accepted(request)
            sent = WordedRequest(body, (*adaptations, "token limit lowered to fit the context"))
        return outcome, sent

    async def _send_as_accepted(
        self, request: Request
    ) -> tuple[Json | ServiceFailure, WordedRequest]:
        wording = self._dialect.word(request)
        while True:
            outcome = await self._sender.send(wording.body)
            if not isinstance(outcome, ServiceFailure) or outcome.kind is not FailureKind.REJECTED:
                return outcome, wording
            self._dialect.learn(outcome, wording.body)
            rejected, wording = wording, self._dialect.word(request)
            if wording == rejected:
                self._give_up(outcome, rejected.body)

    async def _room_to_answer(self, request: Request, overflow: ServiceFailure) -> int:
        budget = self._dialect.budget(request)
        context, prompt = context_length(overflow.message), prompt_length(overflow.message)
        if budget == 1:
            return 0
        if prompt is None or context is None:
            # A reply of one token will say whether the prompt fits, and how long it is.
            probe, _ = await self._send_as_accepted(
                request.model_copy(update={"max_new_tokens": 1})
            )
            if isinstance(probe, ServiceFailure):
                return 0
            usage = read_usage(probe)
            if usage is None or context is None:
                return budget // 2
            prompt = usage.prompt_tokens
        if context - prompt > budget:  # the counts do not explain the rejection
            return budget // 2
        return min(context - prompt, budget - 1)  # SGLang keeps one token back

    def _give_up(self, failure: ServiceFailure, sent: Json) -> NoReturn:
        reason = f"{self._endpoint.address} rejected a request ({self._sender.quote(failure)})"
        if failure.param.endswith(".content") or not blames_a_setting(failure, sent):
            raise SampleFault(reason)
        self._sender.stop(reason)

    def _reply(
        self, request: Request, outcome: Json | ServiceFailure, sent: WordedRequest
    ) -> Reply:
        if isinstance(outcome, ServiceFailure):
            reply = Reply(text="", finish=_ENDINGS[outcome.kind])
        else:
            reply = read_reply(outcome, request)
        honoured = "temperature" in sent.body and not self._dialect.traits.ignores_temperature
        return reply.model_copy(
            update={"temperature_honoured": honoured, "adaptations": sent.adaptations}
        )


def _stopped_while_thinking(outcome: Json | ServiceFailure, reply: Reply) -> bool:
    if isinstance(outcome, ServiceFailure) or reply.finish != "stop":
        return False
    return ends_in_thoughts(as_text(first_choice(outcome).get("text")))


def _added(first: Usage | None, second: Usage | None) -> Usage | None:
    if first is None or second is None:
        return None
    counts = {name: count + (getattr(second, name) or 0) for name, count in first if count}
    return second.updated(**counts)
