"""One table of replies, against every kind of answer in every language. No program is run here.

Each piece of code holds a number that tells which piece was taken.
"""

import pickle
import re
import subprocess
import sys
from typing import NamedTuple

import pytest

from redraft.extraction.completions import joined
from redraft.extraction.edits.harness_patches import apply_hunks
from redraft.extraction.kinds import Definition, Expression, Gap, Kind, Module, Program
from redraft.extraction.project_edits import ProjectEdits
from redraft.runtimes.languages import LANGUAGES

RIGHT, OLD, SHOWN = "4242", "1313", "9797"
# language: a function f(), a program that reads and prints, and a line that only prints f().
CODE = {
    "bash": ("f() {\n  echo N\n}", "read a\necho $((a + N))", 'echo "$(f)" N'),
    "clojure": ("(defn f []\n  N)", "(def a (read))\n(println (+ a N))", "(println (f) N)"),
    "cpp": (
        "int f() {\n  return N;\n}",
        "#include <iostream>\nint main() {\n  int a;\n  std::cin >> a;\n  std::cout << a + N;\n}",
        "int main() { std::cout << f() << N; }",
    ),
    "csharp": (
        "class P {\n  static int f() { return N; }\n}",
        "class P {\n  static void Main() {\n    Console.Write(Console.ReadLine() + N);\n  }\n}",
        "Console.WriteLine(P.f() + N);",
    ),
    "d": (
        "int f() {\n  return N;\n}",
        "import std.stdio;\nvoid main() {\n  writeln(readln(), N);\n}",
        "void main() { writeln(f(), N); }",
    ),
    "dart": (
        "int f() {\n  return N;\n}",
        "import 'dart:io';\nvoid main() {\n  print([stdin.readLineSync(), N]);\n}",
        "void main() { print(f() + N); }",
    ),
    "elixir": (
        "defmodule M do\n  def f(), do: N\nend",
        'a = IO.gets("")\nIO.puts([a, N])',
        "IO.puts(M.f() + N)",
    ),
    "go": (
        "func f() int {\n\treturn N\n}",
        'package main\nimport "fmt"\n'
        "func main() {\n\ta := 0\n\tfmt.Scan(&a)\n\tfmt.Print(a + N)\n}",
        "func main() { fmt.Println(f() + N) }",
    ),
    "haskell": (
        "f :: () -> Int\nf _ = N",
        "main = do\n  a <- readLn\n  print (a + N)",
        "main = print (f () + N)",
    ),
    "java": (
        "class P {\n  static int f() { return N; }\n}",
        "class Main {\n  public static void main(String[] a) throws Exception {\n"
        "    System.out.println(System.in.read() + N);\n  }\n}",
        "System.out.println(P.f() + N);",
    ),
    "javascript": (
        "function f() {\n  return N;\n}",
        "const a = require('fs').readFileSync(0, 'utf8');\nconsole.log(a + N);",
        "console.log(f() + N);",
    ),
    "julia": ("function f()\n  N\nend", "a = readline()\nprintln(a, N)", "println(f() + N)"),
    "lua": ("function f()\n  return N\nend", "a = io.read()\nprint(a + N)", "print(f() + N)"),
    "ocaml": (
        "let f () =\n  N",
        "let a = read_int ()\nlet () = print_int (a + N)",
        "let () = print_int (f () + N)",
    ),
    "perl": ("sub f {\n  return N;\n}", "my $a = <STDIN>;\nprint $a + N;", "print f() + N;"),
    "php": (
        "<?php\nfunction f() {\n  return N;\n}",
        "<?php\n$a = fgets(STDIN);\necho $a + N;",
        "echo f() + N;",
    ),
    "python": ("def f():\n    return N", "a = int(input())\nprint(a + N)", "print(f() + N)"),
    "r": ("f <- function() {\n  N\n}", 'a <- scan("stdin")\ncat(a + N)', "print(f() + N)"),
    "racket": (
        "(define (f)\n  N)",
        "#lang racket\n(define a (read))\n(display (+ a N))",
        "(display (+ (f) N))",
    ),
    "ruby": ("def f()\n  N\nend", "a = gets.to_i\nputs a + N", "puts f() + N"),
    "rust": (
        "fn f() -> i32 {\n    N\n}",
        'fn main() {\n    let a = std::io::stdin().lines().count();\n    print!("{}", a + N);\n}',
        'fn main() { println!("{}", f() + N); }',
    ),
    "scala": (
        "object P {\n  def f(): Int = N\n}",
        "object Main extends App {\n  println(scala.io.StdIn.readInt() + N)\n}",
        "println(P.f() + N)",
    ),
    "swift": (
        "func f() -> Int {\n  return N\n}",
        "let a = readLine()\nprint(a, N)",
        "print(f(), N)",
    ),
    "typescript": (
        "function f(): number {\n  return N;\n}",
        "const a: string = require('fs').readFileSync(0, 'utf8');\nconsole.log(a + N);",
        "console.log(f() + N);",
    ),
}


