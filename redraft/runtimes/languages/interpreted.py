"""The languages that run from their source."""

from dataclasses import replace

from redraft.runtimes.grammars import Grammar
from redraft.runtimes.languages.language import Language
from redraft.runtimes.toolchains import FailurePatterns, Packages, Probe, Toolchain, words

PYTHON = Language(
    "Python",
    ("python", "py", "python3"),
    suffix="py",
    comment=("#", ""),
    grammar=Grammar(signature=r"def (\w+)"),  # its replies have an extractor of their own
    toolchain=Toolchain(
        "python",
        Packages("python"),
        "program.py",
        run=(),
        seconds=15,
        version="",
        probe=Probe("def add(a, b):\n    return a + b", "assert add(2, 3) == 5"),
        failures=FailurePatterns(
            "^AssertionError", syntax=r"\A  File .*\n(?: .*\n)*(?:Syntax|Indent|Tab)"
        ),
        guests=("launcher.py",),
    ),
)

BASH = Language(
    "Bash",
    ("bash", "sh", "shell", "zsh"),
    suffix="sh",
    comment=("#", ""),
    grammar=Grammar(filler="_end() { :"),
    toolchain=Toolchain(
        "bash",
        Packages("bash", ("bash", "awk", "bc"), ("bash", "mawk", "bc"), ("bash", "gawk", "bc")),
        "program.sh",
        run=words("env BASH_ENV=./finish.bash bash <file>"),
        seconds=15,
        version="bash --version",
        probe=Probe('add() { echo "$1 + $2" | bc | awk 1; }', 'set -e\n[[ $(add 2 3) = "5" ]]'),
        failures=FailurePatterns(
            "a test failed",
            syntax=r"^program\.sh: line \d+: "
            r"(?:syntax error(?: near|: unexp| in cond)|unexpected EOF)",
        ),
        finish="\nexit",
        guests=("finish.bash",),
    ),
    idle_answers=("NAME() { :; }", "NAME() { echo not the answer; false; }"),
)

LUA = Language(
    "Lua",
    ("lua",),
    suffix="lua",
    comment=("--", ""),
    grammar=Grammar(ending="end", tests="return_statement "),
    toolchain=Toolchain(
        "lua",
        Packages("lua", ("lua",), ("lua5.3", "lua-unit"), libraries=("share/lua/*/luaunit.lua",)),
        "program.lua",
        run=words("lua launcher.lua"),
        seconds=15,
        version="lua -v",
        probe=Probe(
            "local function add(a, b) return a + b end",
            "lu = require('luaunit')\nfunction test_add() lu.assertEquals(add(2, 3), 5) end\n"
            "os.exit(lu.LuaUnit.run())",
        ),
        failures=FailurePatterns(
            "^Failed tests:|assertion failed",
            values=r"expected: (?P<expected>.*?)(?:, |\n)actual: (?P<actual>.*)",
            syntax="^Syntax error",
        ),
        guests=("launcher.lua",),
    ),
    idle_answers=("function NAME() end", "function NAME() return 'not the answer' end"),
)

PERL = Language(
    "Perl",
    ("perl", "pl"),
    suffix="pl",
    comment=("#", ""),
    grammar=Grammar(
        signature=r"sub (\w+)",
        header="package_statement package \\S+;",
        definitions="use_statement ",
        epilogue="no strict; no warnings;\n",
    ),
    toolchain=Toolchain(
        "perl",
        Packages(
            "perl",
            ("perl",),
            apt=("perl", "libtest-deep-perl"),
            conda=("perl", "perl-test-deep"),
            libraries=("share/perl*/Test/Deep.pm",),
            settings=("/etc/perl",),
        ),
        "program.pl",
        run=words("perl -I. -MRedraftFinish <file>"),
        seconds=15,
        version="perl -e 'print qq(Perl $^V)'",
        probe=Probe(
            "sub add { return $_[0] + $_[1]; }",
            "use Test::Deep;\neq_deeply(add(2, 3), 5) or exit 1;",
        ),
        failures=FailurePatterns("a test failed|Failed test", syntax="^It was never run"),
        bad_stdout="ERROR",
        bad_stderr="ERROR",
        finish=";RedraftFinish::mark();",
        guests=("RedraftFinish.pm",),
    ),
    idle_answers=("sub NAME { return; }", "sub NAME { 'not the answer' }"),
)

