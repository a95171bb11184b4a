"""Turns a model's reply into the Python program to run."""

from typing import Literal

from redraft.extraction.python.answer import final_answer
from redraft.extraction.python.prompt import without_repeated_prompt
from redraft.extraction.python.sanitizer import sanitize
from redraft.extraction.python.syntax import same_program

__all__ = ["extract", "same_program"]


def extract(
    text: str,
    *,
    prompt: str,
    entry_point: str,
    continues_prompt: bool,
    method: Literal["answer", "evalplus", "none"],
    tested: frozenset[str] = frozenset(),
) -> str:
    """Returns the whole program, or "" where the reply holds no code.

    `continues_prompt` says that the text is a completion of `prompt`, not a chat reply. `tested`
    are further names that the tests use, such as a class of which they make the arguments.
    """
    if continues_prompt:
        text = without_repeated_prompt(text, prompt)
    if method == "answer":
        return final_answer(text, prompt, entry_point, continues_prompt, tested)
    program = prompt + text if continues_prompt else text
    return sanitize(program, entry_point) if method == "evalplus" else program
