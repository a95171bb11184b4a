"""Turns requests into token ids, and token ids into replies, alike for every local engine."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from itertools import takewhile
from typing import Any, NamedTuple

from redraft.errors import InputError
from redraft.models.local.errors import one_line
from redraft.models.thoughts import HARMONY, cut_at_stop, split_thoughts
from redraft.models.tools import chat_turn
from redraft.records import Finish, Message, Reply, Request, Usage

_CONTEXT_TOKENS = 8  # of the prompt, decoded along with a reply


@dataclass(frozen=True)
class Prompt:
    """A request in tokens."""

    request: Request
    ids: list[int]
    budget: int  # new tokens that are both wanted and fit; 0 if the prompt leaves no room
    text: str
    context: list[int]  # the prompt's last tokens, where the reply continues its text


class _Decoded(NamedTuple):
    thoughts: str | None
    answer: str
    has_ended: bool  # at an end token or a stop string


@dataclass
class Codec:
    """Encodes one model's requests, and decodes its replies."""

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
        """A chat as text, by the model's own template."""
        options = dict(self.template_kwargs)
        if tools:
            options["tools"] = list(tools)
        try:
            turns = [chat_turn(_without_channels(message), decoded=True) for message in chat]
            text = self.tokenizer.apply_chat_template(
                turns, tokenize=False, add_generation_prompt=add_generation_prompt, **options
            )
        except Exception as error:  # a template is a program, and may raise anything
            raise InputError(f"the model's chat template failed: {one_line(error)}") from error
        return str(text)

    def encode(self, request: Request) -> Prompt:
        if isinstance(request.prompt, str):
            text = request.prompt
            ids = self._text_ids(text)
            is_continued = True
        else:
            text = self.render(request.prompt, request.tools)
            # The template writes its own BOS, if the model has one.
            ids = self._ids(text, special=self.seq2seq)
            # After a marker such as [/INST], a first space only says that a word begins.
            is_continued = text[-1:].isspace()
        context = ids[-_CONTEXT_TOKENS:] if is_continued and not self.seq2seq else []
        return Prompt(request, ids, self._budget(request, len(ids)), text, context)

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
        if not any(stop in tail for stop in stops):
            return False
        return self._decode_reply(prompt, new_ids).has_ended

    def reply(self, prompt: Prompt, new_ids: Sequence[int], cached: int | None = None) -> Reply:
        thoughts, answer, has_ended = self._decode_reply(prompt, new_ids)
        finish: Finish = "stop"
        if not has_ended:
            finish = "length" if prompt.budget else "context_overflow"
        reasoning_tokens = None
        if thoughts:
            reasoning_tokens = min(len(self._ids(thoughts, special=False)), len(new_ids))
        usage = Usage(
            prompt_tokens=len(prompt.ids),
            completion_tokens=len(new_ids),
            reasoning_tokens=reasoning_tokens,
            cached_tokens=cached,
        )
        return Reply(text=answer, reasoning=thoughts or None, finish=finish, usage=usage)

    def _budget(self, request: Request, prompt_length: int) -> int:
        """How many new tokens are both wanted and fit."""
        if self.seq2seq:
            if self.limit is None:
                return request.max_new_tokens
            if prompt_length > self.limit:
                return 0
            return min(request.max_new_tokens, self.limit - 1)  # the decoder has a start token
        budget = request.max_new_tokens
        for limit in (self.limit, request.max_length):
            if limit is not None:
                budget = min(budget, limit - prompt_length)
        return max(budget, 0)

    def _decode_reply(self, prompt: Prompt, new_ids: Sequence[int]) -> _Decoded:
        before_end = list(takewhile(lambda token: token not in self.end_ids, new_ids))
        has_end_token = len(before_end) < len(new_ids)
        # Other special tokens stay in the text: thoughts and stop strings may be made of them.
        kept = [token for token in before_end if token not in self._silent_ids]
        text = self._decode_after(prompt.context, kept)
        parsed = self._parse_declared_format(prompt, text)
        has_tools = bool(prompt.request.tools)
        thoughts, answer = parsed or split_thoughts(text, prompt=prompt.text, has_tools=has_tools)
        answer, has_stop = cut_at_stop(answer, prompt.request.stop)
        for token in sorted(self.end_ids):  # a model can also spell one out in ordinary tokens
            answer = answer.removesuffix(self._decode([token]))
        return _Decoded(thoughts, answer, has_stop or has_end_token)

    def _decode_after(self, context: list[int], ids: list[int]) -> str:
        """Decodes `ids` as they read after `context`.

        SentencePiece drops the first space of whatever it decodes, and with it an indent.
        """
        before = self._decode(context)
        whole = self._decode([*context, *ids])
        if whole.startswith(before):
            return whole.removeprefix(before)
        return self._decode(ids)

    def _parse_declared_format(self, prompt: Prompt, text: str) -> tuple[str, str] | None:
        """Thoughts and answer by transformers' parser, where the checkpoint declares its format."""
        is_chat = not isinstance(prompt.request.prompt, str)
        if not (is_chat and getattr(self.tokenizer, "response_template", None)):
            return None
        with suppress(ValueError):  # such as a tool call that is not JSON
            parsed = self.tokenizer.parse_response(text, prefix=prompt.text)
            thoughts = parsed.get("reasoning_content") or parsed.get("thinking")
            answer = parsed.get("content") or ""
            if isinstance(thoughts, str) and not parsed.get("tool_calls"):
                # The parser strips the answer, and with it the indent of its first line.
                before = text.rpartition(answer)[0] if answer else ""
                indent = before.removeprefix(before.rstrip(" \t"))
                return thoughts, indent + answer
        return None

    @cached_property
    def _silent_ids(self) -> set[int]:
        """The tokens that are left out of a reply's text."""
        ids = {self.tokenizer.bos_token_id, self.tokenizer.pad_token_id} - {None}
        # Some tokenizers pad with an ordinary character, such as `!`.
        return {token for token in ids if len(self._decode([token])) > 2}

    def _text_ids(self, text: str) -> list[int]:
        """The tokens of a text to continue. There is at least one."""
        ids = self._ids(text, special=True)
        bos, eos = self.tokenizer.bos_token_id, self.tokenizer.eos_token_id
        if ids[:2] == [bos, bos]:
            del ids[0]
        # A tokenizer saved from training may append EOS, which would end the text to continue.
        appended = len(ids) > 1 and ids[-1] == eos and not text.endswith(self.tokenizer.eos_token)
        if appended and not self.seq2seq:
            del ids[-1]
        if not ids:
            return [eos if bos is None else bos]
        return ids

    def _ids(self, text: str, *, special: bool) -> list[int]:
        # Feedback can quote a lone surrogate, which the tokenizer refuses.
        text = text.encode(errors="backslashreplace").decode()
        return list(self.tokenizer.encode(text, add_special_tokens=special, verbose=False))

    def _decode(self, ids: list[int]) -> str:
        # The clean-up would turn `x != 'a'` into `x!= 'a'`, inside strings too.
        return str(self.tokenizer.decode(ids, clean_up_tokenization_spaces=False))


def _without_channels(message: Message) -> Message:
    """Removes gpt-oss's channels, which its template refuses and a given attempt may hold."""
    if message.role == "assistant" and HARMONY in message.content:
        return message.updated(content=split_thoughts(message.content)[1])
    return message
