"""One sample's conversation as coloured paragraphs for a terminal."""

import difflib
from collections.abc import Iterator

from rich.syntax import Syntax
from rich.text import Text

from redraft.manifest import Run
from redraft.records import DESCRIPTION, Attempt, SampleKey, Status, StoredReply
from redraft.report.mode_calls import passages_of
from redraft.report.text import printable_lines
from redraft.report.transcripts import (
    NO_FEEDBACK,
    NO_PROMPT,
    STOPPED,
    ModeCalls,
    Round,
    Transcripts,
    first_prompt,
    language_of,
    statement_of,
)
from redraft.report.verdicts import facts_of, notes_on

STATUS_STYLES = {Status.PASSED: "bold green", Status.NOT_EXECUTED: "bold"}
LABEL_WIDTH = 11


def paragraphs(run: Run, key: SampleKey) -> Iterator[Text]:
    """Yields a sample's prompt, and then each round's feedback, replies, code and verdict."""
    transcripts = Transcripts(run)
    language = language_of(run, key)
    rounds = transcripts.rounds(key)
    count = run.manifest.tasks[key.task].samples[key.task_id]
    which = f", sample {key.sample} of 0 to {count - 1}" if count > 1 else ""
    yield _text(f"{key.task_id} of {key.task}{which}", "bold")
    if transcripts.system_prompt:
        yield _heading("System prompt")
        yield _text(transcripts.system_prompt)
    for turn in run.manifest.few_shot:
        yield _heading("Few-shot prompt" if turn.role == "user" else "Few-shot reply")
        yield _text(turn.content)
    yield from _prompt(run, key, has_replies=bool(rounds))
    for number, round in enumerate(rounds):
        if number > 0:
            yield from _feedback(transcripts, round)
        yield from _replies(round, number, language)
        if round.attempt:
            before = rounds[number - 1].attempt if number > 0 else None
            yield from _code(run, round.attempt, before, language)
            yield from _verdict(run, round.attempt)
            yield from _calls(transcripts.calls_after(round.attempt))
    _, finished = run.history(key)
    if not finished:
        yield _heading("Unfinished: it waits for a reply or a check", "bold yellow")


def _prompt(run: Run, key: SampleKey, *, has_replies: bool) -> Iterator[Text]:
    prompt = first_prompt(run, key)
    if prompt is not None:
        yield _heading("Prompt")
        yield _coloured(prompt, "markdown")
    elif statement := statement_of(run, key):
        yield _heading("Problem")
        yield _text(statement)
    elif has_replies:
        yield _heading("Prompt")
        yield _text(NO_PROMPT, "dim")
        if description := run.replies.get((key, 0, DESCRIPTION)):
            yield _heading("Its own description, uncut")
            yield _text(description.text)


def _feedback(transcripts: Transcripts, round: Round) -> Iterator[Text]:
    has_hint = round.first_reply.hint is not None
    yield _heading("Feedback, with a model-written hint" if has_hint else "Feedback")
    if transcripts.run.manifest.command == "score":
        yield _text(NO_FEEDBACK, "dim")
    else:
        yield _text(transcripts.told(round) or "None: the first prompt was asked again.", "cyan")


def _calls(calls: ModeCalls) -> Iterator[Text]:
    for passage in passages_of(calls):
        yield _heading(passage.title)
        if passage.text:
            yield _coloured(passage.text, passage.syntax)
    if calls.stopped:
        yield _text(f"\n{STOPPED}", "dim")


def _replies(round: Round, number: int, language: str) -> Iterator[Text]:
    for reply, cells in round.steps:
        yield from _reply(reply, "Reply", language)
        for cell in cells:
            yield _heading(f"Cell {cell.cell + 1}")
            yield _coloured(cell.code, "python")
            yield _heading(f"Output: {cell.status}")
            yield _text(cell.output, "cyan")
        if reply.lacked_answer:
            yield _text("This is no whole program, so the model was asked for one.", "dim")
    if not round.reply:
        return
    if number > 0:
        title = f"Reply in round {number}"
    else:
        title = "First attempt" if round.steps else "First reply"
    yield from _reply(round.reply, title, language)


def _reply(reply: StoredReply, title: str, language: str) -> Iterator[Text]:
    if reply.reasoning:
        yield _heading("Reasoning")
        yield _text(reply.reasoning, "dim")
    if reply.text or not reply.tool_calls:
        yield _heading(title)
        yield _coloured(reply.text, language if reply.continues_prompt else "markdown")


def _code(run: Run, attempt: Attempt, before: Attempt | None, language: str) -> Iterator[Text]:
    """Yields the judged code or its changes, where the reply alone does not show them."""
    if attempt.labels.edits:
        yield _heading("Changes to the files, in all rounds so far")
        yield _diff(attempt.code)
        return
    noun = "answer" if attempt.labels.question else "code"
    if run.manifest.cells:  # the code may come from the cells, and not from the reply
        yield _heading(f"The {noun} that was judged")
        yield _coloured(attempt.code, language)
    if before:
        old = before.code.splitlines()
        new = attempt.code.splitlines()
        lines = list(difflib.unified_diff(old, new, lineterm=""))[2:]  # the first two name files
        yield _heading(f"Changes to the {noun}")
        yield _diff("\n".join(lines))


def _verdict(run: Run, attempt: Attempt) -> Iterator[Text]:
    yield _heading(f"Verdict: {attempt.status}", STATUS_STYLES.get(attempt.status, "bold red"))
    if attempt.failure:
        for label, fact in facts_of(attempt.failure):
            indented = fact.rstrip("\n").replace("\n", "\n" + " " * LABEL_WIDTH)
            yield _text(label.ljust(LABEL_WIDTH), "dim") + _text(indented)
    yield from map(_text, notes_on(run, attempt))


def _diff(diff: str) -> Text:
    return _coloured(diff, "diff") if diff else _text("None.", "dim")


def _heading(title: str, style: str = "bold blue") -> Text:
    return _text(f"\n== {title}", style)


def _text(text: str, style: str = "") -> Text:
    """Plain text in one style. Unlike a string, rich never reads it as markup."""
    return Text().append(printable_lines(text), style)


def _coloured(text: str, lexer: str) -> Text:
    coloured = Syntax("", lexer, theme="ansi_dark").highlight(_text(text).plain)
    coloured.rstrip()
    return coloured
