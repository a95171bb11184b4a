"""The kinds of answer that a problem can ask for, and how each is read."""

import re
from collections.abc import Callable, Mapping
from dataclasses import KW_ONLY, dataclass, field
from functools import cached_property
from textwrap import dedent
from typing import Literal

from redraft.extraction import completions, text
from redraft.extraction.blocks import (
    Block,
    answer_text,
    final_block,
    verbatim_blocks,
    without_thoughts,
)
from redraft.extraction.edits.applying import apply_edits, owners
from redraft.extraction.edits.patches import Files, as_patch, lines_of, plain, saved_like
from redraft.extraction.edits.reading import BadEdit, Change, Edit, read_edits
from redraft.extraction.expressions import final_expression
from redraft.extraction.polyglot import Stub, fitted
from redraft.extraction.programs import final_program
from redraft.extraction.python.definitions import final_definition
from redraft.extraction.python.sanitizer import sanitize
from redraft.extraction.python.snippets import cleaned, snippet_of
from redraft.models.thoughts import cut_at_stop
from redraft.records import Answer, Failure, Status
from redraft.runtimes.languages import LANGUAGES
from redraft.runtimes.pieces import parses

Method = Literal["answer", "evalplus", "none"]
Stops = tuple[str, ...]


@dataclass(frozen=True)
class Kind:
    """An answer in words. Each subclass asks for something more particular."""

    _: KW_ONLY
    language: str = "python"
    start: str = ""  # the code that a base model's completion continues
    # What a benchmark's authors do with a completion: run it as it is up to the first stop, run
    # only the function that `start` opens, or search it for the answer as they would a reply.
    completion: Literal["run", "function", "search"] = "run"

    def read(self, reply: str, continues_prompt: bool, method: Method, stops: Stops = ()) -> Answer:
        if not continues_prompt:
            return Answer(code=reply if method == "none" else self.from_reply(reply))
        if method == "none":
            return Answer(code=self.joined(reply))
        return Answer(code=self.from_completion(reply, stops))

    def from_reply(self, reply: str) -> str:
        return answer_text(reply)

    def from_completion(self, completion: str, stops: Stops) -> str:
        completion = cut_at_stop(self._without_start(completion), stops)[0]
        if self.completion == "function":
            completion = completions.rest_of_function(
                self.start, completion.rstrip(), self.language
            )
        if self.completion == "search" and not completions.is_body(self.start, completion):
            return self.from_reply(completion) or completion
        return self.joined(completion)

    def joined(self, completion: str) -> str:
        return completions.joined(self.start, self._without_start(completion), self.language)

    def _without_start(self, completion: str) -> str:
        return completions.without_repeated_prompt(completion, self.start)


@dataclass(frozen=True)
class Definition(Kind):
    """A function or a class that the tests use, with whatever it needs."""

    entry_point: str
    given: str = ""  # code that a reply may leave out: imports, helpers, and a stub for a body
    tested: frozenset[str] = frozenset()  # further names that the tests take from the answer
    owner: str = ""  # the class of a method, which a reply may give whole
    taken: frozenset[str] = frozenset()  # the names that the tests define
    tests_close: bool = False  # the tests begin with the function's closing brace

    @cached_property
    def stub(self) -> Stub:
        return Stub(self.given, self.language, self.tests_close, self.taken)

    def read(self, reply: str, continues_prompt: bool, method: Method, stops: Stops = ()) -> Answer:
        if method != "evalplus":
            return super().read(reply, continues_prompt, method, stops)
        # EvalPlus joins the two as they are, blank lines and all.
        program = self.start + self._without_start(reply) if continues_prompt else reply
        return Answer(code=sanitize(program, self.entry_point))

    def from_reply(self, reply: str) -> str:
        if self.language != "python":
            return fitted(reply, self.stub, self.entry_point)
        if self.owner and re.search(rf"^ *class {self.owner}\b", without_thoughts(reply), re.M):
            return final_definition(reply, "", self.owner, False, self.tested)
        return final_definition(reply, self.given, self.entry_point, False, self.tested)

    def from_completion(self, completion: str, stops: Stops) -> str:
        if self.language != "python" or self.completion == "function":
            return super().from_completion(completion, stops)
        if self.completion == "run":
            ran_on = cut_at_stop(self._without_start(completion), stops)[1]
            if not ran_on:
                return self.joined(completion)
            completion = self.joined(completion)  # the helpers that follow a stop are kept
        completion = completions.without_repeated_prompt(completion, self.start or self.given)
        given = self.start if self.completion == "search" and self.start else self.given
        return final_definition(completion, given, self.entry_point, True, self.tested)


@dataclass(frozen=True)
class Continuation(Definition):
    """A definition whose tests were written to follow a completion, as MultiPL-E's are."""

    stops: Stops = ()

    def from_reply(self, reply: str) -> str:
        rest = reply.lstrip().removeprefix(self.start.strip())
        # The prompt with a completion that was cut at the stops is what the tests were made for.
        is_cut = rest != reply.lstrip() and not cut_at_stop(rest + "\n", ("```", *self.stops))[1]
        if is_cut and not (self.tests_close and parses(reply, self.language)):
            return reply
        return super().from_reply(reply)

    def from_completion(self, completion: str, stops: Stops) -> str:
        return Kind.from_completion(self, completion, stops)


@dataclass(frozen=True)
class Program(Kind):
    """A whole program, which reads its input and prints."""

    def from_reply(self, reply: str) -> str:
        return final_program(reply, LANGUAGES[self.language])