class Wanted(NamedTuple):
    kind: Kind
    code: str
    use: str


WANTED = {
    f"{type(kind).__name__}-{language}": Wanted(kind, code, use)
    for language, (function, program, use) in CODE.items()
    for kind, code in (
        (Definition("f", language=language), function),
        (Program(language=language), program),
    )
}
WANTED["Module"] = Wanted(Module(frozenset(["f"])), *CODE["python"][::2])


class WholeFile(ProjectEdits):
    def from_reply(self, reply):
        return self.read(reply, False, "answer").files.get("f.py", "")


WANTED["ProjectEdits"] = Wanted(WholeFile({"f.py": "def f(): ...\n"}), *CODE["python"][::2])
WANTED["Gap"] = Wanted(Gap("", ""), "a = [N]\nresult = sum(a)", "print(result, N)")
WANTED["Call"] = Wanted(Expression("f", is_call=True), "f([N])", "print(f(), N)")
WANTED["Value"] = Wanted(Expression("f", is_call=False), "(N, 'a')", "print(f(), N)")

# In each, {right} is the final answer, {old} another version, and {use} an example.
REPLIES = {
    "a fence": "Here it is:\n\n```{tag}\n{right}\n```\n\nIt takes constant time.",
    "a fence with no language": "```\n{right}\n```",
    "a fence in capitals, with a file's name": '```{TAG} title="answer"\n{right}\n```',
    "tildes": "~~~{tag}\n{right}\n~~~",
    "four backticks": "````{tag}\n{right}\n````",
    "fences stuck to their lines": "Here's the code: ```{tag}\n{right}```",
    "a fence in a list": "1. Save this:\n\n   ```{tag}\n{indented}\n   ```\n2. Run it.",
    "a tag for a fence": "<solution>\n{right}\n</solution>",
    "code alone": "{right}",
    "no fence": "Sure! It's short.\n\n{right}\n\nThis takes O(1) time, as it's one step.",
    "no fence, in Chinese": "代码如下\n\n{right}\n\n复杂度是 O(1)。",
    "no fence, under headings": "## Code\n\n{right}\n\nExplanation:\n\n- It takes (one) step.",
    "no closing fence": "```{tag}\n{right}\n\nThis takes constant time.",
    "no opening fence": "{right}\n```\n\nThis takes constant time.",
    "no opening fence, then an example": "{right}\n```\nUse it so:\n```{tag}\n{use}\n```",
    "no fence, then a fenced example": "{right}\n\nUse it so:\n\n```{tag}\n{use}\n```",
    "thoughts": "<think>\n```{tag}\n{old}\n```\n</think>\n```{tag}\n{right}\n```",
    "thoughts that the template opened": "Perhaps\n{old}\n</think>\n\n```{tag}\n{right}\n```",
    "a draft first": "A first try:\n```{tag}\n{old}\n```\nBetter:\n```{tag}\n{right}\n```",
    "old code last": "```{tag}\n{right}\n```\nThe original code was:\n```{tag}\n{old}\n```",
    "another way last": "```{tag}\n{right}\n```\nAlternatively:\n```{tag}\n{old}\n```",
    "a retraction": "```{tag}\n{right}\n```\nOr so:\n```{tag}\n{old}\n```\nNo, that is wrong.",
    "an example last": "```{tag}\n{right}\n```\nA quick check:\n```{tag}\n{use}\n```",
    "an example last, with no words": "```{tag}\n{right}\n```\n```{tag}\n{use}\n```",
    "an example first": "It is used so:\n```{tag}\n{use}\n```\nThe code:\n```{tag}\n{right}\n```",
    "output last": "```{tag}\n{right}\n```\nOutput:\n```\n9797\n```\n```text\n{old}\n```",
    "a command last": "```{tag}\n{right}\n```\nRun it:\n```console\necho 9797 | ./run\n```",
    "a line quoted": "```{tag}\n{right}\n```\nThe heart of it is\n```{tag}\n{line}\n```",
    "a repeat cut off": "```{tag}\n{right}\n```\nOnce more:\n```{tag}\n{half}",
    "an end token": "```{tag}\n{right}\n```<|im_end|>\n<|im_start|>user\n```{tag}\n{old}\n```",
    "an end token, with no fence": "{right}<|endoftext|>{old}",
    "end tokens in the words": "To return `</s>`, <eos> or <s>a</s> text:\n```{tag}\n{right}\n```",
    "end tokens in a comment": "```{tag}\n{commented}\n```",
    "Windows line endings": "Here:\r\n```{tag}\r\n{windows}\r\n```\r\n",
}


