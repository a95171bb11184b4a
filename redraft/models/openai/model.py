"""A model behind an OpenAI-compatible server."""

from functools import cached_property, partial
from typing import NoReturn

from redraft.errors import SampleFault
from redraft.models.batches import BatchRun, SentBatch
from redraft.models.openai.batch_api import BatchApi
from redraft.models.openai.batch_queue import BatchQueue
from redraft.models.openai.batch_tracker import BatchTracker
from redraft.models.openai.endpoint import Endpoint
from redraft.models.openai.failures import FailureKind, ServiceFailure
from redraft.models.openai.finish_reasons import FinishReasons
from redraft.models.openai.json_fields import Json, as_text, first_choice
from redraft.models.openai.outcomes import LINE_ID, Outcome, discard
from redraft.models.openai.replies import read_reply, read_usage
from redraft.models.openai.request_builder import BuiltRequest, RequestBuilder, blames_a_setting
from redraft.models.openai.retries import Sender
from redraft.models.openai.token_counts import context_length, prompt_length
from redraft.models.openai.traits import traits_of
from redraft.models.settings import ModelSettings
from redraft.models.thoughts import ends_in_thoughts
from redraft.records import THINKING_TOKENS, Finish, ModelInfo, Reply, Request, Usage

_ENDINGS: dict[FailureKind, Finish] = {
    FailureKind.OVERFLOW: "context_overflow",
    FailureKind.REFUSED: "refused",
    FailureKind.OUT_OF_TOKENS: "length",
}


