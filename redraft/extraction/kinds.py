"""The kinds of answer that a problem can ask for, and how each is read from a reply.

An answer is code, changed files, or a statement in words. Every kind is a frozen record that
pickles. A kind imports its reader when it is first used, so that listing tasks loads none.
"""

import re
from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass
from typing import TYPE_CHECKING, Literal, Protocol

from redraft.extraction import completions
from redraft.lazy import lazy
from redraft.models.thoughts import cut_at_stop
from redraft.records import Answer, Judged, Submission
from redraft.runtimes.languages import LANGUAGES

if TYPE_CHECKING:
    from redraft.extraction.polyglot import Stub
    from redraft.extraction.sessions import SessionReader

Method = Literal["answer", "evalplus", "none"]
Stops = tuple[str, ...]


class RawReply(Protocol):
    """What extraction must know of a reply. A `StoredReply` is one."""

    @property
    def text(self) -> str: ...

    @property
    def continues_prompt(self) -> bool: ...

    @property
    def finish(self) -> str: ...

    @property
    def builds_on(self) -> str: ...

    @property
    def submission(self) -> Submission | None: ...


@dataclass(frozen=True)
class Kind:
    """A statement in words. Each subclass asks for something more particular."""

    _: KW_ONLY
    language: str = "python"
    start: str = ""  # the code that a base model's completion continues
    # What a benchmark's authors do with a completion: run it as it is up to the first stop, run
    # only the function that `start` opens, or search it for the answer as they would a reply.
    completion: Literal["run", "function", "search"] = "run"

    @property
    def judged(self) -> Judged:
        """Says what counts as the answer where a model runs cells."""
        return "statement"

    @property
    def given_code(self) -> str:
        """Returns the prompt's imports and helpers, which an answer may leave out."""
        return ""

    def read_reply(
        self, reply: RawReply, method: Method, stops: Stops = (), entry_point: str = ""
    ) -> Answer:
        """Returns the answer that a reply gives, with whatever its cells contribute."""
        if reply.submission:
            return self.session_reader(method, stops, entry_point).final(reply.submission)
        return self.read(reply.text, reply.continues_prompt, method, stops)

    def first_draft(
        self, reply: RawReply, method: Method, stops: Stops = (), entry_point: str = ""
    ) -> Answer | None:
        """Returns the first answer that the model wrote in a cell, or None if it wrote none."""
        if not reply.submission:
            return None
        return self.session_reader(method, stops, entry_point).first_draft(reply.submission)

    def read(self, reply: str, continues_prompt: bool, method: Method, stops: Stops = ()) -> Answer:
        """Returns the answer in a text, which is a chat reply or a completion of the prompt."""
        if method == "none":
            code = self.joined(reply) if continues_prompt else reply
        elif continues_prompt:
            code = self.from_completion(reply, stops)
        else:
            code = self.from_reply(reply)
        return Answer(code=code)

    def from_reply(self, reply: str) -> str:
        """Finds the answer in a chat reply."""
        from redraft.extraction.blocks import answer_text

        return answer_text(reply)

    def from_completion(self, completion: str, stops: Stops) -> str:
        """Finds the answer in a base model's completion."""
        completion = before_stop(self._without_start(completion), stops)
        if self.completion == "function":
            completion = completions.rest_of_function(
                self.start, completion.rstrip(), self.language
            )
        if self.completion == "search" and not completions.is_body(self.start, completion):
            return self.from_reply(completion) or completion
        return self.joined(completion)

    def joined(self, completion: str) -> str:
        """Returns `start` followed by the completion."""
        return completions.joined(self.start, self._without_start(completion), self.language)

    def _without_start(self, completion: str) -> str:
        return completions.without_repeated_prompt(completion, self.start)

    def session_reader(self, method: Method, stops: Stops, entry_point: str) -> "SessionReader":
        """Returns the reader of replies that come after cells."""
        from redraft.extraction.sessions import SessionReader

        def read(text: str) -> Answer:
            return self.read(text, False, method, stops)

        return SessionReader(read, self.judged, entry_point, self.given_code)