def reply(layout, wanted):
    language = LANGUAGES[wanted.kind.language]
    right, old = (numbered(wanted.code, number) for number in (RIGHT, OLD))
    first, _, rest = right.partition("\n")
    remark = " return <s>a</s>, then <|im_end|> and </s> ".join(language.comment)
    return layout.format(
        tag=language.tags[0],
        TAG=language.tags[0].upper(),
        right=right,
        old=old,
        use=numbered(wanted.use, SHOWN),
        indented="   " + right.replace("\n", "\n   "),
        windows=right.replace("\n", "\r\n"),
        line=next(line for line in right.split("\n") if RIGHT in line),
        half=right[: right.index(RIGHT)],
        commented=f"{first}\n    {remark}\n{rest}",
    )


def numbered(code, number):
    return re.sub(r"\bN\b", number, code)


def words(code):
    return [word for line in code.split("\n") if "<s>" not in line for word in line.split()]


def test_reading_a_python_function_loads_no_other_reader():
    script = """
import sys
from redraft.extraction.kinds import Definition
assert Definition("f").from_reply("def f(): return 1")
print([name for name in sys.modules if "tree_sitter" in name or "polyglot" in name])
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert done.stdout == "[]\n", done.stderr


def test_every_language_is_in_the_table():
    assert CODE.keys() == LANGUAGES.keys()


@pytest.mark.parametrize("name", WANTED)
def test_the_final_answer_is_found(name):
    wanted = WANTED[name]
    found = {
        case: wanted.kind.from_reply(reply(layout, wanted)) for case, layout in REPLIES.items()
    }
    right = words(numbered(wanted.code, RIGHT))
    # A heading reads as a comment where comments begin with its sign.
    misread = {
        case: code for case, code in found.items() if words(code.replace("## Code", "")) != right
    }
    assert not misread


@pytest.mark.parametrize("name", WANTED)
def test_a_kind_that_has_been_used_still_pickles(name):
    wanted = WANTED[name]
    text = reply(REPLIES["a fence"], wanted)
    code = wanted.kind.from_reply(text)
    assert pickle.loads(pickle.dumps(wanted.kind)).from_reply(text) == code


@pytest.mark.parametrize("name", WANTED)
@pytest.mark.parametrize("text", ["", "I can't help with that (sorry).", "```\n```", "<think>f()"])
def test_a_reply_with_no_code_gives_none(name, text):
    assert WANTED[name].kind.from_reply(text) == ""


@pytest.mark.parametrize(
    "text",
    [
        "[ANSWER]\nassert f('a == b', 2) == ['[x]', 1]\n[/ANSWER]",
        "[ANSWER] assert ['[x]', 1] == f('a == b', 2), 'why' [/ANSWER] Done.",
        "assert f(0) == 0 fails.\n[ANSWER]\n```python\nassert f('a == b', 2) == ['[x]', 1]\n```",
        "[ANSWER]assert f(0) == 0[/ANSWER] No:\n[ANSWER]f('a == b', 2) == ['[x]', 1][/ANSWER]",
        "[ANSWER]assert f('a == b', 2) == ['[x]', 1][/ANSWER]\nI used the [ANSWER] tags.",
        "<think>[ANSWER]f(0) == 0[/ANSWER]</think>assert f('a == b', 2) == ['[x]', 1]\n[/ANSWER]",
        "```python\ndef f(a, b):\n    return 0\nassert f('a == b', 2) == ['[x]', 1]  # so\n```",
        "It's not `assert f(??) == 1` but `assert f('a == b', 2) == ['[x]', 1]`. That's all.",
    ],
)
def test_either_side_of_an_assertion(text):
    sides = [Expression("f", is_call).from_reply(text) for is_call in (True, False)]
    assert sides == ["f('a == b', 2)", "['[x]', 1]"]


@pytest.mark.parametrize("value", ["'[ANSWER]</s>'", "'<think>'", "''", "None", "-1", "{1: (2,)}"])
def test_a_value_alone_is_taken_as_it_is(value):
    assert Expression("f", is_call=False).from_reply(f" {value}\n") == value


def test_a_broken_final_answer_does_not_give_way_to_a_draft():
    text = "Perhaps `assert f(1) == 2`.\n[ANSWER]assert f(1) == [3[/ANSWER]"
    assert Expression("f", is_call=False).from_reply(text) == "assert f(1) == [3"


def fenced(*parts, tag="python"):
    """Words and code in turn."""
    pairs = zip(parts[::2], parts[1::2], strict=True)
    return "\n".join(f"{words}\n```{tag}\n{code}\n```" for words, code in pairs)


SUM = "n = int(input())\nprint(sum(map(int, input().split())))"
HELPER = "def total(words):\n    return sum(map(int, words))"
MAIN = "input()\nprint(total(input().split()))"
FUNCTION = "def main():\n    print(input())"


@pytest.mark.parametrize(
    ("parts", "program"),
    [
        (("", SUM, "Put this on top:", "import sys\ninput = sys.stdin.readline"), SUM),
        (("", SUM, "Tip: to see what is read,", "print(input())"), SUM),
        (("", SUM, "For many lines:", "for _ in range(n):\n    print(input())"), SUM),
        (("", SUM, "", "import sys, io\nsys.stdin = io.StringIO('1')\nprint(input())"), SUM),
        (("", SUM, "", "# read three numbers\nprint(sum([1, 2, 3]))"), SUM),
        (("", SUM, "That is too slow. Use the formula:", "print(input())"), "print(input())"),
        (
            ("", SUM, "The corrected program:", "n = int(input())\nn += 1"),
            "n = int(input())\nn += 1",
        ),
        (("", SUM, "", SUM.replace("n =", "n = (")), SUM.replace("n =", "n = (")),
        (("", SUM, "", SUM.replace("sum", "summ")), SUM.replace("sum", "summ")),
        (("", f"{SUM}\nprint(n)", "Without the last line:", SUM), SUM),
        (("", HELPER, "", MAIN), f"{HELPER}\n{MAIN}"),
        (("", MAIN, "It uses this:", HELPER), f"{HELPER}\n{MAIN}"),
        (("", f"{HELPER}\nprint(total('1'))", "", MAIN), f"{HELPER}\n{MAIN}"),
        (("", HELPER, "", MAIN, "", "print(total('12'))"), f"{HELPER}\n{MAIN}"),
        (("", HELPER, "", MAIN, "All together:", f"{HELPER}\n\n{MAIN}"), f"{HELPER}\n\n{MAIN}"),
        (("", FUNCTION, "", "main()"), f"{FUNCTION}\nmain()"),
        (("First", SUM.split("\n")[0], "Then the sum:", SUM.split("\n")[1]), SUM),
        (
            ("", "a = list(input())", "", "a.sort()", "", "print(a)"),
            "a = list(input())\na.sort()\nprint(a)",
        ),
        (
            ("", "from math import *", "", "print(sqrt(int(input())))"),
            "from math import *\nprint(sqrt(int(input())))",
        ),
        (("", "n = input()", "That gives text, so convert it:", SUM), SUM),
        (
            ("", f"def total(words):\n    return 0\n{MAIN}", "The fixed helper:", HELPER),
            f"{HELPER}\n{MAIN}",
        ),
    ],
)
def test_a_program_among_other_blocks(parts, program):
    assert Program().from_reply(fenced(*parts)).strip() == program


@pytest.mark.parametrize(
    ("language", "first", "second"),
    [
        (
            "cpp",
            "#include <iostream>\nint twice(int a) { return 2 * a; }",
            "int main() { int a; std::cin >> a; std::cout << twice(a); }",
        ),
        (
            "go",
            'package main\nimport "fmt"\nfunc twice(a int) int { return 2 * a }',
            "func main() { a := 0; fmt.Scan(&a); fmt.Print(twice(a)) }",
        ),
        (
            "javascript",
            "const twice = (a) => 2 * a;",
            "console.log(twice(require('fs').readFileSync(0)));",
        ),
        ("javascript", "const a = require('fs').readFileSync(0);", "console.log(2 * a);"),
        ("ruby", "def twice(a)\n  2 * a\nend", "puts twice(gets.to_i)"),
    ],
)
def test_a_program_in_two_blocks_is_joined_in_any_language(language, first, second):
    text = fenced("First:", first, "And the rest:", second, tag=language)
    assert Program(language=language).from_reply(text) == f"{first}\n{second}\n"


@pytest.mark.parametrize(
    ("language", "code"),
    [
        ("python", 'print("<s>" + input() + "</s>", "<|endoftext|>\\n", """\n```\n</s>\n""")'),
        ("javascript", "console.log(`<s>${process.argv}</s>`, '<|im_end|>\\n', `a\n</b></s>`);"),
        ("rust", '/// ```\n/// main()\n/// ```\nfn main() { print!("</code>"); }'),
        ("java", "/**\n * <pre>a</pre>\n * ```\n */\nclass Main {}"),
        ("php", "<?php\necho <<<END\n<s>$argv[0]</s>\nEND;"),
        ("bash", "cat <<END\nIt is $1.\nEND"),
    ],
)
def test_markup_inside_code_is_code(language, code):
    for text in (fenced("Here:", code, tag=language), code):
        assert Program(language=language).from_reply(text) == f"{code}\n"