@dataclass(frozen=True)
class Module(Kind):
    """A whole Python file, taken as it is."""

    names: frozenset[str] = frozenset()  # of which it should define some

    def from_reply(self, reply: str) -> str:
        names = "|".join(map(re.escape, self.names)) or r"\w+"
        header = re.compile(rf"^ *(?:async def|def|class) (?:{names})\b", re.MULTILINE)
        block = final_block(reply, LANGUAGES["python"], lambda code: bool(header.search(code)))
        return block.code if block else ""


@dataclass(frozen=True)
class Gap(Kind):
    """A few lines of Python that go into the middle of a program."""

    prompt: str  # with the example's set-up, which a reply may repeat
    program: str

    def from_reply(self, reply: str) -> str:
        return snippet_of(reply, self.prompt, self.program)

    def from_completion(self, completion: str, stops: Stops) -> str:
        return cleaned(cut_at_stop(completion, stops)[0])


@dataclass(frozen=True)
class Line(Kind):
    """One line of words, or one expression or statement."""

    labels: tuple[str, ...] = ()  # that may stand before it, with a colon
    is_code: bool = False
    documents: str | None = None  # the code of which the line is a summary

    def from_reply(self, reply: str) -> str:
        language = LANGUAGES[self.language]
        if self.documents is not None:
            return text.summary_line(reply, language, self.documents)
        return text.single_line(reply, language, self.labels, is_code=self.is_code)

    def from_completion(self, completion: str, stops: Stops) -> str:
        return cut_at_stop(completion, stops)[0].strip().partition("\n")[0].strip()


@dataclass(frozen=True)
class Expression(Kind):
    """One side of `assert f(...) == value`, in Python. A reply may give the whole assertion."""

    function: str
    is_call: bool  # else the value

    def from_reply(self, reply: str) -> str:
        return final_expression(reply, self.function, self.is_call)

    def from_completion(self, completion: str, stops: Stops) -> str:
        return self.from_reply(cut_at_stop(completion, stops)[0])


@dataclass(frozen=True)
class MissingLine(Kind):
    """The line between two texts."""

    prefix: str
    suffix: str

    def from_reply(self, reply: str) -> str:
        return text.missing_line(reply, LANGUAGES[self.language], self.prefix, self.suffix)


@dataclass(frozen=True)
class Edits(Kind):
    """A base model writes a patch for the original. A chat model gives the whole definition."""

    original: str
    apply: Callable[[str, str], str]
    whole: Kind

    def from_reply(self, reply: str) -> str:
        return self.whole.from_reply(reply)

    def from_completion(self, completion: str, stops: Stops) -> str:
        return self.apply(self.original, cut_at_stop(completion, stops)[0])


@dataclass(frozen=True)
class ProjectEdits(Kind):
    """Edits to a project's files. The answer's code is one patch, from the original files."""

    files: Files  # that may change, as they are saved
    context: Mapping[str, str] = field(default_factory=dict)  # shown too, and plain
    others: frozenset[str] = frozenset()  # the paths of the rest
    earlier: str = ""  # the patch that the last attempt left
    is_cut_off: bool = False

    def read(self, reply: str, continues_prompt: bool, method: Method, stops: Stops = ()) -> Answer:
        if continues_prompt:  # the prompt has opened a fence
            reply = f"```\n{cut_at_stop(reply, stops)[0]}" + ("" if self.is_cut_off else "\n```")
        before = self.patched(self.earlier)
        try:
            is_patch = method == "none" and not continues_prompt
            edited = self._edited([_whole(reply)] if is_patch else self._blocks(reply), before)
            edited = edited or self._unnamed_file(reply, before)
            if not edited:
                return self.answer(before).updated(failure=Failure(status=Status.NO_CODE))
            if not (answer := self.answer(before | edited)).files:
                raise BadEdit("With these edits, every file is as it was at the start.")
            return answer
        except BadEdit as error:
            failure = Failure(status=Status.BAD_EDIT, error=str(error))
            return self.answer(before).updated(failure=failure)

    def from_reply(self, reply: str) -> str:
        return self.read(reply, False, "answer").code

    def patched(self, patch: str) -> dict[str, str | None]:
        """All the files that may change, as plain text. Raises BadEdit."""
        files = {path: text and plain(text) for path, text in self.files.items()}
        return files | self._edited([_whole(patch)], files)

    def answer(self, files: Files) -> Answer:
        """From plain text."""
        saved = {p: text and saved_like(self.files[p] or "", text) for p, text in files.items()}
        changed = {path: text for path, text in saved.items() if text != self.files[path]}
        return Answer(code=as_patch(self.files, changed), files=changed)

    def _blocks(self, reply: str) -> list[Block]:
        blocks = verbatim_blocks(without_thoughts(reply))
        unfinished = [block for block in blocks[-1:] if self.is_cut_off and not block.is_closed]
        if read_edits(unfinished, [*self.files]):
            raise BadEdit("The last edit is not finished.")
        return blocks

    def _edited(self, blocks: list[Block], files: Files) -> dict[str, str | None]:
        edits = read_edits(blocks, [*files, *self.context])
        return apply_edits(edits, files, self.context, self.others)

    def _unnamed_file(self, reply: str, files: Files) -> dict[str, str | None]:
        """A file with no name is read as a module is, if it can only be one of them."""
        block = final_block(reply, LANGUAGES["python"], lambda code: bool(owners(code, files)))
        if not block:
            return {}
        code = dedent(block.code) if block.code.startswith(" ") else block.code
        if len(paths := owners(code, files)) != 1 or (self.is_cut_off and not block.is_closed):
            raise BadEdit(
                "The code is neither a whole file under its name, nor a diff, nor a "
                "SEARCH/REPLACE block."
            )
        edit = Edit("file", paths[0], (Change((), tuple(lines_of(code))),))
        return apply_edits([edit], files, self.context, self.others)


def _whole(patch: str) -> Block:
    return Block(None, lines_of(plain(patch)))
