"""Finds the keywords in a run's programs, so that the page can colour the few that it shows.

Lexing every attempt here would take minutes for a large run.
"""

import re
from collections import Counter
from collections.abc import Sequence
from typing import Any

from pygments.lexer import Lexer
from pygments.lexers import get_lexer_by_name
from pygments.token import Keyword, Name, Operator

from redraft.runtimes.languages import LANGUAGES

MAX_PROGRAMS = 2000
MAX_WORDS = 1000
# The page's class for each type of token. The first that fits is taken.
CLASSES = {
    Keyword.Type: "builtin",
    Keyword: "keyword",
    Operator.Word: "keyword",
    Name.Builtin: "builtin",
    Name.Exception: "builtin",
}


def syntax_of(language: str, programs: Sequence[str]) -> dict[str, Any] | None:
    """The language's comment marks, and the class of each keyword that the programs often use."""
    if language not in LANGUAGES:
        return None
    lexer = get_lexer_by_name(language, startinline=True)  # else PHP waits for its opening tag
    step = len(programs) // MAX_PROGRAMS + 1
    counts = Counter(re.findall(r"\b[A-Za-z_]{2,20}\b", "\n".join(programs[::step])))
    words = []
    for word, _ in counts.most_common(MAX_WORDS):
        if css_class := _class_of(word, lexer):
            words.append((word, css_class))
    return {"comment": LANGUAGES[language].comment, "words": words}


def _class_of(word: str, lexer: Lexer) -> str | None:
    """The page's CSS class for a word, or None if the word is not to be coloured."""
    # A Lisp knows a keyword only at the head of a list.
    tokens = [(token, text) for token, text in lexer.get_tokens(f"({word} x") if text]
    token, text = tokens[1]
    if text.strip() != word:
        return None
    return next((CLASSES[kind] for kind in CLASSES if kind in token.split()), None)