@dataclass(frozen=True)
class Definition(Kind):
    """A function or a class that the tests use, with whatever it needs."""

    entry_point: str
    given: str = ""  # code that a reply may leave out: imports, helpers, and a stub for a body
    tested: frozenset[str] = frozenset()  # further names that the tests take from the answer
    owner: str = ""  # the class of a method, which a reply may give whole
    taken: frozenset[str] = frozenset()  # the names that the tests define
    tests_close: bool = False  # the tests begin with the function's closing brace
    goes_into_file: bool = False  # its text becomes part of one of the task's files

    @property
    def judged(self) -> Judged:
        return "code" if self.goes_into_file else "session"

    @property
    def given_code(self) -> str:
        from redraft.extraction.python.definitions import split_prompt

        given, _ = split_prompt(self.given, self.entry_point)
        return given.strip("\n")

    @lazy
    def stub(self) -> "Stub":
        from redraft.extraction.polyglot import Stub

        return Stub(self.given, self.language, self.tests_close, self.taken)

    def read(self, reply: str, continues_prompt: bool, method: Method, stops: Stops = ()) -> Answer:
        if method != "evalplus":
            return super().read(reply, continues_prompt, method, stops)
        from redraft.extraction.python.sanitizer import sanitize

        # EvalPlus joins the two as they are, blank lines and all.
        program = self.start + self._without_start(reply) if continues_prompt else reply
        return Answer(code=sanitize(program, self.entry_point))

    def from_reply(self, reply: str) -> str:
        if self.language != "python":
            from redraft.extraction.polyglot import fitted

            return fitted(reply, self.stub, self.entry_point)
        if self._gives_owner(reply):
            return self._python(reply, "", self.owner, continues_prompt=False)
        return self._python(reply, self.given, self.entry_point, continues_prompt=False)

    def from_completion(self, completion: str, stops: Stops) -> str:
        if self.language != "python" or self.completion == "function":
            return super().from_completion(completion, stops)
        if self.completion == "run":
            _, ran_past_stop = cut_at_stop(self._without_start(completion), stops)
            if not ran_past_stop:
                return self.joined(completion)
            completion = self.joined(completion)  # the helpers that follow a stop are kept
        completion = completions.without_repeated_prompt(completion, self.start or self.given)
        given = self.start if self.completion == "search" and self.start else self.given
        return self._python(completion, given, self.entry_point, continues_prompt=True)

    def _gives_owner(self, reply: str) -> bool:
        """Says whether the reply gives the whole class of the method that was asked for."""
        if not self.owner:
            return False
        from redraft.extraction.blocks import without_thoughts

        header = rf"^ *class {self.owner}\b"
        return bool(re.search(header, without_thoughts(reply), re.MULTILINE))

    def _python(self, text: str, given: str, name: str, *, continues_prompt: bool) -> str:
        from redraft.extraction.python.definitions import final_definition

        return final_definition(text, given, name, continues_prompt, self.tested)


@dataclass(frozen=True)
class Continuation(Definition):
    """A definition whose tests were written to follow a completion, as MultiPL-E's are."""

    stops: Stops = ()

    def from_reply(self, reply: str) -> str:
        if self._is_prompt_with_completion(reply):
            return reply
        return super().from_reply(reply)

    def from_completion(self, completion: str, stops: Stops) -> str:
        return Kind.from_completion(self, completion, stops)

    def _is_prompt_with_completion(self, reply: str) -> bool:
        """Says whether a text is already what the tests were made for: the two, cut at a stop."""
        from redraft.runtimes.top_level import parses

        text = reply.lstrip()
        prompt = self.start.strip()
        if not prompt or not text.startswith(prompt):
            return False
        _, has_stop = cut_at_stop(text.removeprefix(prompt) + "\n", ("```", *self.stops))
        if has_stop:
            return False
        # A text that parses has the closing brace that the tests would add.
        return not (self.tests_close and parses(reply, self.language))


@dataclass(frozen=True)
class Program(Kind):
    """A whole program, which reads its input and prints."""

    @property
    def judged(self) -> Judged:
        return "program"

    def from_reply(self, reply: str) -> str:
        from redraft.extraction.programs import final_program

        return final_program(reply, LANGUAGES[self.language])


@dataclass(frozen=True)
class Module(Kind):
    """A whole Python file, taken as it is."""

    names: frozenset[str] = frozenset()  # of which it should define some
    goes_into_file: bool = False  # its text becomes one of the task's files

    @property
    def judged(self) -> Judged:
        return "code" if self.goes_into_file else "session"

    def from_reply(self, reply: str) -> str:
        from redraft.extraction.ranking import final_block

        names = "|".join(map(re.escape, self.names)) or r"\w+"
        header = re.compile(rf"^ *(?:async def|def|class) (?:{names})\b", re.MULTILINE)
        block = final_block(reply, LANGUAGES["python"], lambda code: bool(header.search(code)))
        return block.code if block else ""