def test_a_broken_line_of_a_program_with_no_fence_is_not_dropped():
    code = "n = int(input())\nfor i in range(n)\n    pass\nprint n"
    assert Program().from_reply(f"Here it is.\n\n{code}\n\nThat is all.") == f"{code}\n"


@pytest.mark.parametrize(
    "body", ["class Counter {\n  next() { return 1; }\n}", "  next() { return 1; }"]
)
def test_a_prompt_may_open_a_class(body):
    kind = Definition("Counter", "// Counts.\nclass Counter {", language="javascript")
    text = fenced("", body, "Use it so:", "console.log(new Counter().next());", tag="js")
    assert kind.from_reply(text) == "class Counter {\n  next() { return 1; }\n}"


@pytest.mark.parametrize("start", ['def f():\n    """Doc."""', 'def f():\n    """Doc."""\n'])
@pytest.mark.parametrize("completion", ["    return 1", "\n    return 1"])
def test_a_completion_gets_a_line_of_its_own_however_the_prompt_ended(start, completion):
    assert joined(start, completion, "python") == 'def f():\n    """Doc."""\n    return 1'


@pytest.mark.parametrize(
    ("code", "patch", "patched"),
    [
        ("x = 10\n", "@@ -1 +1 @@\n-x = 1\n+x = 2\n", ""),
        ("xx = 1\nx = 10\nx = 1\n", "@@ -1 +1 @@\n-x = 1\n+x = 2\n", "xx = 1\nx = 10\nx = 2\n"),
        ("a\nb\na\n", "@@ -3 +3 @@\n-a\n+c\n", "a\nb\nc\n"),
        ("a\nb\n", "@@ -1,0 +2 @@\n+c\n", "a\nc\nb\n"),
        ("a\n\nb\nc", "@@ @@\n a\n\n-b\n@@ -9 +9 @@\n-c\n+d\n\\ No newline", "a\n\nd"),
        ("a\n", "no hunk", ""),
    ],
)
def test_a_hunk_matches_whole_lines(code, patch, patched):
    assert apply_hunks(code, patch) == patched
