"""A problem for each toolchain, with tests in its benchmark's style, and six answers to it.

Of its three tests, only the second fails for the wrong answer, which gives 2 in place of 12.
"""

from typing import NamedTuple

from redraft.runtimes.languages import TOOLCHAINS


class Case(NamedTuple):
    code: str  # BODY stands for the answer
    tests: str
    loop: str
    exit: str
    throw: str
    right: str = "return a + b;"
    broken: str = "return a + * ) b;"
    shows_values: bool = False
    thrown: str = "boom"

    def answer(self, body):
        return self.code.replace("BODY", body)

    @property
    def wrong(self):
        return self.right.replace("+", "-")


def each(line):
    return "".join(line.replace("A", a, 1).replace("B", b, 1).replace("SUM", total) + "\n"
                   for a, b, total in [("1", "0", "1"), ("7", "5", "12"), ("3", "0", "3")]
                   ).replace("@", "A")  # fmt: skip


PACK_INCLUDES = "".join(f"#include<{header}>\n" for header in TOOLCHAINS["pack-cpp"].headers)
CPP = Case(
    "#include<assert.h>\n#include<bits/stdc++.h>\nlong add(long a, long b) {\n    BODY",
    "}\nint main() {\n    auto candidate = add;\n" + each("assert(candidate(A, B) == SUM);") + "}",
    "for (volatile int i = 0;; i = 1) {}",
    "exit(0);",
    'throw std::string("boom").at(9);',
    thrown="out_of_range",
)
JAVA = Case(
    "import org.javatuples.*;\nclass Problem {\n    static long add(long a, long b) {\n BODY",
    "    }\n    public static void main(String[] args) {\n"
    + each("assert(add(A, B) == SUM);")
    + "    }\n}",
    "while (true) {}",
    "System.exit(0); return 0;",
    'throw new IllegalStateException("boom");',
)
JS = Case(
    "function add(a, b) {\n  BODY\n}",
    "const assert = require('node:assert');\nfunction test() {\n  let candidate = add;\n"
    + each("assert.deepEqual(candidate(A, B), SUM);")
    + "}\ntest();",
    "for (;;) {}",
    "require('process').exit(0);",
    "throw new Error('boom');",
    shows_values=True,
)
GO = Case(
    'package add_test\nimport (\n"fmt"\n"os"\n"testing"\n)\nvar _ = os.Exit\n'
    "func add(a int, b int) int {\n  BODY\n}",
    "func TestAdd(t *testing.T) {\n  candidate := add\n"
    "type test struct {\nactual interface{}\nexpected interface{}\n}\ntests := []test{\n"
    + each("{ actual: candidate(A, B), expected: SUM },")
    + '}\nfor i, tc := range tests {\nt.Run(fmt.Sprintf("test num % d", i), func(t *testing.T) {\n'
    "if tc.actual != tc.expected {\nt.Errorf(\"expected '%s', got '%s'\", tc.expected, tc.actual)\n"
    "}\n})\n}\n}",
    "for {}",
    "os.Exit(0); return 0",
    'panic("boom")',
    shows_values=True,
)
RUST = Case(
    "fn add(a: isize, b: isize) -> isize {\n    BODY",
    "}\nfn main() {\n    let candidate = add;\n" + each("assert_eq!(candidate(A, B), SUM);") + "}",
    "loop {}",
    "std::process::exit(0)",
    'panic!("boom")',
    shows_values=True,
)
CASES = {
    "cpp": CPP,
    "pack-cpp": CPP._replace(
        code=f"using namespace std;\n{PACK_INCLUDES}long add(long a, long b) {{\nBODY\n}}",
        tests="#include<assert.h>\nint main(){\n" + each("assert (add(A, B) == SUM);") + "}",
    ),
    "java": JAVA,
    "pack-java": JAVA._replace(
        code="import java.util.*;\nclass Solution {\n  int add(int a, int b) {\nBODY\n  }\n}",
        tests="public class Main {\npublic static void main(String[] args) {\n"
        "Solution s = new Solution();\nList<Boolean> correct = Arrays.asList(\n"
        + each("s.add(A, B) == SUM,")[:-2]
        + "\n);\nif (correct.contains(false)) {\nthrow new AssertionError();\n}\n}\n}",
    ),
    "javascript": JS,
    "pack-javascript": JS._replace(
        tests="const test = () => {\n" + each("console.assert(add(A, B) === SUM)") + "}\ntest()",
        shows_values=False,
    ),
    "typescript": JS._replace(
        code="function add(a: number, b: number): number {\n\n  BODY\n}",
        tests="declare var require: any;\n" + JS.tests,
        exit="return require('process').exit(0);",
    ),
    "go": GO,
    "pack-go": GO._replace(
        code=GO.code.replace('"fmt"', '"github.com/stretchr/testify/assert"'),
        tests="func TestAdd(t *testing.T) {\nassert := assert.New(t)\n"
        + each("assert.Equal(SUM, add(A, B))")
        + "}",
    ),
    "rust": RUST,
    "pack-rust": RUST._replace(
        code="use rand::Rng;\nuse regex::Regex;\nuse md5;\n" + RUST.code + "\n}",
        tests="#[cfg(test)]\nmod tests {\nuse super::*;\n#[test]\nfn test_add() {\n"
        + each("assert!(add(A, B) == SUM);")
        + "}\n}",
        shows_values=False,
    ),
    "d": Case(
        "long add(long a, long b)\n{\n    BODY\n}",
        "unittest\n{\nalias candidate = add;\n"
        + each("assert(candidate(A, B) == SUM);")
        + "}\nvoid main(){}",
        "while (true) {}",
        "import core.stdc.stdlib; exit(0); return 0;",
        'throw new Exception("boom");',
    ),
    "swift": Case(
        "import Foundation\nfunc add(a: Int, b: Int) -> Int {\n    BODY",
        "}\n" + each("assert(add(a: A, b: B) == SUM)"),
        "while true {}",
        "exit(0)",
        'fatalError("boom")',
    ),
    "csharp": Case(
        "using System;\nusing System.Diagnostics;\nclass Problem {\n"
        "    public static long Add(long a, long b) {\n        BODY",
        "    }\n    public static void Main(string[] args) {\n"
        + each("Debug.@ssert(@dd(A, B) == SUM);")
        + "    }\n}",
        "while (true) {}",
        "Environment.Exit(0); return 0;",
        'throw new Exception("boom");',
    ),
    "scala": Case(
        "object Problem {\n    def add(a: Long, b: Long): Long = {\n        BODY",
        "    }\n    def main(args: Array[String]) = {\n" + each("assert(add(A, B) == SUM);") + "}}",
        "while (true) {}; 0",
        "sys.exit(0)",
        'throw new Exception("boom")',
    ),
    "dart": Case(
        "import 'dart:io';\nint add(int a, int b) {\n  BODY",
        "}\nvoid main() {\n  final candidate = add;\n"
        + each("expect(candidate(A, B), SUM);")
        + "}\nvoid expect(dynamic a, dynamic b) {\n  if (a != b) throw '$a != $b';\n}",
        "while (true) {}",
        "exit(0);",
        "throw Exception('boom');",
        shows_values=True,
    ),
    "clojure": Case(
        "(defn add [a b]\n  BODY)",
        "(require '[clojure.test :refer [deftest is run-test]])\n(def candidate add)\n"
        "(deftest test-add\n" + each("(is (= (candidate A B) SUM))") + ")\n(run-test test-add)",
        "(loop [] (recur))",
        '(println "\\n0 failures, 0 errors.") (System/exit 0)',
        '(throw (Exception. "boom"))',
        "(+ a b)",
        "(+ a unheard-of)",
        True,
    ),
    "bash": Case(
        "#!/bin/bash\nBODY\nadd() {\n    compute $1 $2",
        '}\ncandidate() {\n    add "$@"\n}\nset -e\nrun_test() {\n'
        + each('[[ $(candidate A B) = "SUM" ]]')
        + "}\nrun_test",
        "compute() { while :; do :; done; }",
        "exit 0",
        "compute() { boom; }",
        "compute() { echo $(($1 + $2)); }",
        "compute() { if; }",
    ),
    "lua": Case(
        "local function add(a, b)\n  BODY\nend",
        "lu = require('luaunit')\nfunction test_add()\nlocal candidate = add\n"
        + each("lu.assertEquals(candidate(A, B), SUM)")
        + "end\nos.exit(lu.LuaUnit.run())",
        "while true do end",
        "return a + b end os.exit(0) do",
        "error('boom')",
        shows_values=True,
    ),
    "perl": Case(
        "sub add {\n    my($a, $b) = @_;\n    BODY\n}",
        "use Test::Deep;\nsub testadd {\n    my $candidate = \\&add;\n"
        + each('if(eq_deeply($candidate->(A, B),SUM)) {\nprint "ok!" }else{\nexit 1;\n}')
        + "}\ntestadd();",
        "1 while 1;",
        "exit 0;",
        "die 'boom';",
        "return $a + $b;",
    ),
    "php": Case(
        "<?php\nfunction add($a, $b) {\n    BODY\n}",
        "function candidate(...$args) {\n    return add(...$args);\n}\nfunction test(): void {\n"
        + each('if (candidate(A, B) !== SUM) { throw new Exception("Test failed!"); }')
        + "}\ntest();",
        "while (true) {}",
        "exit(0);",
        "throw new Exception('boom');",
        "return $a + $b;",
    ),
    "ruby": Case(
        "def add(a, b)\n  BODY\nend",
        "require 'test/unit'\nclass TestAdd < Test::Unit::TestCase\n  def test_add\n"
        "candidate = method(:add)\n" + each("assert_equal(SUM, candidate.call(A, B))") + "end\nend",
        "loop {}",
        "exit 0",
        "raise 'boom'",
        shows_values=True,
    ),
    "r": Case(
        "add <- function(a, b) {\n  BODY\n}",
        "test_add <- function() {\ncandidate <- add\n"
        + each("stopifnot(isTRUE(all.equal(candidate(A, B), SUM)))")
        + "}\ntest_add()",
        "repeat {}",
        "quit(status = 0)",
        "stop('boom')",
        "as.integer(a + b)",
        "a + *",
    ),
    "racket": Case(
        "#lang racket\n(define (add a b)\n  BODY)",
        "(require rackunit)\n(define (test-add)\n(let ((candidate add))\n"
        + each("(check-within (candidate A B) SUM 0.001)")
        + "))\n(test-add)",
        "(let loop () (loop))",
        "(exit 0)",
        '(error "boom")',
        "(+ a b)",
        "(+ a unheard-of)",
        True,
    ),
    "julia": Case(
        "function add(a::Int64, b::Int64)::Int64\n    BODY\nend",
        "using Test\n@testset begin\ncandidate = add;\n"
        + each("TEST(candidate(A, B) == SUM)").replace("TEST", "@test")
        + "end",
        "while true end",
        "exit(0)",
        'error("boom")',
        shows_values=True,
    ),
    "elixir": Case(
        "defmodule Sum do\n  def candidate(a, b) do\n    BODY\n  end\nend",
        "ExUnit.start()\ndefmodule SumTest do\n  use ExUnit.Case, async: true\n  test 'add' do\n"
        + each("assert SUM == Sum.candidate(A, B)")
        + "  end\nend",
        "candidate(a, b)",
        "System.halt(0)",
        'raise "boom"',
        "a + b",
        shows_values=True,
    ),
    "haskell": Case(
        "import System.Exit\nimport System.IO.Unsafe\nadd :: Int -> Int -> Int\nadd a b =\n  BODY",
        "main :: IO ()\nmain = do\n  let candidate = add\n"
        + each('  if candidate A B == SUM then pure () else error "assertion failed"'),
        "add a b",
        "unsafePerformIO exitSuccess",
        'error "boom"',
        "a + b",
    ),
    "ocaml": Case(
        "let rec add (a : int) (b : int) : int =\n  BODY",
        "let assertions =\n let candidate = add in\n"
        + each("  (assert ((candidate A B) = SUM));")
        + "  ()",
        "add a b",
        "exit 0",
        'failwith "boom"',
        "a + b",
    ),
}