@dataclass(frozen=True)
class Gap(Kind):
    """A few lines of Python that go into the middle of a program."""

    prompt: str  # with the example's set-up, which a reply may repeat
    program: str

    @property
    def judged(self) -> Judged:
        return "code"

    def from_reply(self, reply: str) -> str:
        from redraft.extraction.python.snippets import snippet_of

        return snippet_of(reply, self.prompt, self.program)

    def from_completion(self, completion: str, stops: Stops) -> str:
        from redraft.extraction.python.snippets import cleaned

        return cleaned(before_stop(completion, stops))


@dataclass(frozen=True)
class Line(Kind):
    """One line of words, or one expression or statement."""

    labels: tuple[str, ...] = ()  # that may stand before it, with a colon
    is_code: bool = False
    documents: str | None = None  # the code of which the line is a summary

    def from_reply(self, reply: str) -> str:
        from redraft.extraction.text import single_line, summary_line

        language = LANGUAGES[self.language]
        if self.documents is not None:
            return summary_line(reply, language, self.documents)
        return single_line(reply, language, self.labels, is_code=self.is_code)

    def from_completion(self, completion: str, stops: Stops) -> str:
        first_line, _, _ = before_stop(completion, stops).strip().partition("\n")
        return first_line.strip()


@dataclass(frozen=True)
class Expression(Kind):
    """One side of `assert f(...) == value`, in Python. A reply may give the whole assertion."""

    function: str
    is_call: bool  # else the value

    def from_reply(self, reply: str) -> str:
        from redraft.extraction.expressions import final_expression

        return final_expression(reply, self.function, self.is_call)

    def from_completion(self, completion: str, stops: Stops) -> str:
        return self.from_reply(before_stop(completion, stops))


@dataclass(frozen=True)
class Statement(Kind):
    """The answer to a question, as the last reply states it. What cells printed does not count."""

    names: tuple[str, ...] = ()  # of its values, if it has several
    has_checker: bool = False  # which is given the session, and any reply that marks no answer

    def read_reply(
        self, reply: RawReply, method: Method, stops: Stops = (), entry_point: str = ""
    ) -> Answer:
        answer = self.read(reply.text, reply.continues_prompt, method, stops)
        if not (self.has_checker and reply.submission):
            return answer
        from redraft.extraction.sessions import replay_of

        return answer.updated(session=replay_of(reply.submission))

    def first_draft(
        self, reply: RawReply, method: Method, stops: Stops = (), entry_point: str = ""
    ) -> Answer | None:
        return None

    def read(self, reply: str, continues_prompt: bool, method: Method, stops: Stops = ()) -> Answer:
        if method == "none":
            statements = [reply.strip()]
        elif continues_prompt:  # the prompt ends with the label
            statements = self.statements("Answer: " + before_stop(reply.lstrip(), stops))
        else:
            statements = self.statements(reply)
        if self.has_checker and not statements:
            statements = [self.from_reply(reply).strip()]
        return Answer(code="\n\n".join(statements), statements=tuple(statements))

    def statements(self, reply: str) -> list[str]:
        """Returns each different thing that a reply gives as its answer."""
        from redraft.extraction.stated import statements_in

        return statements_in(reply, self.names)


@dataclass(frozen=True)
class MissingLine(Kind):
    """The line between two texts."""

    prefix: str
    suffix: str

    def from_reply(self, reply: str) -> str:
        from redraft.extraction.text import missing_line

        return missing_line(reply, LANGUAGES[self.language], self.prefix, self.suffix)


@dataclass(frozen=True)
class Edits(Kind):
    """Code that a base model gives as a patch for the original, and a chat model gives whole."""

    original: str
    apply: Callable[[str, str], str]  # a module's function, so that it pickles
    whole: Kind

    @property
    def judged(self) -> Judged:
        return self.whole.judged

    def from_reply(self, reply: str) -> str:
        return self.whole.from_reply(reply)

    def from_completion(self, completion: str, stops: Stops) -> str:
        return self.apply(self.original, before_stop(completion, stops))


def before_stop(text: str, stops: Stops) -> str:
    before, _ = cut_at_stop(text, stops)
    return before