class OpenAIModel:
    def __init__(self, settings: ModelSettings) -> None:
        self._settings = settings
        self._finish_reasons = FinishReasons()

    async def describe(self) -> ModelInfo:
        traits = self._builder.traits  # making the builder checks the settings
        return ModelInfo(mode=traits.mode, min_new_tokens=THINKING_TOKENS if traits.thinks else 0)

    async def generate(self, request: Request) -> Reply:
        outcome, sent = await self._send_within_context(request)
        reply = self._reply(request, outcome, sent)
        if "stop" in sent.body and _stopped_while_thinking(outcome, reply):
            # Our stop string ended this, not the model, so asking again is no second chance.
            self._builder.stop_sending_stops()
            outcome, sent = await self._send_within_context(request)
            again = self._reply(request, outcome, sent)
            return again.updated(usage=_total_usage(reply.usage, again.usage))
        return reply

    def serve(self, run: BatchRun) -> None:
        self._tracker.serve(run)

    def was_sent(self, request: Request) -> bool:
        return self._tracker.was_sent(request)

    async def collect(self, request: Request) -> Reply | None:
        line, completion = await self._tracker.collect(request)
        if completion is None:
            return None
        sent = BuiltRequest(dict.fromkeys(line.fields), line.adaptations)
        reply = self._reply(request, completion, sent)
        had_less_room = reply.finish == "length" and line.max_new_tokens < request.max_new_tokens
        was_stopped = "stop" in sent.body and _stopped_while_thinking(completion, reply)
        if had_less_room or was_stopped or not reply.finish_reason:
            discard(completion)
            return None
        return reply

    async def cancel(self, batch: SentBatch) -> str | None:
        """Cancels a batch, and gives its id. None if it is not running."""
        api = BatchApi(self._sender, self._endpoint)
        state = await api.look_up(batch)
        if state is None or not state.is_running:
            return None
        return (await api.cancel(state.id)).id

    @property
    def address(self) -> str:
        return self._endpoint.address

    @property
    def is_at_openai(self) -> bool:
        return self._endpoint.is_at("api.openai.com")

    async def close(self) -> None:
        if "_queue" in vars(self):
            await self._queue.close()
        if "_tracker" in vars(self):
            await self._tracker.close()
        if "_sender" in vars(self):  # it is made by the first request
            await self._sender.close()

    @cached_property
    def _endpoint(self) -> Endpoint:
        return Endpoint(self._settings)

    @cached_property
    def _builder(self) -> RequestBuilder:
        return RequestBuilder(self._settings, traits_of(self._settings, self._endpoint))

    @cached_property
    def _sender(self) -> Sender:
        return Sender(self._settings, self._endpoint)

    @cached_property
    def _tracker(self) -> BatchTracker:
        return BatchTracker(self._settings, self._endpoint, lambda: self._sender)

    @cached_property
    def _queue(self) -> BatchQueue:
        return BatchQueue(self._tracker, self._sender)

    async def _send(self, request: Request, built: BuiltRequest) -> Outcome:
        if self._settings.batch:
            return await self._queue.send(request, built)
        return await self._sender.send(built.body)

    async def _send_within_context(self, request: Request) -> tuple[Outcome, BuiltRequest]:
        """Sends a request, and lowers its token limit while it overflows the context.

        Some servers reject a prompt that fits, if the longest allowed reply would not.
        """
        outcome, sent = await self._send_until_accepted(request)
        room = request.max_new_tokens
        while isinstance(outcome, ServiceFailure) and outcome.kind is FailureKind.OVERFLOW:
            room = await self._room_to_answer(request.updated(max_new_tokens=room), outcome)
            if room < self._builder.min_token_limit():
                break
            outcome, sent = await self._send_until_accepted(request, room)
        return outcome, sent

    async def _send_until_accepted(
        self, request: Request, room: int | None = None
    ) -> tuple[Outcome, BuiltRequest]:
        """Sends a request, and builds it anew after each rejection that teaches something."""
        sent = self._build(request, room)
        while True:
            send = partial(self._send, request, sent)
            outcome = await self._finish_reasons.whole(await send(), send)
            if not isinstance(outcome, ServiceFailure) or outcome.kind is not FailureKind.REJECTED:
                return outcome, sent
            self._builder.learn(outcome, sent.body)
            rebuilt = self._build(request, room)
            if rebuilt == sent:
                self._give_up(outcome, sent.body)
            sent = rebuilt

    def _build(self, request: Request, room: int | None) -> BuiltRequest:
        """Builds a request. `room` is what the context leaves, if that is under its own limit."""
        if room is None:
            return self._builder.build(request)
        body, adaptations = self._builder.build(request.updated(max_new_tokens=room))
        return BuiltRequest(body, (*adaptations, "token limit lowered to fit the context"))

    async def _room_to_answer(self, request: Request, overflow: ServiceFailure) -> int:
        """The token limit to try next. It is under the lowest if the prompt itself does not fit."""
        limit = self._builder.token_limit(request)
        lowest = self._builder.min_token_limit()
        if limit <= lowest:
            return 0
        half = max(limit // 2, lowest)
        context = context_length(overflow.message)
        prompt = prompt_length(overflow.message)
        if prompt is None or context is None:
            # The shortest reply will say whether the prompt fits, and how long it is.
            probe, _ = await self._send_until_accepted(request.updated(max_new_tokens=lowest))
            if isinstance(probe, ServiceFailure):
                return half if probe.kind is FailureKind.OUT_OF_TOKENS else 0
            usage = read_usage(probe)
            if usage is None or context is None:
                return half
            prompt = usage.prompt_tokens
        if context - prompt > limit:  # the counts do not explain the rejection
            return half
        return min(context - prompt, limit - 1)  # SGLang keeps one token back

    def _give_up(self, failure: ServiceFailure, sent: Json) -> NoReturn:
        """Stops the run if a setting was rejected, and otherwise fails this sample alone."""
        reason = f"{self._endpoint.address} rejected a request ({self._sender.quote(failure)})"
        if failure.param.endswith(".content") or not blames_a_setting(failure, sent):
            raise SampleFault(reason)
        self._sender.stop(reason)

    def _reply(self, request: Request, outcome: Outcome, sent: BuiltRequest) -> Reply:
        if isinstance(outcome, ServiceFailure):
            reply = Reply(text="", finish=_ENDINGS[outcome.kind])
        else:
            reply = read_reply(outcome, request)
            reply = reply.updated(batch_line=as_text(outcome.get(LINE_ID)) or None)
        honoured = "temperature" in sent.body and not self._builder.traits.ignores_temperature
        return reply.updated(temperature_honoured=honoured, adaptations=sent.adaptations)


def _stopped_while_thinking(outcome: Outcome, reply: Reply) -> bool:
    if isinstance(outcome, ServiceFailure) or reply.finish != "stop":
        return False
    return ends_in_thoughts(as_text(first_choice(outcome).get("text")))


def _total_usage(first: Usage | None, second: Usage | None) -> Usage | None:
    if first is None or second is None:
        return None
    totals = second.model_dump()
    for name, count in first.model_dump().items():
        if count:
            totals[name] = count + (totals[name] or 0)
    return Usage(**totals)
