"""Turns a model's reply into an answer. It never sees the tests, and never runs code."""

from redraft.extraction.kinds import Definition, Method


def extract(
    text: str,
    *,
    prompt: str,
    entry_point: str,
    continues_prompt: bool,
    method: Method,
    tested: frozenset[str] = frozenset(),
) -> str:
    """Returns the Python program that defines the entry point, or "" where there is no code.

    `continues_prompt` says that the text is a completion of `prompt`, not a chat reply. `tested`
    are further names that the tests use, such as a class of which they make the arguments.
    """
    kind = Definition(entry_point, prompt, tested, start=prompt, completion="search")
    return kind.read(text, continues_prompt, method).code
