"""A chat reply becomes the part of a program that comes before its tests."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from redraft.extraction.kinds import Definition, Program
from redraft.extraction.polyglot import Stub
from redraft.registry import TASKS
from redraft.runtimes.top_level import parses
from tests.benchmarks.specimens import write_data
from tests.benchmarks.specimens.polyglot import MULTIPLE, multiple_row, reply
from tests.commands import read_lines
from tests.needs import require

# Each has a helper, `same`, and a main or tests of its own, which mention 99.
BUSY = {
    "bash": 'plus() {\n  same $(($1 + $2))\n}\nsame() { echo "$1"; }\n'
    "r=$(plus 1 99)\necho $r\nexit",
    "clojure": "(ns mine)\n(defn same [x] x)\n(defn plus [a b] (same (+ a b)))\n"
    "(println (plus 1 99))",
    "cpp": "#include <vector>\nlong same(long);\n"
    "long plus(long a, long b) { return same(a + b); }\n"
    "long same(long x) { return x; }\nstruct P { int a; };\nint main() { return plus(1, 99); }",
    "csharp": "using System.Linq;\nnamespace N {\npublic class Program {\n"
    "  public static void Main() { Console.WriteLine(plus(1, 99)); }\n"
    "  public static long plus(long a, long b) => Program.same(a + b);\n"
    "  static long same(long x) => x;\n}\n}",
    "d": "module mine;\nimport std.stdio;\nlong plus(long a, long b) { return same(a + b); }\n"
    "T same(T)(T x) { return x; }\nunittest { assert(plus(1, 99) == 0); }\nvoid main() {}",
    "dart": "import 'dart:math';\nconst zero = 0;\nint plus(int a, int b) { return same(a + b); }\n"
    "int same(int x) => max(x, zero);\nvoid main() { print(plus(1, 99)); }",
    "elixir": "defmodule Sum do\n  @spec plus(integer, integer) :: integer\n"
    "  def plus(a, b), do: Sum.same(a + b)\n  def same(x), do: x\nend\nIO.puts(Sum.plus(1, 99))",
    "go": 'package main\n\nimport (\n\t"fmt"\n\t"os"\n\t"strings"\n)\n\n'
    "func plus(a int, b int) int { return same(a + b) }\n"
    'func same(x int) int { return len(strings.Repeat("}", x)) }\n'
    "func main() { fmt.Fprintln(os.Stdout, plus(1, 99)) }",
    "haskell": "{-# LANGUAGE LambdaCase #-}\nmodule Mine where\nimport Data.List (sort)\n\n"
    "plus :: Int -> Int -> Int\nplus a b = same (a + b)\n\nsame :: Int -> Int\n"
    "same = \\case x -> x\n\nmain :: IO ()\nmain = print (plus 1 99)",
    "java": "package mine;\nimport java.util.function.*;\npublic class Solution {\n"
    "  public static long plus(long a, long b) { return Solution.same(a + b) + Zero.OF; }\n"
    "  public static void main(String[] args) { System.out.println(plus(1, 99)); }\n"
    '  static long same(long x) { return x; }\n  static final String BRACE = "}";\n}\n'
    "public class Zero { static final long OF = 0; }",
    "javascript": "const assert = require('assert');\nconst table = [];\ntable[0] = 0;\n"
    "export function plus(a, b) { return same(a + b); }\nconst same = (x) => x + table[0];\n"
    "const got = plus(1, 99);\nassert.equal(got, 0);\nfunction test() { plus(99); }\ntest();",
    "julia": 'using Printf\n"""Sum"""\nfunction plus(a, b)\n  same(a + b)\nend\nsame(x) = x\n'
    "@assert plus(1, 99) == 0",
    "lua": "local function same(x) return x end\nlocal function plus(a, b) return same(a + b) end\n"
    "assert(plus(1, 99) == 0)\nreturn plus",
    "ocaml": "open List\nlet rec same x = x\nand plus a b = same (a + b);;\n"
    "let () = assert (plus 1 99 = 0)",
    "perl": "use strict;\nsub plus { return same($_[0] + $_[1]); }\nsub same { $_[0] }\n"
    "my $got = plus(1, 99);\ndie unless $got == 0;",
    "php": "<?php\ndeclare(strict_types=1);\nfunction plus($a, $b) { return same($a + $b); }\n"
    "function same($x) { return $x; }\necho plus(1, 99);\n?>",
    "r": "library(utils)\nplus <- function(a, b) same(a + b)\nsame = function(x) x\n"
    "got <- plus(1, 99)\nstopifnot(got == 0)",
    "racket": "#lang racket\n(require racket/list)\n(define (plus a b) (same (+ a b)))\n"
    "(define same (lambda (x) x))\n(module+ main (plus 1 99))\n(displayln (plus 1 99))",
    "ruby": "require 'set'\ndef plus(a, b)\n  same(a + b)\nend\ndef same(x)\n  x\nend\n"
    "if __FILE__ == $0\n  raise unless plus(1, 99) == 0\nend",
    "rust": "use std::collections::{HashMap, HashSet};\n"
    "pub fn plus(a: isize, b: isize) -> isize { same(a + b) }\n"
    "fn same(x: isize) -> isize { x + ZERO }\nconst ZERO: isize = 0;\n"
    "fn main() { plus(1, 99); }\n#[cfg(test)]\nmod checks { fn t() { plus(99); } }",
    "scala": "import scala.util.Try\nobject Main extends App {\n"
    "  def plus(a: Long, b: Long): Long = same(a + b)\n  def same(x: Long) = x\n"
    "  println(plus(1, 99))\n}",
    "swift": "import Foundation\nfunc plus(a: Int, b: Int) -> Int { same(a + b) }\n"
    "func same(_ x: Int) -> Int { x }\nprint(plus(a: 1, b: 99))",
    "typescript": "export function plus(a: number, b: number): number { return same(a + b); }\n"
    "function same<T>(x: T): T { return x; }\nconsole.log(plus(1, 99));\nexport default plus;",
}
TASK_OF = {task.language: task for name, task in TASKS.items() if name.startswith("multiple-mbpp")}
TASK_OF["dart"] = TASKS["multiple-dart"]


def whole_answer(text, language, name):
    kind = Definition(name, language=language) if name else Program(language=language)
    return kind.from_reply(text)


def stub(language):
    written = MULTIPLE[language]
    return Stub(written.prompt, language, bool(written.closing), frozenset({"assert"}))


def program(language, text):
    return f"{stub(language).fit(text)}\n{MULTIPLE[language].tests}"


@pytest.mark.parametrize("language", BUSY)
def test_helpers_stay_and_the_models_own_main_and_tests_go(language):
    text = reply(language, BUSY[language])
    for code in (program(language, text), whole_answer(text, language, "plus")):
        assert code.count("same") >= 2 and "99" not in code, code
        assert parses(code, language), code


@pytest.mark.toolchain
@pytest.mark.parametrize("language", BUSY)
def test_such_a_reply_passes(redraft, language):
    task = TASK_OF[language]
    require(*task.needs)
    write_data(task, [[multiple_row(language)]])
    samples = [{"task_id": "7", "solution": reply(language, BUSY[language])}]
    assert redraft.score(samples, "--out", "out", task=task.name).status == 0
    [attempt] = read_lines("out/attempts.jsonl")
    assert attempt["status"] == "passed", attempt


@pytest.mark.parametrize(
    ("language", "before", "after"),
    [
        ("clojure", "", "(defn -main [] (plus 1 99))\n(-main)"),
        ("go", "", "func ExamplePlus() { fmt.Println(plus(1, 99)) }"),
        ("haskell", "import Test.QuickCheck", "prop_same x = plus x 99 == x"),
        ("javascript", "const { expect } = require('chai');", "expect(plus(1, 99)).to.equal(0);"),
        ("ocaml", "open OUnit2", "let () = assert_equal (plus 1 99) 0"),
        ("perl", "use Test::More tests => 1;", "is(plus(1, 99), 0);\ndone_testing();"),
        ("perl", "", "__END__\nNotes"),
        ("r", "library(testthat)", "expect_equal(plus(1, 99), 0)"),
        ("ruby", "require 'minitest/autorun'", "a = gets.chomp\n__END__\nNotes"),
    ],
)
def test_what_only_the_models_own_tests_need_goes_with_them(language, before, after):
    written = MULTIPLE[language]
    code = written.prompt + written.body
    fitted = stub(language).fit(reply(language, f"{before}\n{code}\n{after}"))
    assert sorted(fitted.split()) == sorted(stub(language).fit(reply(language, code)).split())


@pytest.mark.parametrize("library", ["crypto", "chai"])
@pytest.mark.parametrize("language", ["javascript", "typescript"])
@pytest.mark.parametrize(
    "shape",
    [
        "function plus(a, b) {\n  const c = REQUIRE;\n  return a + b;\n}",
        "export async function plus(a, b) { let c = REQUIRE; return a + b; }",
        "const plus = (a, b) => {\n  const { c } = REQUIRE;\n  return a + b;\n};",
        "var plus = function (a, b) { var c = REQUIRE; return a + b; };",
        "const c = REQUIRE, plus = (a, b) => a + b;",
        "class Sum { c = REQUIRE; }\nfunction plus(a, b) { new Sum(); return a + b; }",
    ],
)
def test_a_function_that_imports_is_no_import(language, shape, library):
    code = shape.replace("REQUIRE", f"require('{library}')")
    text = reply(language, code)
    for kept in (stub(language).fit(text), whole_answer(text, language, "plus")):
        assert kept.strip().endswith(code.removeprefix("export "))


@pytest.mark.parametrize(
    ("language", "code"),
    [
        ("r", "library <- function(a) a$mocha\nplus <- function(a, b) library(a)"),
        ("julia", "open(a) = a.chai\nplus(a, b) = open(a)"),
        ("haskell", "use jest = jest\nplus a b = use a"),
    ],
)
def test_nor_is_a_function_that_is_named_like_an_import(language, code):
    assert whole_answer(reply(language, code), language, "plus").strip() == code


def test_a_demonstration_is_not_called_whatever_its_name():
    code = "function plus(a, b) { return a + b; }\nfunction show() { plus(1, 99); }"
    assert stub("javascript").fit(reply("javascript", f"{code}\nshow();")) == f"{code}\n"


@pytest.mark.parametrize(
    "code",
    [
        "@inline function plus(a, b)\n  a + b\nend",
        f"module M\n{MULTIPLE['julia'].prompt}  a + b\nend\nend\nusing .M",
    ],
)
def test_julia_may_put_its_function_under_a_macro_or_in_a_module(code):
    assert stub("julia").fit(reply("julia", code)) == code.replace('"""Sum"""', "") + "\n"


@pytest.mark.parametrize(
    ("language", "prompt", "body"),
    [
        ("julia", '"""Gives "x""""\nfunction plus(a, b)\n', "  a + b\nend"),
        ("ocaml", '(**Gives "x\n*)\nlet plus a b =', " a + b"),
        ("clojure", '(defn plus\n  "Gives "x""\n  [a b]\n  ', "(+ a b))"),
    ],
)
def test_a_copy_of_documentation_that_would_not_compile_is_left_out(language, prompt, body):
    for code in (prompt + body, body):
        fitted = Stub(prompt, language).fit(reply(language, code))
        assert "Gives" not in fitted and "plus" in fitted and body.strip() in fitted


def test_a_perl_body_may_repeat_the_prompts_last_line():
    code = program("perl", reply("perl", "    my($x, $y) = @_;\n    return $x + $y;"))
    assert "sub plus {" in code and parses(code, "perl")


@pytest.mark.toolchain
def test_perls_strictness_does_not_reach_the_tests(redraft):
    task, row = TASK_OF["perl"], multiple_row("perl")
    require(*task.needs)
    write_data(task, [[row | {"tests": row["tests"].replace("ok!", "ok@home")}]])
    samples = [{"task_id": "7", "solution": reply("perl", BUSY["perl"])}]
    assert redraft.score(samples, "--out", "out", task=task.name).status == 0
    assert read_lines("out/attempts.jsonl")[0]["status"] == "passed"


def test_an_import_that_the_answer_uses_is_taken_from_an_example():
    answer = reply("go", "func plus(a int, b int) int { return a + int(math.Abs(b)) }")
    example = reply("go", 'import ("math"; "os")\nfunc main() { os.Exit(plus(1, 99)) }')
    code = stub("go").fit(f"{answer}\n{example}")
    assert '"math"' in code and '"os"' not in code


@pytest.mark.parametrize("language", BUSY)
def test_a_bare_body_continues_the_prompt(language):
    written = MULTIPLE[language]
    code = program(language, reply(language, written.body))
    assert " + " in code and "plus" in code.partition(" + ")[0] and parses(code, language), code


@pytest.mark.parametrize("language", ["java", "csharp", "scala", "cpp", "rust"])
def test_a_reply_may_leave_open_what_the_tests_close(language):
    written = MULTIPLE[language]
    for ending in ("", written.closing.removesuffix("\n}") or "\n}"):
        code = program(language, reply(language, written.prompt + written.body + ending))
        assert parses(code, language), code


@pytest.mark.parametrize(
    ("language", "code"),
    [
        ("rust", "fn plus(a: isize, b: isize) -> isize {\n    if a > b {\n    a + b\n}"),
        ("java", "static long plus(long a, long b) {\n    if (a > b) {\n    return a;\n}"),
        ("java", "class Problem {\n  static long plus(long a, long b) {\n    return a\n  }\n}"),
        ("javascript", "function plus(a, b) {\n  if (a) { b++; }}\n  console.log(a);\n}"),
        ("cpp", "long plus(long a, long b) {\n    return (a + b;\n}"),
    ],
)
def test_a_mistake_is_not_repaired(language, code):
    fitted = program(language, reply(language, code))
    assert not parses(fitted, language)
    assert all(line.strip() in fitted for line in code.split("\n"))


def test_the_final_version_is_taken_with_the_helpers_of_other_blocks():
    text = (
        "A first try:\n```js\nfunction plus(a, b) { return 'first'; }\n```\n"
        "A helper:\n```js\nfunction same(x) { return x; }\nfunction idle() {}\n```\n"
        "The answer:\n```js\nfunction plus(a, b) {\n  return same(a + b);\n}\n```\n"
        "It begins with\n```js\nfunction plus(a, b) {\n```\n"
        "Use it so:\n```js\nconsole.log(plus(1, 99));\n```\n```text\n100\n```"
    )
    assert stub("javascript").fit(text) == (
        "function same(x) { return x; }\n\nfunction plus(a, b) {\n  return same(a + b);\n}\n"
    )


def test_an_answer_with_no_fence_loses_its_prose():
    code = "function plus(a, b) {\n  return a + b;\n}"
    text = f"<think>function plus() {{}}</think>Sure, here it is:\n\n{code}\n\nIt adds (a and b)."
    assert stub("javascript").fit(text.replace("\n", "\r\n")).strip() == code


@pytest.mark.parametrize("language", BUSY)
@pytest.mark.parametrize("text", ["", "I cannot help with that.", "```\n```"])
def test_a_reply_with_no_code_gives_none(language, text):
    assert stub(language).fit(text) == whole_answer(text, language, "plus") == ""


@pytest.mark.parametrize(
    "text",
    [
        "        return a + b;\n    }\n}\n```\nThis adds them.",
        "```cs\n  if (a > b) a = Same(a);\n  return a + b;\n }\n"
        " static long Same(long x) { return x; }\n```",
    ],
)
def test_a_reply_may_go_on_from_where_the_prompt_ends(text):
    code = program("csharp", text)
    assert "a + b" in code and "adds" not in code and parses(code, "csharp"), code


def test_go_keeps_an_import_that_the_model_never_used():
    code = stub("go").fit('```go\nimport "os"\nfunc plus(a int, b int) int { return a + b }\n```')
    assert '"os"' in code


def test_a_function_that_only_a_users_tests_call_is_kept():
    code = "function plus(a, b) { return a + b; }\nconst twice = (a) => plus(a, a);"
    assert whole_answer(reply("javascript", code), "javascript", "plus") == code


def test_a_program_keeps_its_main():
    assert "int main" in whole_answer(reply("cpp", BUSY["cpp"]), "cpp", "")


@settings(max_examples=150)
@given(st.sampled_from(sorted(BUSY)), st.data())
def test_any_part_of_a_reply_can_be_read(language, data):
    code = BUSY[language]
    start, end = sorted(data.draw(st.integers(0, len(code))) for _ in range(2))
    stray = data.draw(st.sampled_from(["", "}", "é\ud800", '"', "\0"]))
    text = reply(language, code[:start] + stray + code[end:])
    assert "Here it is" not in stub(language).fit(text) + whole_answer(text, language, "plus")
