"""One problem, `plus(a, b)`, as MultiPL-E and HumanEvalPack would write it in each language."""

from typing import NamedTuple

import pytest

from redraft.runtimes.languages import LANGUAGES
from tests.benchmarks.specimens.specimen import Specimen
from tests.commands import text_of
from tests.needs import require

DESCRIPTION = "Gives the sum."


class Written(NamedTuple):
    prompt: str
    body: str  # continues the prompt; a wrong one has `-` for ` + `
    tests: str
    stops: tuple = ("\n}",)
    closing: str = ""  # what the tests supply, and a whole answer has


def _braces(prompt, body, tests, stops=("\n}",), brace="}"):
    return Written(prompt, body, f"{brace}\n{tests}", stops, f"\n{brace}")


def _in_class(prompt, body, tests):
    written = _braces(prompt, body, f"{tests}\n}}\n", ("\n    }\n",), "    }")
    return written._replace(closing="\n    }\n}")


_NODE = "const assert = require('node:assert');\nfunction test() {\n  assert.deepEqual(plus(2, 3),5);\n}\ntest();"  # noqa: E501
MULTIPLE = {
    "python": Written(
        'def plus(a: int, b: int) -> int:\n    """Sum"""\n',
        "    return a + b",
        "def check(candidate):\n    assert candidate(2, 3) == 5\n\ncheck(plus)\n",
        ("\ndef",),
    ),
    "bash": _braces(
        "#!/bin/bash\n# Sum\nplus() {\n",
        "    echo $(($1 + $2))",
        'set -e\nrun_test() {\n    [[ $(plus "2" "3") = "5" ]]\n}\n\nrun_test',
    ),
    "clojure": Written(
        '(defn plus\n  "Sum"\n  [a b]\n  ',
        "( + a b))",
        "(require '[clojure.test :refer [deftest is run-test]])\n"
        "(deftest test-plus\n  (is (= (plus 2 3) 5)))\n(run-test test-plus)",
        ("\n(",),
    ),
    "cpp": _braces(
        "#include<assert.h>\n#include<bits/stdc++.h>\n// Sum\nlong plus(long a, long b) {\n",
        "    return a + b;",
        "int main() {\n    assert(::plus(2, 3) == 5);\n}\n",
    ),
    "csharp": _in_class(
        "using System;\nusing System.Diagnostics;\nclass Problem {\n    // Sum\n"
        "    public static long plus(long a, long b) {\n",
        "        return a + b;",
        "    public static void Main(string[] args) {\n    Debug.Assert(plus(2, 3) == 5);\n    }",
    ),
    "d": Written(
        "import std.math;\n/*\nSum\n*/\nlong plus(long a, long b) \n",
        "{\n    return a + b;\n}",
        "unittest\n{\n    assert(plus(2, 3) == 5);\n}\nvoid main(){}",
        ("\n\n",),
    ),
    "dart": _braces(
        "//Sum\nint plus(int a, int b) {\n",
        "  return a + b;",
        "void main() {\n  expect(plus(2, 3), 5);\n}\n\n"
        "void expect(dynamic a, dynamic b) {\n  if (a != b) throw '$a != $b';\n}",
    ),
    "elixir": Written(
        "# Sum\n\ndefmodule HumanEval do\n  def candidate(a, b), do: plus(a, b)\n"
        "  def plus(a, b) do\n    ",
        "a + b\n  end\nend",
        "ExUnit.start()\ndefmodule HumanEvalTest do\n  use ExUnit.Case, async: true\n"
        '  test "plus" do\n    assert 5 == HumanEval.candidate(2, 3)\n  end\nend\n',
        ("\n\n",),
    ),
    "go": Written(
        'package plus_test\n\nimport (\n    "testing"\n    "fmt"\n)\n\n// Sum\n'
        "func plus(a int, b int) int {\n",
        "    return a + b\n}",
        "func TestPlus(t *testing.T) {\n"
        '\tif got := fmt.Sprint(plus(2, 3)); got != "5" {\n'
        "\t\tt.Errorf(\"expected '5', got '%s'\", got)\n\t}\n}\n",
        ("\nfunc",),
    ),
    "haskell": Written(
        "-- | Sum\nplus :: Int -> Int -> Int\nplus a b =",
        " a + b",
        '\nmain :: IO ()\nmain = do\n  if plus 2 3 == 5 then pure () else error "assertion failed"',
        ("\n\n",),
    ),
    "java": _in_class(
        "import java.util.*;\nclass Problem {\n    // Sum\n"
        "    public static long plus(long a, long b) {\n",
        "        return a + b;",
        "    public static void main(String[] args) {\n    assert(plus(2, 3) == 5);\n    }",
    ),
    "javascript": Written("//Sum\nfunction plus(a, b){\n", "  return a + b;\n}", _NODE, ("\n//",)),
    "julia": Written(
        '"""Sum"""\nfunction plus(a::Int64, b::Int64)::Int64 \n',
        "    return a + b\nend",
        "using Test\n\n@testset begin\n\t@test(plus(2, 3) == 5)\nend\n",
        ("\n\n",),
    ),
    "lua": Written(
        "-- Sum\nlocal function plus(a, b)\n",
        "    return a + b\nend",
        "lu = require('luaunit')\nfunction test_plus()\n    lu.assertEquals(plus(2, 3), 5)\nend\n"
        "os.exit(lu.LuaUnit.run())",
        ("\n\n",),
    ),
    "ocaml": Written(
        "(**Sum\n*)\nlet plus (a : int) (b : int) : int =",
        "\n  a + b",
        "\nlet assertions =\n  (assert ((plus 2 3) = 5));\n  ()\n",
        ("\n\n",),
    ),
    "perl": Written(
        "# Sum\nsub plus {\n    my($x, $y) = @_;\n",
        "    return $x + $y;\n}",
        "use Test::Deep;\nsub testhumaneval {\n        if(eq_deeply(plus(2, 3),5)) {\n"
        '        print "ok!" }else{\n        exit 1;\n        }\n}\n\ntesthumaneval();',
        ("\nsub",),
    ),
    "php": Written(
        "<?php\n// Sum\nfunction plus($a, $b) {\n",
        "    return $a + $b;\n}",
        "function test(): void {\n"
        '    if (plus(2, 3) !== 5) { throw new Exception("Test failed!"); }\n}\n\ntest();',
        ("\nfunction",),
    ),
    "r": Written(
        "# Sum\nplus <- function(a, b) {",
        "\n  a + b\n}",
        "test <- function() {\n    stopifnot(isTRUE(all.equal(plus(2, 3), 5)))\n}\ntest()",
        ("\n#",),
    ),
    "racket": Written(
        "#lang racket\n\n;; Sum\n(define (plus a b)\n",
        "  ( + a b))",
        "(require rackunit)\n(check-within (plus 2 3) 5 0.001)",
        ("\n(",),
    ),
    "ruby": Written(
        "# Sum\ndef plus(a, b)\n",
        "  a + b\nend",
        "require 'test/unit'\nclass TestPlus < Test::Unit::TestCase\n  def test_plus\n"
        "    assert_equal(5, plus(2, 3))\n  end\nend\n",
        ("\n\n",),
    ),
    "rust": _braces(
        "/// Sum\nfn plus(a: isize, b: isize) -> isize {\n",
        "    a + b",
        "fn main() {\n    assert_eq!(plus(2, 3), 5);\n}\n",
    ),
    "scala": _in_class(
        "import scala.math._\nobject Problem {\n    // Sum\n"
        "    def plus(a : Long, b : Long) : Long = {\n",
        "        a + b",
        "    def main(args: Array[String]) = {\n    assert(plus(2, 3) == 5);\n    }",
    ),
    "swift": _braces(
        "\n/// Sum\nfunc plus(a: Int, b: Int) -> Int {\n",
        "    return a + b",
        "assert(plus(a: 2, b: 3) == 5)",
    ),
    "typescript": Written(
        "//Sum\nfunction plus(a: number, b: number): number {\n",
        "  return a + b;\n}",
        f"declare var require: any;\n{_NODE}",
        ("\n//",),
    ),
}
PACK = {
    "python": Written(
        "def plus(a, b):\n",
        "    return a + b\n",
        "def check(plus):\n    assert plus(2, 3) == 5\n\ncheck(plus)",
    ),
    "cpp": Written(
        "#include<stdio.h>\nusing namespace std;\nint sum(int a,int b){\n",
        "    return a + b;\n}\n",
        "#undef NDEBUG\n#include<assert.h>\nint main(){\n    assert (sum(2, 3) == 5);\n}\n",
    ),
    "java": Written(
        "import java.util.*;\n\nclass Solution {\n    public int plus(int a, int b) {\n",
        "        return a + b;\n    }\n}",
        "public class Main {\n    public static void main(String[] args) {\n"
        "        if (new Solution().plus(2, 3) != 5) {\n"
        "            throw new AssertionError();\n        }\n    }\n}",
    ),
    "go": Written(
        "\nfunc Plus(a int, b int) int {\n",
        "    return a + b\n}\n",
        "func TestPlus(t *testing.T) {\n    assert := assert.New(t)\n"
        "    assert.Equal(5, Plus(2, 3))\n}\n",
    ),
    "rust": Written(
        "\nuse std::{cmp::{max, self}, collections::HashMap};\nuse regex::Regex;\n\n"
        "fn plus(a: i32, b: i32) -> i32 {\n",
        "    a + b\n}\n",
        "#[cfg(test)]\nmod tests {\n    use super::*;\n    #[test]\n    fn test_plus() {\n"
        "        assert_eq!(plus(2, 3), 5);\n    }\n}\n",
    ),
    "javascript": Written(
        "const plus = (a, b) => {\n",
        "  return a + b\n}\n",
        "const testPlus = () => {\n  console.assert(plus(2, 3) === 5)\n}\n\ntestPlus()\n",
    ),
}
GO_SETUP = 'package main\n\nimport (\n    "testing"\n    "github.com/stretchr/testify/assert"\n)\n'


