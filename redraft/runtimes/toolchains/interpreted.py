"""The languages that run from their source."""

from redraft.runtimes.toolchains.row import Probe, Reading, Toolchain, words
from redraft.runtimes.toolchains.supply import Supply

PYTHON = Toolchain(
    "python",
    Supply("python"),
    "program.py",
    run=(),
    seconds=15,
    version="",
    probe=Probe("def add(a, b):\n    return a + b", "assert add(2, 3) == 5"),
    reading=Reading("^AssertionError", syntax=r"\A  File .*\n(?: .*\n)*(?:Syntax|Indent|Tab)"),
    guests=("launcher.py",),
)

BASH = Toolchain(
    "bash",
    Supply("bash", ("bash", "awk", "bc"), ("bash", "mawk", "bc"), ("bash", "gawk", "bc")),
    "program.sh",
    run=words("env BASH_ENV=./finish.bash bash <file>"),
    seconds=15,
    version="bash --version",
    probe=Probe('add() { echo "$1 + $2" | bc | awk 1; }', 'set -e\n[[ $(add 2 3) = "5" ]]'),
    reading=Reading(
        "a test failed",
        syntax=r"^program\.sh: line \d+: (?:syntax error(?: near|: unexp| in cond)|unexpected EOF)",
    ),
    finish="\nexit",
    guests=("finish.bash",),
)

LUA = Toolchain(
    "lua",
    Supply("lua", ("lua",), ("lua5.3", "lua-unit"), libraries=("share/lua/*/luaunit.lua",)),
    "program.lua",
    run=words("lua launcher.lua"),
    seconds=15,
    version="lua -v",
    probe=Probe(
        "local function add(a, b) return a + b end",
        "lu = require('luaunit')\nfunction test_add() lu.assertEquals(add(2, 3), 5) end\n"
        "os.exit(lu.LuaUnit.run())",
    ),
    reading=Reading(
        "^Failed tests:|assertion failed",
        values=r"expected: (?P<expected>.*?)(?:, |\n)actual: (?P<actual>.*)",
        syntax="^Syntax error",
    ),
    guests=("launcher.lua",),
)

PERL = Toolchain(
    "perl",
    Supply(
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
        "sub add { return $_[0] + $_[1]; }", "use Test::Deep;\neq_deeply(add(2, 3), 5) or exit 1;"
    ),
    reading=Reading("a test failed|Failed test", syntax="^It was never run"),
    bad_stdout="ERROR",
    bad_stderr="ERROR",
    finish=";RedraftFinish::mark();",
    guests=("RedraftFinish.pm",),
)

PHP = Toolchain(
    "php",
    Supply("php", ("php",), apt=("php-cli",), conda=("php",), settings=("/etc/php*",)),
    "program.php",
    run=words("php -d display_errors=stderr -d log_errors=0 <file>"),
    seconds=15,
    version="php --version",
    probe=Probe(
        "<?php\nfunction add($a, $b) { return $a + $b; }",
        'if (add(2, 3) !== 5) { throw new Exception("Test failed!"); }',
    ),
    reading=Reading(
        "Test failed|AssertionError",
        syntax="^(?:Parse error|Fatal error: (?!Uncaught|Allowed memory|Maximum))",
        ignored="^(?:Warning|Deprecated|Notice): .*",
    ),
    finish=";\\file_put_contents('php://fd/3', '<mark>');",
    exits=r"(?<![\w>$])exit(?!\(['\"])",
    edits=((r"\?>\s*\Z", ""), (r"(?m)^(\s*)exit;", r"\1exit(<exit>);")),
)

RUBY = Toolchain(
    "ruby",
    Supply("ruby", ("ruby",), apt=("ruby", "ruby-test-unit"), conda=("ruby",)),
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
    reading=Reading(
        "^Failure:",
        values=r"^<(?P<expected>(?s:.*?))>(?:\(.*\))? expected but was\n<(?P<actual>(?s:.*?))>\S*$",
        syntax=r"\A(?=.*program\.rb:\d+: (?!in ))(?!.*:in [`'])"
        r"|^program\.rb:\d+: syntax errors? found",
        ignored=r"^.*: warning: .*\n|^ {4,}\d+: .*\n",
    ),
    finish="$redraft_loaded = true",
    guests=("finish.rb",),
)

R = Toolchain(
    "r",
    Supply("r", ("Rscript",), apt=("r-base-core",), conda=("r-base",), settings=("/etc/R",)),
    "program.r",
    run=words("Rscript <file>"),
    seconds=5,
    startup_seconds=1,
    version="Rscript --version",
    probe=Probe("add <- function(a, b) a + b", "stopifnot(isTRUE(all.equal(add(2L, 3L), 5)))"),
    reading=Reading("is not TRUE|are not all TRUE", syntax="^Error: (?:unexpected|'.*' is an unr)"),
    finish='base::cat("<mark>", file = "/dev/fd/3")',
    edits=((r"\b(q(?:uit)?\((?:[^()\n]*, *)?status *= *)([^,()\n]+)", r"\g<1><exit> + (\2)"),),
)

JULIA = Toolchain(
    "julia",
    Supply("julia", ("julia",), conda=("julia",), settings=("/etc/julia",)),
    "program.jl",
    run=words("julia --startup-file=no <file>"),
    seconds=5,
    startup_seconds=5,  # it compiles its test library's reports when they are first needed
    failing_seconds=10,  # and its printing of stack traces
    version="julia --version",
    probe=Probe("add(a, b) = a + b", "using Test\n@testset begin\n@test(add(2, 3) == 5)\nend"),
    reading=Reading(
        "Test Failed|AssertionError",
        values=r"Evaluated: (?P<actual>.*) == (?P<expected>.*)",
        syntax="^ERROR: LoadError: (?:ParseError|syntax)",
        ignored=r"^ERROR: LoadError: Some tests did not pass.*\n.*",
    ),
    finish='Base.write("/dev/fd/3", "<mark>")',
    exits=r"(?<![\w.])exit",
)

ROWS = (PYTHON, BASH, LUA, PERL, PHP, RUBY, R, JULIA)
