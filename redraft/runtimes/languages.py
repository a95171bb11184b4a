"""How each programming language is named, fenced and commented."""

from typing import NamedTuple


class Language(NamedTuple):
    name: str
    tags: tuple[str, ...]  # that a Markdown fence may carry; the first is the one that we write
    comment: tuple[str, str] = ("//", "")


_HASH, _DASHES = ("#", ""), ("--", "")
LANGUAGES = {
    language.tags[0]: language
    for language in (
        Language("Python", ("python", "py", "python3"), _HASH),
        Language("Bash", ("bash", "sh", "shell", "zsh"), _HASH),
        Language("C++", ("cpp", "c++", "cc", "cxx", "c")),
        Language("C#", ("csharp", "cs", "c#")),
        Language("Clojure", ("clojure", "clj"), (";", "")),
        Language("D", ("d", "dlang")),
        Language("Dart", ("dart",)),
        Language("Elixir", ("elixir", "ex", "exs"), _HASH),
        Language("Go", ("go", "golang")),
        Language("Haskell", ("haskell", "hs"), _DASHES),
        Language("Java", ("java",)),
        Language("JavaScript", ("javascript", "js", "node", "jsx")),
        Language("Julia", ("julia", "jl"), _HASH),
        Language("Lua", ("lua",), _DASHES),
        Language("OCaml", ("ocaml", "ml"), ("(*", "*)")),
        Language("Perl", ("perl", "pl"), _HASH),
        Language("PHP", ("php",)),
        Language("R", ("r", "rscript"), _HASH),
        Language("Racket", ("racket", "rkt", "scheme", "lisp"), (";;", "")),
        Language("Ruby", ("ruby", "rb"), _HASH),
        Language("Rust", ("rust", "rs")),
        Language("Scala", ("scala",)),
        Language("Swift", ("swift",)),
        Language("TypeScript", ("typescript", "ts", "javascript", "js")),
    )
}


def language_key(written: str) -> str | None:
    """`js` and `JavaScript` both mean `javascript`."""
    tag = written.strip().lower()
    return next((key for key, language in LANGUAGES.items() if tag in language.tags), None)
