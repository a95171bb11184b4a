"""The signs by which a reply shows that its model is wrongly served."""

import re
from collections import defaultdict
from collections.abc import Hashable, Iterable, Mapping

from redraft.models.tools import code_in
from redraft.python_source import parse
from redraft.records import (
    ANSWER,
    Attempt,
    Reply,
    Request,
    SampleKey,
    Status,
    StoredReply,
    Symptom,
)

CAUSES: dict[Symptom, str] = {
    "only_thoughts": "hold thoughts and no answer. The likely cause is the server's reasoning "
    "parser, which does not fit this model",
    "byte_markers": "hold byte markers such as \u0120 and \u010a. The likely cause is the "
    "server's tokenizer",
    "empty": "are empty. The likely cause is the chat template",
    "echo": "echo the prompt. The likely cause is the chat template",
    "repeated": "are one and the same, or are all refused. The likely cause is a fault in the "
    "server, or in a proxy or filter before it",
}
MIN_PROBLEMS_WITH_ONE_REPLY = 5  # fewer may get the same useless reply by chance
MIN_ECHO = 40  # characters
_BYTE_MARKER = re.compile("[\u0120\u010a\u2581]|<0x0A>")
_CODE = re.compile(r"```|\bdef |\bassert |<solution>|<execute>")
_WORD = re.compile(r"[\w-]+|\S")
_DIGIT = re.compile(r"\d")
_COMPARED_CHARACTERS = 2000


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


def gist_of(reply: StoredReply, attempt: Attempt | None) -> Hashable | None:
    """What is left of a reply to compare with those to other problems. None if it holds code.

    The ids and times in an error are left out, and so is how often a token is repeated.
    """
    if reply.finish == "refused":
        return reply.finish
    text = reply.text[:_COMPARED_CHARACTERS]
    if not text.strip() or _holds_code(reply):
        return None
    if attempt and attempt.status is Status.WRONG_ANSWER:
        return text  # its numbers may be the answer
    words = frozenset(word for word in _WORD.findall(text) if not _DIGIT.search(word))
    return words or text


def _holds_code(reply: StoredReply) -> bool:
    text = reply.text
    if reply.tool_calls or _CODE.search(text):
        return True
    if not reply.continues_prompt:
        return False
    # A weak base model does give one body, such as `pass`, for many functions.
    return text[0].isspace() or text.rstrip().endswith(("}", ";")) or bool(parse(text))


def is_right(attempt: Attempt | None) -> bool:
    return attempt is not None and (attempt.passed or attempt.measures.exact)


def suspects_among(
    replies: Iterable[StoredReply], attempts: Mapping[tuple[SampleKey, int], Attempt]
) -> list[StoredReply]:
    """The replies of a run that show broken serving, each with its symptom."""
    suspects = []
    by_gist: defaultdict[Hashable, list[StoredReply]] = defaultdict(list)
    for reply in replies:
        attempt = attempts.get((reply.key, reply.round))
        if is_right(attempt):
            continue
        if reply.symptom:
            suspects.append(reply)
        elif reply.role == ANSWER and not reply.imported and (gist := gist_of(reply, attempt)):
            by_gist[gist].append(reply)
    for alike in by_gist.values():
        if count_problems(alike) >= MIN_PROBLEMS_WITH_ONE_REPLY:
            suspects += [reply.updated(symptom="repeated") for reply in alike]
    return suspects


def broken_steps(
    replies: Iterable[StoredReply],
    attempts: Mapping[tuple[SampleKey, int], Attempt],
    gist: Hashable,
) -> list[StoredReply]:
    """The replies on the way to an answer, such as hints, that have a broken server's gist."""
    if gist is None:
        return []
    return [
        reply.updated(symptom="repeated")
        for reply in replies
        if reply.role != ANSWER
        and not (reply.symptom or reply.role.is_cut_off)
        and not is_right(attempts.get((reply.key, reply.round)))
        and gist_of(reply, None) == gist
    ]


def most_alike(replies: Iterable[StoredReply]) -> list[StoredReply]:
    """The largest group of replies that are one and the same, if it spans enough problems."""
    by_gist: defaultdict[Hashable, list[StoredReply]] = defaultdict(list)
    for reply in replies:
        if gist := gist_of(reply, None):
            by_gist[gist].append(reply)
    alike = max(by_gist.values(), key=count_problems, default=[])
    return alike if count_problems(alike) >= MIN_PROBLEMS_WITH_ONE_REPLY else []


def count_problems(replies: Iterable[StoredReply]) -> int:
    return len({(reply.task, reply.task_id) for reply in replies})
