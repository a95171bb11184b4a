"""The functional languages that run from their source."""

from redraft.runtimes.grammars import Grammar
from redraft.runtimes.languages.language import Language
from redraft.runtimes.toolchains import FailurePatterns, Packages, Probe, Toolchain, words

RACKET = Language(
    "Racket",
    ("racket", "rkt", "scheme", "lisp"),
    suffix="rkt",
    comment=(";;", ""),
    grammar=Grammar(
        signature=r"\(define \(([^\s)]+)",
        ending=")",
        header="extension ",
        imports=r"list \(require\s",
        functions=r"list \(define(/\w+)?\s+(\(|\S+\s+\((lambda|λ))",
        variables=r"list \(define\s",
        definitions=r"list \((define\S|struct)",
        tests=r"list \(module[+*] (test|main)\b",
        name=r"\((?:define\S*|struct)\s+\(*([^\s()]+)",
    ),
    toolchain=Toolchain(
        "racket",
        Packages("racket", ("racket",), apt=("racket",), settings=("/etc/racket",)),
        "program.rkt",
        run=(
            *words("racket -t <file> -l racket/base -e"),
            '(with-output-to-file "/dev/fd/3" #:exists \'append (lambda () (display "<mark>")))',
        ),
        seconds=15,
        startup_seconds=1,
        version="racket --version",
        probe=Probe(
            "#lang racket\n(define (add a b) (+ a b))",
            "(require rackunit)\n(check-within (add 2 3) 5 0.001)",
        ),
        failures=FailurePatterns(
            r"\A\W*FAILURE",
            values=r"^actual: +(?P<actual>.*)\nexpected: +(?P<expected>.*)",
            syntax=r"\A\S*program\.rkt:\d+:\d+: ",
        ),
        bad_stderr=r"[\s\S]",  # a failed check leaves the exit status at 0
        edits=((r"\(exit\b", "((lambda ([status 0]) (exit (+ <exit> status)))"),),
    ),
)

ELIXIR = Language(
    "Elixir",
    ("elixir", "ex", "exs"),
    suffix="exs",
    comment=("#", ""),
    task_ending="elixir",
    grammar=Grammar(
        ending="end",
        wrappers="call defmodule ",
        wrapper_ending="end",
        functions="call defp? ",
        definitions=r"call (def|import |alias |require |use )|unary_operator @",
        variables=r"binary_operator \w+ = ",
        leads=r"unary_operator @(doc|spec)\b",
        name=r"(?:def\w*\s+)?([\w.?!]+)",
    ),
    toolchain=Toolchain(
        "elixir",
        Packages("elixir", ("elixir",), apt=("elixir",), conda=("elixir",)),
        "program.exs",
        run=words("elixir -r finish.exs <file>"),
        seconds=5,
        startup_seconds=3,
        version="elixir --version | tail -n 1",
        probe=Probe(
            "defmodule Sum do\n  def add(a, b), do: a + b\nend",
            "ExUnit.start()\ndefmodule SumTest do\n  use ExUnit.Case\n"
            '  test "add" do\n    assert 5 == Sum.add(2, 3)\n  end\nend',
        ),
        failures=FailurePatterns(
            "Assertion with|Expected truthy|Expected false",
            values=r"^ +left: +(?P<expected>.*)\n +right: +(?P<actual>.*)",
            syntax=r"^\*\* \((?:Compile|Syntax|TokenMissing|MismatchedDelimiter)Error",
            # From 1.16 on, a warning may hold blank lines, and ends with its place.
            ignored=r"^ *warning: (?:(?!\n *error: |\n\*\* )(?s:.))*?└─ .*\n"
            r"|^ *warning: (?s:.*?)\n\n",
        ),
        # Schedulers that spin while they wait would be charged to the program.
        environment=(("ERL_FLAGS", "+S 2:2 +SDcpu 1:1 +sbwt none +sbwtdcpu none +sbwtdio none"),),
        finish=":persistent_term.put(:redraft_loaded, true)",
        guests=("finish.exs",),
        exits=r"\bSystem\.halt",
    ),
)

HASKELL = Language(
    "Haskell",
    ("haskell", "hs"),
    suffix="hs",
    comment=("--", ""),
    grammar=Grammar(
        starts_at_main=True,
        signature=r"([\w']+) .*=$",
        ending="",
        header="header ",
        directives=r"pragma \{-#\s*(LANGUAGE|OPTIONS)",
        imports="import ",
        functions="(function|signature|bind) ",
        definitions="(data_type|newtype|type_synonym|instance) ",
        statements="top_splice ",
        leads="haddock ",
    ),
    toolchain=Toolchain(
        "haskell",
        Packages("haskell", ("ghc",), apt=("ghc",), settings=("/var/lib/ghc",)),
        "program.hs",
        # What runghc does, with one more expression.
        run=(
            *words("ghc -w -ignore-dot-ghci <file> -e :main -e"),
            'System.IO.writeFile "/dev/fd/3" "<mark>"',
        ),
        seconds=15,
        startup_seconds=1,
        version="ghc --version",
        probe=Probe(
            "add :: Int -> Int -> Int\nadd a b = a + b",
            'main :: IO ()\nmain = if add 2 3 == 5 then pure () else error "assertion failed"',
        ),
        failures=FailurePatterns("[Aa]ssertion failed", syntax=r"^program\.hs:\S+ error"),
        edits=(
            (
                r"(?<![(,] )(?<!\()\bexitSuccess\b(?!\s*,)",
                '(writeFile "/dev/fd/3" "<mark>" >> exitSuccess)',
            ),
        ),
    ),
)

OCAML = Language(
    "OCaml",
    ("ocaml", "ml"),
    suffix="ml",
    comment=("(*", "*)"),
    grammar=Grammar(
        signature=r"let (\S+)",
        ending="",
        statements=r"value_definition let\s*(\(\)|_)\s*=|expression_item ",
        functions=r"value_definition let\s+(rec\s|[\w']+\s+[^=:\s])",
        variables="value_definition ",
        documentation=r"(?s)\(\*.*\*\)",
    ),
    toolchain=Toolchain(
        "ocaml",
        Packages(
            "ocaml",
            ("ocaml",),
            apt=("ocaml-nox",),
            conda=("ocaml",),
            activated=(("OCAMLLIB", "lib/ocaml"),),
        ),
        "program.ml",
        run=words("ocaml -w -a <file>"),
        seconds=15,
        version="ocaml -version",
        probe=Probe("let add a b = a + b", "let () = assert (add 2 3 = 5)"),
        failures=FailurePatterns("Assert_failure", syntax="^Error"),
        finish=';; Stdlib.(let mark = open_out "/dev/fd/3" in'
        ' output_string mark "<mark>"; flush mark)',
        edits=((r"(?<![\w\"])exit (?=[\d(!])", "(fun status -> exit (<exit> + status)) "),),
    ),
)


ROWS = (RACKET, ELIXIR, HASKELL, OCAML)
