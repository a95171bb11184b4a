"""Requests to token ids, and token ids to replies: the same for every local engine."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from redraft.errors import InputError
from redraft.models.local_files import one_line
from redraft.models.thoughts import HARMONY, cut_at_stop, split_thoughts
from redraft.models.tools import chat_turn
from redraft.records import Message, Reply, Request, Usage

_CONTEXT_TOKENS = 8  # of the prompt, decoded along with a reply


@dataclass(frozen=True)
class Prompt:
    request: Request
    ids: list[int]
    budget: int  # new tokens that are both wanted and fit; 0 if the prompt leaves no room
    text: str
    context: list[int]  # the prompt's last tokens, where the reply continues its text


@dataclass
class Codec:
    tokenizer: Any
    limit: int | None  # on prompt plus reply; on each of them for seq2seq
    seq2seq: bool
    template_kwargs: dict[str, Any]
    end_ids: frozenset[int]

    def render(
        self,
        chat: Iterable[Message],
        tools: Sequence[dict[str, Any]] = (),
        *,
        add_generation_prompt: bool = True,
    ) -> str:
        try:
            return str(
                self.tokenizer.apply_chat_template(
                    [chat_turn(_without_channels(message), decoded=True) for message in chat],
                    tokenize=False,
                    add_generation_prompt=add_generation_prompt,
                    **self.template_kwargs | ({"tools": list(tools)} if tools else {}),
                )
            )
        except Exception as error:  # a template is a program, and may raise anything
            raise InputError(f"the model's chat template failed: {one_line(error)}") from error

    def encode(self, request: Request) -> Prompt:
        if isinstance(request.prompt, str):
            text, ids, continued = request.prompt, self._text_ids(request.prompt), True
        else:
            text = self.render(request.prompt, request.tools)
            # The template writes its own BOS, if the model has one.
            ids = self._ids(text, special=self.seq2seq)
            # After a marker such as [/INST], a first space only says that a word begins.
            continued = text[-1:].isspace()
        budget = request.max_new_tokens
        if self.limit is not None:
            room = self.limit - len(ids)
            if self.seq2seq:
                room = self.limit - 1 if room >= 0 else 0
            budget = max(0, min(budget, room))
        if request.max_length is not None and not self.seq2seq:
            budget = max(0, min(budget, request.max_length - len(ids)))
        context = ids[-_CONTEXT_TOKENS:] if continued and not self.seq2seq else []
        return Prompt(request, ids, budget, text, context)

    def has_ended(self, prompt: Prompt, new_ids: Sequence[int]) -> bool:
        """Whether the last token brought an end token, or a stop string in the answer."""
        if new_ids[-1] in self.end_ids:
            return True
        stops = prompt.request.stop
        if not stops:
            return False
        # A token is at least a byte. Looking at the tail first keeps a long reply linear.
        reach = max(len(stop.encode()) for stop in stops) + 2
        tail = self._decode([*prompt.context, *new_ids[-reach:]])
        return cut_at_stop(tail, stops)[1] and self._read(prompt, new_ids)[2]

    def reply(self, prompt: Prompt, new_ids: Sequence[int], cached: int | None = None) -> Reply:
        thoughts, answer, ended = self._read(prompt, new_ids)
        thought = min(len(self._ids(thoughts, special=False)), len(new_ids)) if thoughts else None
        return Reply(
            text=answer,
            reasoning=thoughts or None,
            finish="stop" if ended else "length" if prompt.budget else "context_overflow",
            usage=Usage(
                prompt_tokens=len(prompt.ids),
                completion_tokens=len(new_ids),
                reasoning_tokens=thought,
                cached_tokens=cached,
            ),
        )

    def _read(self, prompt: Prompt, new_ids: Sequence[int]) -> tuple[str | None, str, bool]:
        end = next((at for at, token in enumerate(new_ids) if token in self.end_ids), None)
        # Other special tokens stay in the text: thoughts and stop strings may be made of them.
        kept = [token for token in new_ids[:end] if token not in self._silent_ids]
        # SentencePiece drops the first space of whatever it decodes, and with it an indent.
        before, whole = self._decode(prompt.context), self._decode([*prompt.context, *kept])
        text = whole[len(before) :] if whole.startswith(before) else self._decode(kept)
        thoughts, answer = self._parse(prompt, text) or split_thoughts(text, prompt=prompt.text)
        answer, stopped = cut_at_stop(answer, prompt.request.stop)
        for token in sorted(self.end_ids):  # a model can also spell one out in ordinary tokens
            answer = answer.removesuffix(self._decode([token]))
        return thoughts, answer, stopped or end is not None

    def _parse(self, prompt: Prompt, text: str) -> tuple[str, str] | None:
        """Thoughts and answer by transformers' parser, where the checkpoint declares its format."""
        is_chat = not isinstance(prompt.request.prompt, str)
        if not (is_chat and getattr(self.tokenizer, "response_template", None)):
            return None
        with suppress(ValueError):  # such as a tool call that is not JSON
            parsed = self.tokenizer.parse_response(text, prefix=prompt.text)
            thoughts = parsed.get("reasoning_content") or parsed.get("thinking")
            answer = parsed.get("content") or ""
            if isinstance(thoughts, str) and not parsed.get("tool_calls"):
                before = text.rpartition(answer)[0] if answer else ""
                # The parser strips the answer, and with it the indent of its first line.
                return thoughts, before[len(before.rstrip(" \t")) :] + answer
        return None

    @cached_property
    def _silent_ids(self) -> set[int]:
        ids = {self.tokenizer.bos_token_id, self.tokenizer.pad_token_id} - {None}
        # Some tokenizers pad with an ordinary character, such as `!`.
        return {token for token in ids if len(self._decode([token])) > 2}

    def _text_ids(self, text: str) -> list[int]:
        ids = self._ids(text, special=True)
        bos, eos = self.tokenizer.bos_token_id, self.tokenizer.eos_token_id
        if ids[:2] == [bos, bos]:
            del ids[0]
        # A tokenizer saved from training may append EOS, which would end the text to continue.
        appended = len(ids) > 1 and ids[-1] == eos and not text.endswith(self.tokenizer.eos_token)
        if appended and not self.seq2seq:
            del ids[-1]
        return ids or [eos if bos is None else bos]

    def _ids(self, text: str, *, special: bool) -> list[int]:
        # Feedback can quote a lone surrogate, which the tokenizer refuses.
        text = text.encode(errors="backslashreplace").decode()
        return list(self.tokenizer.encode(text, add_special_tokens=special, verbose=False))

    def _decode(self, ids: list[int]) -> str:
        # The clean-up would turn `x != 'a'` into `x!= 'a'`, inside strings too.
        return str(self.tokenizer.decode(ids, clean_up_tokenization_spaces=False))


def _without_channels(message: Message) -> Message:
    """gpt-oss's template refuses channels, which a given first attempt may still hold."""
    if message.role == "assistant" and HARMONY in message.content:
        return message.updated(content=split_thoughts(message.content)[1])
    return message
