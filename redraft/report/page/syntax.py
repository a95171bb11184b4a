"""What the page needs to highlight a language.

Lexing every attempt here would take minutes for a large run. So Pygments says only which of the
run's words are keywords, and the page colours the few programs that are on show.
"""

import re
from collections import Counter
from collections.abc import Sequence
from typing import Any

from pygments.lexers import get_lexer_by_name
from pygments.token import Keyword, Name, Operator

from redraft.runtimes.languages import LANGUAGES

PROGRAMS_READ = 2000
WORDS_ASKED = 1000
KINDS = {Keyword.Type: "builtin", Keyword: "keyword", Operator.Word: "keyword"}
KINDS |= {Name.Builtin: "builtin", Name.Exception: "builtin"}


def syntax_of(language: str, programs: Sequence[str]) -> dict[str, Any] | None:
    if language not in LANGUAGES:
        return None
    lexer = get_lexer_by_name(language, startinline=True)  # else PHP waits for its opening tag
    spread = programs[:: len(programs) // PROGRAMS_READ + 1]
    counts = Counter(re.findall(r"\b[A-Za-z_]{2,20}\b", "\n".join(spread)))
    words = []
    for word, _ in counts.most_common(WORDS_ASKED):
        # A Lisp knows a keyword only at the head of a list.
        _, (token, text), *_ = (found for found in lexer.get_tokens(f"({word} x") if found[1])
        if text.strip() == word and (
            kind := next((KINDS[t] for t in KINDS if t in token.split()), None)
        ):
            words.append((word, kind))
    return {"comment": LANGUAGES[language].comment, "words": words}