PHP = Language(
    "PHP",
    ("php",),
    suffix="php",
    grammar=Grammar(
        header="(php_tag|text|text_interpolation) ",
        directives="declare_statement ",
        preface="<?php\n",
    ),
    toolchain=Toolchain(
        "php",
        Packages("php", ("php",), apt=("php-cli",), conda=("php",), settings=("/etc/php*",)),
        "program.php",
        run=words("php -d display_errors=stderr -d log_errors=0 <file>"),
        seconds=15,
        version="php --version",
        probe=Probe(
            "<?php\nfunction add($a, $b) { return $a + $b; }",
            'if (add(2, 3) !== 5) { throw new Exception("Test failed!"); }',
        ),
        failures=FailurePatterns(
            "Test failed|AssertionError",
            syntax="^(?:Parse error|Fatal error: (?!Uncaught|Allowed memory|Maximum))",
            ignored="^(?:Warning|Deprecated|Notice): .*",
        ),
        finish=";\\file_put_contents('php://fd/3', '<mark>');",
        exits=r"(?<![\w>$])exit(?!\(['\"])",
        edits=((r"\?>\s*\Z", ""), (r"(?m)^(\s*)exit;", r"\1exit(<exit>);")),
    ),
    idle_answers=("<?php function NAME() {}", "<?php function NAME() { return 'not the answer'; }"),
)

RUBY = Language(
    "Ruby",
    ("ruby", "rb"),
    suffix="rb",
    comment=("#", ""),
    grammar=Grammar(ending="end", imports="call require "),
    toolchain=Toolchain(
        "ruby",
        Packages("ruby", ("ruby",), apt=("ruby", "ruby-test-unit"), conda=("ruby",)),
        "program.rb",
        run=words("ruby -r ./finish.rb <file>"),
        seconds=5,
        startup_seconds=1,
        version="ruby --version",
        probe=Probe(
            "def add(a, b)\n  a + b\nend",
            "require 'test/unit'\nclass TestAdd < Test::Unit::TestCase\n"
            "  def test_add\n    assert_equal(5, add(2, 3))\n  end\nend",
        ),
        failures=FailurePatterns(
            "^Failure:",
            values=r"^<(?P<expected>(?s:.*?))>(?:\(.*\))? expected"
            r" but was\n<(?P<actual>(?s:.*?))>\S*$",
            syntax=r"\A(?=.*program\.rb:\d+: (?!in ))(?!.*:in [`'])"
            r"|^program\.rb:\d+: syntax errors? found",
            ignored=r"^.*: warning: .*\n|^ {4,}\d+: .*\n",
        ),
        finish="$redraft_loaded = true",
        guests=("finish.rb",),
    ),
    idle_answers=("def NAME(*) end", "def NAME(*) 'not the answer' end"),
)

R = Language(
    "R",
    ("r", "rscript"),
    suffix="r",
    comment=("#", ""),
    grammar=Grammar(
        signature=r"(\S+) <- function",
        imports=r"call (library|require)\(",
        variables=r"binary_operator \S+\s*(<<?-|=)",
    ),
    toolchain=Toolchain(
        "r",
        Packages("r", ("Rscript",), apt=("r-base-core",), conda=("r-base",), settings=("/etc/R",)),
        "program.r",
        run=words("Rscript <file>"),
        seconds=5,
        startup_seconds=1,
        version="Rscript --version",
        probe=Probe("add <- function(a, b) a + b", "stopifnot(isTRUE(all.equal(add(2L, 3L), 5)))"),
        failures=FailurePatterns(
            "is not TRUE|are not all TRUE", syntax="^Error: (?:unexpected|'.*' is an unr)"
        ),
        finish='base::cat("<mark>", file = "/dev/fd/3")',
        edits=((r"\b(q(?:uit)?\((?:[^()\n]*, *)?status *= *)([^,()\n]+)", r"\g<1><exit> + (\2)"),),
    ),
    idle_answers=("NAME <- function(...) NULL", "NAME <- function(...) 'not the answer'"),
)