def mistaken(code):
    return code.replace(" + ", " - ")


def reply(language, code):
    return f"Here it is:\n\n```{LANGUAGES[language].tags[0]}\n{code}\n```\n\nThat is all."


def multiple_row(language, name="HumanEval_7_plus"):
    written = MULTIPLE[language]
    columns = {"prompt": written.prompt, "tests": written.tests, "stop_tokens": written.stops}
    return {"name": name, **columns}


def pack_row(language, number=0):
    written = PACK[language]
    comment = {"python": "# Sum\n", "rust": "fn main(){}\n"}.get(language, "// Sum\n")
    return {
        "task_id": f"Pack/{number}",
        "prompt": comment + written.prompt,
        "declaration": written.prompt,
        "canonical_solution": written.body,
        "buggy_solution": mistaken(written.body),
        "test": written.tests,
        "instruction": "Write the sum. ",
        "docstring": "The sum of two numbers.",
        "test_setup": GO_SETUP if language == "go" else "",
    }


def _specimen(task, row, written, **more):
    whole = written.prompt + written.body + written.closing
    right, wrong = (reply(task.language, code) for code in (whole, mistaken(whole)))
    joint = written.prompt.removeprefix(written.prompt.rstrip())  # a model gets it stripped
    return Specimen(
        [[row]],
        right,
        wrong,
        joint + written.body,
        feedback=("5",) if task.language != "java" or "multiple" in task.name else ("Assertion",),
        marks=(pytest.mark.toolchain,) if task.needs else (),
        set_up=lambda request: require(*task.needs),
        **more,
    )


def _multiple(task):
    written = MULTIPLE[task.language]
    return _specimen(task, multiple_row(task.language), written, raw_prompt=written.prompt.strip())


def _pack(task):
    def describe(request):
        return DESCRIPTION if "Describe what" in text_of(request) else None

    return _specimen(task, pack_row(task.language), PACK[task.language], other_reply=describe)


def _describe(task):
    return Specimen([[pack_row(task.language)]], DESCRIPTION, "", DESCRIPTION)


SPECIMENS = {
    "multiple-*": _multiple,
    "humanevalexplaindescribe-*": _describe,
    "humanevalexplainsynthesize-*": _pack,
    "humanevalsynthesize-*": _pack,
    "humanevalfix*": _pack,
}