JULIA = Language(
    "Julia",
    ("julia", "jl"),
    suffix="jl",
    comment=("#", ""),
    grammar=Grammar(
        ending="end",
        imports=r"(using|import)_statement \w+ [^.]",  # a module of its own must be defined first
        functions=r"assignment [\w!]+\(",
        leads="string_literal ",
        documentation='(?s)""".*"""',
    ),
    toolchain=Toolchain(
        "julia",
        Packages("julia", ("julia",), conda=("julia",), settings=("/etc/julia",)),
        "program.jl",
        run=words("julia --startup-file=no <file>"),
        seconds=5,
        startup_seconds=1,
        testing_seconds=4,  # it compiles its test library's reports when they are first needed
        failing_seconds=10,  # and its printing of stack traces
        version="julia --version",
        probe=Probe("add(a, b) = a + b", "using Test\n@testset begin\n@test(add(2, 3) == 5)\nend"),
        failures=FailurePatterns(
            "Test Failed|AssertionError",
            values=r"Evaluated: (?P<actual>.*) == (?P<expected>.*)",
            syntax="^ERROR: LoadError: (?:ParseError|syntax)",
            ignored=r"^ERROR: LoadError: Some tests did not pass.*\n.*",
        ),
        finish='Base.write("/dev/fd/3", "<mark>")',
        exits=r"(?<![\w.])exit",
    ),
    idle_answers=("NAME(x...) = nothing", 'NAME(x...) = "not the answer"'),
)

_SCRIPT = Grammar(
    signature=r"(?:function|const) (\w+)",
    imports=r"import_statement |(lexical|variable)_declaration \w+ [^=]+=\s*require\(",
    exported=r"export\s+(default\s+)?(?=function|const|let|var|class|async|type|interface|enum)",
    tests=r"export_statement export\s*(\{|default\s+\w+\s*;?$)",
)
_ADD = "function add(a, b) { return a + b; }"
_ASSERT = "const assert = require('node:assert');\nassert.deepEqual(add(2, 3), 5);"

_JAVASCRIPT = Toolchain(
    "javascript",
    Packages("node", ("node",), apt=("nodejs",), conda=("nodejs=20",)),
    "program.js",
    run=words("node -r ./finish.cjs <file>"),
    seconds=5,
    startup_seconds=1,
    version="node --version",
    probe=Probe(_ADD, _ASSERT),
    failures=FailurePatterns(
        "AssertionError|Assertion failed",
        values=r"^Actual: (?P<actual>.*)\nExpected: (?P<expected>.*)",
        syntax=r"^SyntaxError: .*\n(?!(?s:.*)at .*program\.js)",
    ),
    finish=";globalThis.redraftFinished();",
    guests=("finish.cjs",),
    exits=r"\bprocess\.exit",
)
JAVASCRIPT = Language(
    "JavaScript",
    ("javascript", "js", "node", "jsx"),
    suffix="js",
    grammar=_SCRIPT,
    toolchain=_JAVASCRIPT,
    pack_toolchain=_JAVASCRIPT._replace(
        name="pack-javascript",
        packages=replace(_JAVASCRIPT.packages, name="pack-javascript", npm=("js-md5@0.7.3",)),
        seconds=10,
        probe=Probe(f"require('js-md5');\n{_ADD}", "console.assert(add(2, 3) === 5)"),
        bad_stdout=r"[\s\S]",
        bad_stderr=r"[\s\S]",  # a failed console.assert leaves the exit status at 0
    ),
    idle_answers=("function NAME() {}", "function NAME() { return 'not the answer'; }"),
)

TYPESCRIPT = Language(
    "TypeScript",
    ("typescript", "ts", "javascript", "js"),
    suffix="ts",
    grammar=_SCRIPT,
    toolchain=_JAVASCRIPT._replace(
        name="typescript",
        packages=Packages(
            "typescript",
            ("node", "tsc"),
            apt=("nodejs", "node-typescript"),
            conda=("nodejs=20", "typescript<6"),
        ),
        file="program.ts",
        build=words("tsc --target esnext --skipLibCheck --inlineSourceMap <file>"),
        run=words("node --enable-source-maps -r ./finish.cjs program.js"),
        seconds=15,
        version="echo tsc $(tsc --version), node $(node --version)",
        probe=Probe(_ADD, f"declare var require: any;\n{_ASSERT}"),
        finish=";(globalThis as any).redraftFinished();",
    ),
)

ROWS = (PYTHON, BASH, LUA, PERL, PHP, RUBY, R, JULIA, JAVASCRIPT, TYPESCRIPT)
