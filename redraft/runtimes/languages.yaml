# One row for each language. `Language`, `Grammar`, `Toolchain`, `Packages` and `Compiler` explain
# the keys. `compiler` builds whole projects.
# `toolchain` has MultiPL-E's flags and limits, and `pack` what HumanEvalPack's differ in.
# A `<name>` stands for one of the `fields`: the toolchain's own, or these.
fields:
  # A heap and a number of threads that do not depend on the machine.
  jvm: -XX:+UseSerialGC -XX:-UsePerfData -XX:ActiveProcessorCount=2 -Xmx3g -Xshare:auto
  brief_jvm: <jvm> -XX:TieredStopAtLevel=1  # for a compiler, which ends before C2 could pay
  javac: -m jdk.compiler/com.sun.tools.javac.Main -encoding UTF8 -proc:none
  launcher: mkdir warm && javac -d warm RedraftLauncher.java
  # The linker puts finish.c around the program's `main`.
  finish: mkdir warm && cc -c -fPIC finish.c -o warm/finish.o
  program: env ./program  # so that a build which leaves no program is no fault of ours
  rustc: rustc <file> -o program -A warnings -C codegen-units=1 -C prefer-dynamic -C rpath
    -C link-arg=<warm>/finish.o -C link-arg=-Wl,--wrap=main
  node_test: "const assert = require('node:assert');\nassert.deepEqual(add(2, 3), 5);"
  node_assert: \brequire\(["'](?:node:)?(assert)(/strict)?["']\)
---
- name: Bash
  tags: [bash, sh, shell, zsh]
  suffix: sh
  comment: ["#", ""]
  grammar: {filler: "_end() { :"}
  idle_answers: ["NAME() { :; }", "NAME() { echo not the answer; false; }"]
  toolchain:
    packages: {programs: [bash, awk, bc], apt: [bash, mawk, bc],
      conda: [bash=5.2, gawk=5.4, bc=1.07]}
    run: env BASH_ENV=./finish.bash bash <file>
    probe: ['add() { echo "$1 + $2" | bc | awk 1; }', "set -e\n[[ $(add 2 3) = \"5\" ]]"]
    failures:
      assertion: a test failed
      syntax: '^program\.sh: line \d+: (?:syntax error(?: near|: unexp| in cond)|unexpected EOF)'
    finish: "\nexit"
    guests: [finish.bash]

- name: Clojure
  tags: [clojure, clj]
  suffix: clj
  comment: [;, ""]
  grammar: {signature: '\(defn (\S+)', ending: ')', functions: 'list_lit \(defn-?\s',
    variables: 'list_lit \(def\s', definitions: 'list_lit \((def\S|declare|ns\s)',
    tests: 'list_lit \(deftest\s', documentation: '(?s)".*"',
    name: '\(def\S*\s+(?:\^\S+\s+)*-?([^\s()\[]+)'}
  toolchain:
    packages: {programs: [java], apt: [clojure, default-jre-headless],
      libraries: [share/java/clojure.jar], settings: [/etc/java*]}
    fields: {clojure: -cp /usr/share/java/clojure.jar clojure.main}
    run: java <brief_jvm> -Dclojure.main.report=stderr <clojure> <file>
    startup_seconds: 3
    version: java <brief_jvm> <clojure> -e '(println "Clojure" (clojure-version))'
    probe: ["(defn add [a b] (+ a b))", "(require '[clojure.test :refer [deftest is run-test]])\n\
      (deftest adds (is (= (add 2 3) 5)))\n(run-test adds)"]
    failures:
      assertion: ^FAIL in|Assert failed
      values: '^  actual: \(not \(= (?P<actual>"(?:\\.|[^"\\])*"|[^\s(\[{"#]+|.*?[)\]}](?=
        (?:[(\[{#]|nil))) (?P<expected>.*)\)\)$'
      syntax: ^Syntax error (?:reading|compiling|macroexpanding)
      ignored: '^WARNING: .*|^\{:clojure\.main/message(?s:.*?)\n\n'
    bad_stdout: ^(?!0 failures, 0 errors)\d+ failures, \d+ errors
    summary: ['\(\S*run-tests?\b', '\n0 failures, 0 errors\.\n']
    finish: (clojure.core/spit "/dev/fd/3" "<mark>")
    edits: [['\(System/exit ', "((fn [status] (System/exit (+ <exit> status))) "]]

- name: C++
  tags: [cpp, c++, cc, cxx, c]
  compiler: {name: cxx, programs: [g++], least: "9", version_argument: -dumpfullversion,
    conda: [gxx=13, gcc=13, make, cmake=3, ninja], apt: [g++, make, cmake, ninja-build, ccache]}
  grammar: {starts_at_main: true, filler: 'namespace {',
    imports: 'preproc_include |using_declaration using namespace std\b',
    definitions: 'declaration [^=]*\)\s*;', variables: "declaration "}
  toolchain:
    packages: {programs: [g++, cc], apt: [g++], conda: [gxx=16, gcc=16]}
    headers: [bits/stdc++.h]
    fields: {std: c++17, libraries: "", test_includes: ""}
    build: g++ -std=<std> -pipe <header> <file> -o program <warm>/finish.o -Wl,--wrap=main
      @<warm>/linker <libraries>
    run: <program>
    probe:
      - "<includes>#include <assert.h>\nlong add(long a, long b) { return a + b; }"
      - <test_includes>int main() { assert(add(2, 3) == 5); }
    failures: {assertion: Assertion .* failed}
    exits: (?<![\w.>])(?:exit|_Exit|quick_exit)
    # MultiPL-E's tests open by closing the answer. <assert.h> defines `assert` anew each time.
    guards: [['\A\}\n', "}\n#undef NDEBUG\n#include <assert.h>\n#line <first_test_line>\n\n"]]
    warm: <finish> && printf '<includes>' >warm/headers.h && g++ -std=<std> -x c++-header
      warm/headers.h && { g++ -fuse-ld=gold -Wl,--version >/dev/null && echo -fuse-ld=gold; :; }
      >warm/linker
    warm_guests: [finish.c]
    adapt: precompiled
  pack:
    packages: {programs: [g++, cc], libraries: [include/boost, include/openssl],
      apt: [g++, libboost-dev, libssl-dev],
      conda: [gxx=16, gcc=16, libboost-headers=1.91, openssl=4]}
    headers: [stdlib.h, algorithm, cmath, math.h, numeric, stdio.h, vector, set, map, queue, stack,
      list, deque, boost/any.hpp, string, climits, cstring, iostream, sstream, fstream]
    fields: {std: c++11, libraries: -lcrypto -lssl, test_includes: "#include <openssl/md5.h>\n"}
    seconds: 60

- name: C#
  tags: [csharp, cs, c#]
  suffix: cs
  leading_imports: ^using [\w. =]+;
  grammar: {starts_at_main: true, filler: "    class End {",
    header: "file_scoped_namespace_declaration ", imports: "using_directive ",
    wrappers: "(class|namespace)_declaration "}
  toolchain:
    packages: {programs: [mcs, mono], apt: [mono-mcs, libmono-system-numerics4.0-cil],
      conda: [mono=6.12], settings: [/etc/mono]}
    file: Program.cs
    build: mcs -d:DEBUG -debug -warn:0 -r:System.Numerics.dll <file> -out:program.exe
    run: mono --debug <warm>/launcher.exe
    seconds: 5
    startup_seconds: 1
    probe:
      - "using System.Diagnostics;\nusing System.Linq;\nusing System.Numerics;\n\
        class Problem { static BigInteger Add(BigInteger a, long b) { return a + b; }"
      - public static void Main(string[] args) { Debug.Assert(Add(2, 3) == 5); } }
    failures: {assertion: Assertion failed}
    bad_stderr: Unhandled Exception
    exits: \bEnvironment\.Exit
    guards: [['(?<![\w.])(?=Debug\.Assert\()', "global::System.Diagnostics."]]
    warm: mkdir warm && mcs Launcher.cs -out:warm/launcher.exe
    warm_guests: [Launcher.cs]

- name: D
  tags: [d, dlang]
  grammar: {starts_at_main: true, ending: "", header: "module_declaration ",
    imports: "import_declaration ", tests: "unittest_declaration "}
  toolchain:
    packages: {programs: [ldc2, cc], apt: [ldc, gcc],
      conda: [ldc=1.42, gcc=16], settings: [/etc/ldc2.conf]}
    build: ldc2 -unittest <file> -of=program <warm>/finish.o -L--wrap=main
    run: <program>
    probe:
      - long add(long a, long b) { return a + b; }
      - "unittest { assert(add(2, 3) == 5); }\nvoid main() {}"
    failures: {assertion: 'unittest failure|AssertError|\[unittest\]'}
    exits: \bexit
    warm: <finish>
    warm_guests: [finish.c]

- name: Dart
  tags: [dart]
  grammar: {starts_at_main: true, filler: 'void _end() {', header: "library_name ",
    imports: "import_or_export ",
    variables: "(static_final_declaration|initialized_identifier)_list ",
    leads: '(\w+_builtin|\w+_type|type_\w+s|type_identifier|annotation) '}
  toolchain:
    packages: {programs: [dart], conda: [dart-sdk=3.12]}
    run: dart launcher.dart  # it compiles first; conda-forge's `dart analyze` cannot start
    startup_seconds: 2
    probe:
      - int add(int a, int b) { return a + b; }
      - void main() { if (add(2, 3) != 5) throw '${add(2, 3)} != 5'; }
    failures:
      assertion: '^Unhandled exception:\n.*(?: != |lengths are not equal|[Aa]ssert)'
      values: ^Unhandled exception:\n(?P<actual>.*) != (?P<expected>.*)
      syntax: '^program\.dart:\d+:\d+: Error'
    guests: [launcher.dart]
    exits: (?<![\w.])exit

- name: Elixir
  tags: [elixir, ex, exs]
  suffix: exs
  comment: ["#", ""]
  task_ending: elixir
  grammar: {ending: end, wrappers: "call defmodule ", wrapper_ending: end, functions: "call defp? ",
    definitions: 'call (def|import |alias |require |use )|unary_operator @',
    variables: 'binary_operator \w+ = ', leads: 'unary_operator @(doc|spec)\b',
    name: '(?:def\w*\s+)?([\w.?!]+)'}
  toolchain:
    packages: {programs: [elixir], apt: [elixir], conda: [elixir=1.19]}
    run: elixir -r finish.exs <file>
    seconds: 5
    startup_seconds: 3
    version: elixir --version | tail -n 1
    probe:
      - "defmodule Sum do\n  def add(a, b), do: a + b\nend"
      - "ExUnit.start()\ndefmodule SumTest do\n  use ExUnit.Case\n  \
        test \"add\" do\n    assert 5 == Sum.add(2, 3)\n  end\nend"
    failures:
      assertion: Assertion with|Expected truthy|Expected false
      values: '^ +left: +(?P<expected>.*)\n +right: +(?P<actual>.*)'
      syntax: ^\*\* \((?:Compile|Syntax|TokenMissing|MismatchedDelimiter)Error
      # From 1.16 on, a warning may hold blank lines, and ends with its place.
      ignored: '^ *warning: (?:(?!\n *error: |\n\*\* )(?s:.))*?└─ .*\n|^ *warning: (?s:.*?)\n\n'
    # Schedulers that spin while they wait would be charged to the program.
    environment: [[ERL_FLAGS, "+S 2:2 +SDcpu 1:1 +sbwt none +sbwtdcpu none +sbwtdio none"]]
    finish: :persistent_term.put(:redraft_loaded, true)
    guests: [finish.exs]
    exits: \bSystem\.halt

- name: Go
  tags: [go, golang]
  compiler: {name: go, programs: [go], conda: [go-nocgo=1.26], least: "1.24",
    version_argument: version,
    homes: [/usr/local/go, /usr/lib/go-*, ~/sdk/go*, ~/.local/share/mise/installs/go/*]}
  leading_imports: ^import\s*(?:\([^)]*\)|.*".*")
  grammar: {starts_at_main: true, header: "package_clause ", imports: "import_declaration ",
    tests: 'function_declaration func (Example|Benchmark|Fuzz)\w*\((\)\s*\{|\w+ \*testing)'}
  toolchain:
    packages: {programs: [go], apt: [golang-go], conda: [go-nocgo=1.26]}
    fields: {imports: "package main\n\nimport (\n\"testing\"\n)\n"}
    file: program_test.go  # under any other ending, Go runs no test and exits with 0
    # Go must write to its cache, so each program gets links to the entries of the warm one.
    build: [sh, -c, 'cp -rs "$REDRAFT_WARM/go" cache && GOCACHE="$PWD/cache" GOGC=400
      exec go test -c -o program -ldflags=''-s -w'' <file> z_test.go']
    run: <program> -test.paniconexit0
    seconds: 30
    version: go version
    probe:
      - <imports>func add(a, b int) int { return a + b }
      - func TestAdd(t *testing.T) { if add(2, 3) != 5 { t.Fail() } }
    failures:
      assertion: '\A(?!(?s:.*)^(?:panic|fatal error): )(?s:.*)--- FAIL'
      values: 'expected(?: ''|: )(?P<expected>.*?)(?:'', got ''|\n\s+actual  : )(?P<actual>.*?)''?$'
      case: ['FAIL: \S+/test_num_+(\d+)', '\[\]test\{']
    environment:
      [[GO111MODULE, "off"], [GOPATH, /usr/share/gocode], [CGO_ENABLED, "0"], [GOMAXPROCS, "2"]]
    bad_stdout: FAIL
    guests: [z_test.go]
    exits: \bos\.Exit
    warm: printf '<imports>' >library_test.go && echo 'var _ testing.T' >>library_test.go
      && GOCACHE="$PWD/warm/go" go test -c library_test.go common_test.go
      && find warm/go -type d -empty -delete && rm -f warm/go/trim.txt
    warm_guests: [common_test.go]
    adapt: go
  pack:
    packages: {programs: [go], apt: [golang-go, golang-github-stretchr-testify-dev],
      libraries: [share/gocode/src/github.com/stretchr/testify]}
    fields:
      imports: "package main\n\nimport (\n\"testing\"\n_ \"github.com/stretchr/testify/assert\"\n)\n"
    seconds: 20
    bad_stdout: null

- name: Haskell
  tags: [haskell, hs]
  suffix: hs
  comment: [--, ""]
  grammar: {starts_at_main: true, signature: '([\w'']+) .*=$', ending: "", header: "header ",
    directives: 'pragma \{-#\s*(LANGUAGE|OPTIONS)', imports: "import ",
    functions: "(function|signature|bind) ",
    definitions: "(data_type|newtype|type_synonym|instance) ", statements: "top_splice ",
    leads: "haddock "}
  toolchain:
    packages: {programs: [ghc], apt: [ghc], settings: [/var/lib/ghc]}
    # What runghc does, with one more expression.
    run: ghc -w -ignore-dot-ghci <file> -e :main -e 'System.IO.writeFile "/dev/fd/3" "<mark>"'
    startup_seconds: 1
    probe:
      - "add :: Int -> Int -> Int\nadd a b = a + b"
      - "main :: IO ()\nmain = if add 2 3 == 5 then pure () else error \"assertion failed\""
    failures: {assertion: "[Aa]ssertion failed", syntax: '^program\.hs:\S+ error'}
    edits:
      - ['(?<![(,] )(?<!\()\bexitSuccess\b(?!\s*,)', (writeFile "/dev/fd/3" "<mark>" >> exitSuccess)]

- name: Java
  tags: [java]
  compiler: {name: java-tools, programs: [javac, java], conda: [openjdk=21], least: "17",
    version_argument: -version, version_pattern: 'javac (\d[.\d]*)', settings: [/etc/java*],
    homes: [$JAVA_HOME, ~/.sdkman/candidates/java/*]}
  leading_imports: ^import .*;
  grammar: {starts_at_main: true, filler: "    static {", header: "package_declaration ",
    imports: "import_declaration ", wrappers: "class_declaration ",
    tests: 'method_declaration @Test', exported: 'public\s+'}
  toolchain:
    packages: {programs: [java, javac, jar], apt: [default-jdk-headless, libjavatuples-java],
      libraries: [share/java/javatuples.jar], settings: [/etc/java*]}
    fields: {flags: -ea, jars: ":/usr/share/java/javatuples.jar", uses: "import org.javatuples.*;\n"}
    file: Problem.java
    build: java <brief_jvm> -XX:SharedArchiveFile=<warm>/javac.jsa <javac> -cp classes<jars>
      -d classes <file>
    run: java <jvm> <flags> -cp <warm>:classes<jars> RedraftLauncher <mains>
    startup_seconds: 1
    version: javac -version
    probe:
      - <uses>class Problem { static long add(long a, long b) { return a + b; }
      - "public static void main(String[] args) {\nif (add(2, 3) != 5) throw new AssertionError(); } }"
    failures:
      assertion: AssertionError
      case: ['AssertionError: case (\d+)', 'correct = Arrays\.asList\(']
    exits: \bSystem\.exit
    edits:
      - - (if \(correct\.contains\(false\)\) \{\s*throw new AssertionError\()\)
        - \1"case " + correct.indexOf(false))
    warm: <launcher> && jar -J-Djava.io.tmpdir=. cf empty.jar Common.java
      && java <brief_jvm> -XX:DumpLoadedClassList=loaded <javac> -cp empty.jar Common.java
      && java <jvm> -Xshare:dump -XX:SharedClassListFile=loaded
      -XX:SharedArchiveFile=warm/javac.jsa -m jdk.compiler
    warm_guests: [RedraftLauncher.java, Common.java]
    adapt: java
  pack:
    packages: {name: jdk, programs: [java, javac, jar], apt: [default-jdk-headless],
      conda: [openjdk=17], settings: [/etc/java*]}
    fields: {flags: "", jars: "", uses: ""}
    seconds: 10

- name: JavaScript
  tags: [javascript, js, node, jsx]
  compiler: {name: node, programs: [node, npm], conda: [nodejs=22], least: "20",
    homes: [$NVM_DIR/versions/node/*, ~/.nvm/versions/node/*, ~/.local/share/mise/installs/node/*]}
  suffix: js
  grammar: &script
    signature: (?:function|const) (\w+)
    imports: import_statement |(lexical|variable)_declaration \w+ [^=]+=\s*require\(
    exported: export\s+(default\s+)?(?=function|const|let|var|class|async|type|interface|enum)
    tests: export_statement export\s*(\{|default\s+\w+\s*;?$)
  idle_answers: ["function NAME() {}", "function NAME() { return 'not the answer'; }"]
  toolchain: &node
    packages: {name: node, programs: [node], apt: [nodejs], conda: [nodejs=20]}
    run: node -r ./finish.cjs <file>
    seconds: 5
    startup_seconds: 1
    probe: [&add "function add(a, b) { return a + b; }", <node_test>]
    failures:
      assertion: AssertionError|Assertion failed
      values: '^Actual: (?P<actual>.*)\nExpected: (?P<expected>.*)'
      syntax: '^SyntaxError: .*\n(?!(?s:.*)at .*program\.js)'
    finish: ;globalThis.redraftFinished();
    guests: [finish.cjs]
    exits: \bprocess\.exit
    guards:
      - [<node_assert>, 'redraftHeld["\1\2"]']
      - ['(?<![\w.$])(?=(console\.assert|Math\.abs|JSON\.stringify)\()', redraftHeld.]
  pack:
    packages: {programs: [node], apt: [nodejs], conda: [nodejs=20], npm: [js-md5@0.7.3]}
    seconds: 10
    probe:
      - "require('js-md5');\nfunction add(a, b) { return a + b; }"
      - console.assert(add(2, 3) === 5)
    bad_stdout: '[\s\S]'
    bad_stderr: '[\s\S]'  # a failed console.assert leaves the exit status at 0

- name: Julia
  tags: [julia, jl]
  suffix: jl
  comment: ["#", ""]
  grammar:
    ending: end
    imports: (using|import)_statement \w+ [^.]  # a module of its own must be defined first
    functions: assignment [\w!]+\(
    leads: "string_literal "
    documentation: (?s)""".*"""
  idle_answers: [NAME(x...) = nothing, NAME(x...) = "not the answer"]
  toolchain:
    packages: {programs: [julia], conda: [julia=1.12], settings: [/etc/julia]}
    run: julia --startup-file=no <file>
    seconds: 5
    startup_seconds: 1
    testing_seconds: 4  # it compiles its test library's reports when they are first needed
    failing_seconds: 10  # and its printing of stack traces
    probe: ["add(a, b) = a + b", "using Test\n@testset begin\n@test(add(2, 3) == 5)\nend"]
    failures:
      assertion: Test Failed|AssertionError
      values: "Evaluated: (?P<actual>.*) == (?P<expected>.*)"
      syntax: "^ERROR: LoadError: (?:ParseError|syntax)"
      ignored: '^ERROR: LoadError: Some tests did not pass.*\n.*'
    finish: Base.write("/dev/fd/3", "<mark>")
    exits: (?<![\w.])exit

- name: Lua
  tags: [lua]
  comment: [--, ""]
  grammar: {ending: end, tests: "return_statement "}
  idle_answers: [function NAME() end, function NAME() return 'not the answer' end]
  toolchain:
    packages: {programs: [lua], apt: [lua5.3, lua-unit], libraries: [share/lua/*/luaunit.lua]}
    run: lua launcher.lua
    version: lua -v
    probe:
      - local function add(a, b) return a + b end
      - "lu = require('luaunit')\nfunction test_add() lu.assertEquals(add(2, 3), 5) end\n\
        os.exit(lu.LuaUnit.run())"
    failures:
      assertion: ^Failed tests:|assertion failed
      values: 'expected: (?P<expected>.*?)(?:, |\n)actual: (?P<actual>.*)'
      syntax: ^Syntax error
    guests: [launcher.lua]

- name: OCaml
  tags: [ocaml, ml]
  suffix: ml
  comment: ["(*", "*)"]
  grammar: {signature: 'let (\S+)', ending: "",
    statements: 'value_definition let\s*(\(\)|_)\s*=|expression_item ',
    functions: 'value_definition let\s+(rec\s|[\w'']+\s+[^=:\s])', variables: "value_definition ",
    documentation: '(?s)\(\*.*\*\)'}
  toolchain:
    packages: {programs: [ocaml], apt: [ocaml-nox], conda: [ocaml=5.3],
      activated: [[OCAMLLIB, lib/ocaml]]}
    run: ocaml -w -a <file>
    version: ocaml -version
    probe: [let add a b = a + b, let () = assert (add 2 3 = 5)]
    failures: {assertion: Assert_failure, syntax: ^Error}
    finish: ;; Stdlib.(let mark = open_out "/dev/fd/3" in output_string mark "<mark>"; flush mark)
    edits: [['(?<![\w\"])exit (?=[\d(!])', "(fun status -> exit (<exit> + status)) "]]

- name: Perl
  tags: [perl, pl]
  suffix: pl
  comment: ["#", ""]
  grammar: {signature: 'sub (\w+)', header: 'package_statement package \S+;',
    definitions: "use_statement ", epilogue: "no strict; no warnings;\n"}
  idle_answers: ["sub NAME { return; }", "sub NAME { 'not the answer' }"]
  toolchain:
    packages: {programs: [perl], apt: [perl, libtest-deep-perl],
      conda: [perl=5.44, perl-test-deep=1.130],
      libraries: [share/perl*/Test/Deep.pm], settings: [/etc/perl]}
    run: perl -I. -MRedraftFinish <file>
    version: perl -e 'print qq(Perl $^V)'
    probe: ["sub add { return $_[0] + $_[1]; }", "use Test::Deep;\neq_deeply(add(2, 3), 5) or exit 1;"]
    failures: {assertion: a test failed|Failed test, syntax: ^It was never run}
    bad_stdout: ERROR
    bad_stderr: ERROR
    finish: ;RedraftFinish::mark();
    guests: [RedraftFinish.pm]

- name: PHP
  tags: [php]
  grammar: {header: "(php_tag|text|text_interpolation) ", directives: "declare_statement ",
    preface: "<?php\n"}
  idle_answers: ["<?php function NAME() {}", "<?php function NAME() { return 'not the answer'; }"]
  toolchain:
    packages: {programs: [php], apt: [php-cli], conda: [php=8.5], settings: [/etc/php*]}
    run: php -d display_errors=stderr -d log_errors=0 <file>
    probe:
      - "<?php\nfunction add($a, $b) { return $a + $b; }"
      - if (add(2, 3) !== 5) { throw new Exception("Test failed!"); }
    failures:
      assertion: Test failed|AssertionError
      syntax: "^(?:Parse error|Fatal error: (?!Uncaught|Allowed memory|Maximum))"
      ignored: "^(?:Warning|Deprecated|Notice): .*"
    finish: ;\file_put_contents('php://fd/3', '<mark>');
    exits: (?<![\w>$])exit(?!\(['\"])
    edits: [['\?>\s*\Z', ""], ['(?m)^(\s*)exit;', '\1exit(<exit>);']]

- name: Python
  tags: [python, py, python3]
  suffix: py
  comment: ["#", ""]
  grammar: {signature: 'def (\w+)'}  # its replies have an extractor of their own
  # It has no toolchain: the suites run it on the sandbox's own Python.

- name: R
  tags: [r, rscript]
  comment: ["#", ""]
  grammar: {signature: '(\S+) <- function', imports: 'call (library|require)\(',
    variables: 'binary_operator \S+\s*(<<?-|=)'}
  idle_answers: [NAME <- function(...) NULL, NAME <- function(...) 'not the answer']
  toolchain:
    packages: {programs: [Rscript], apt: [r-base-core], conda: [r-base=4.6], settings: [/etc/R]}
    run: Rscript <file>
    seconds: 5
    startup_seconds: 1
    probe: ["add <- function(a, b) a + b", "stopifnot(isTRUE(all.equal(add(2L, 3L), 5)))"]
    failures:
      assertion: is not TRUE|are not all TRUE
      syntax: "^Error: (?:unexpected|'.*' is an unr)"
    finish: base::cat("<mark>", file = "/dev/fd/3")
    edits: [['\b(q(?:uit)?\((?:[^()\n]*, *)?status *= *)([^,()\n]+)', '\g<1><exit> + (\2)']]

- name: Racket
  tags: [racket, rkt, scheme, lisp]
  suffix: rkt
  comment: [;;, ""]
  grammar: {signature: '\(define \(([^\s)]+)', ending: ')', header: "extension ",
    imports: 'list \(require\s', functions: 'list \(define(/\w+)?\s+(\(|\S+\s+\((lambda|λ))',
    variables: 'list \(define\s', definitions: 'list \((define\S|struct)',
    tests: 'list \(module[+*] (test|main)\b', name: '\((?:define\S*|struct)\s+\(*([^\s()]+)'}
  toolchain:
    packages: {programs: [racket], apt: [racket], settings: [/etc/racket]}
    run: [racket, -t, <file>, -l, racket/base, -e,
      '(with-output-to-file "/dev/fd/3" #:exists ''append (lambda () (display "<mark>")))']
    startup_seconds: 1
    probe:
      - "#lang racket\n(define (add a b) (+ a b))"
      - "(require rackunit)\n(check-within (add 2 3) 5 0.001)"
    failures:
      assertion: \A\W*FAILURE
      values: '^actual: +(?P<actual>.*)\nexpected: +(?P<expected>.*)'
      syntax: '\A\S*program\.rkt:\d+:\d+: '
    bad_stderr: '[\s\S]'  # a failed check leaves the exit status at 0
    edits: [['\(exit\b', "((lambda ([status 0]) (exit (+ <exit> status)))"]]

- name: Ruby
  tags: [ruby, rb]
  suffix: rb
  comment: ["#", ""]
  grammar: {ending: end, imports: "call require "}
  idle_answers: [def NAME(*) end, def NAME(*) 'not the answer' end]
  toolchain:
    packages: {programs: [ruby], apt: [ruby, ruby-test-unit], conda: [ruby=4.0]}
    run: ruby -r ./finish.rb <file>
    seconds: 5
    startup_seconds: 1
    probe:
      - "def add(a, b)\n  a + b\nend"
      - "require 'test/unit'\nclass TestAdd < Test::Unit::TestCase\n  \
        def test_add\n    assert_equal(5, add(2, 3))\n  end\nend"
    failures:
      assertion: "^Failure:"
      values: ^<(?P<expected>(?s:.*?))>(?:\(.*\))? expected but was\n<(?P<actual>(?s:.*?))>\S*$
      syntax: '\A(?=.*program\.rb:\d+: (?!in ))(?!.*:in [`''])|^program\.rb:\d+: syntax errors? found'
      ignored: '^.*: warning: .*\n|^ {4,}\d+: .*\n'
    finish: $redraft_loaded = true
    guests: [finish.rb]

- name: Rust
  tags: [rust, rs]
  compiler: {name: rust, programs: [rustc, cargo, cc], conda: [rust=1.96, gcc=16], least: "1.88",
    version_pattern: 'rustc ([\d.]+)\s', homes: [$RUSTUP_HOME/toolchains/*, ~/.rustup/toolchains/*]}
  suffix: rs
  grammar: {starts_at_main: true, signature: '\s*(?:pub )?fn (\w+)', filler: 'mod end {',
    directives: "inner_attribute_item ", imports: "(use|extern_crate)_declaration ",
    tests: '\w+ #\[(cfg\(test\)|test)\]', leads: "attribute_item "}
  toolchain:
    packages: {programs: [rustc, cc], apt: [rustc, gcc], conda: [rust=1.96, gcc=16]}
    build: <rustc> <harness>
    run: <program>
    seconds: 5
    probe: ["fn add(a: i32, b: i32) -> i32 { a + b }", "fn main() { assert_eq!(add(2, 3), 5); }"]
    failures:
      assertion: assertion (?:`.*` )?failed
      values: '^ +left: (`?)(?P<actual>.*?)(?:`,)?\n +right: \1(?P<expected>.*?)(?:`['':].*)?$'
    environment: [[RUST_TEST_THREADS, "1"]]
    exits: (?<![\w.])(?<!fn )exit
    guards: [['(?<![\w:])(?=assert(_eq|_ne)?!)', "::std::"]]
    warm: <finish>
    warm_guests: [finish.c]
    adapt: rust
  pack:
    packages:
      programs: [rustc, cargo, cc]
      apt: [rustc, cargo, gcc, librust-rand-dev, librust-regex-dev, librust-md5-dev]
      libraries:
        [share/cargo/registry/rand-*, share/cargo/registry/regex-*, share/cargo/registry/md5-*]
    build: <rustc> --test --edition 2021 -L <warm> --extern rand=<warm>/librand.rlib
      --extern regex --extern md5
    seconds: 300
    probe:
      - "use rand::Rng;\nuse regex::Regex;\nuse md5;\nfn add(a: i32, b: i32) -> i32 { a + b }"
      - "#[test]\nfn adds() { assert_eq!(add(2, rand::thread_rng().gen_range(3, 4)), 5); }"
    warm: <finish> && sh crates.sh
    warm_guests: [finish.c, crates.sh, rand.rs]

- name: Scala
  tags: [scala]
  grammar: {starts_at_main: true, filler: "    object End {", header: "package_clause ",
    imports: "import_declaration ", wrappers: "object_definition "}
  toolchain:
    packages: {programs: [scalac, scala, javac], apt: [scala, default-jdk-headless],
      settings: [/etc/java*]}
    file: Problem.scala
    build: env 'JAVA_OPTS=<brief_jvm>' scalac -nowarn <file>
    run: env 'JAVA_OPTS=<jvm>' scala -cp <warm>:. RedraftLauncher <mains>
    startup_seconds: 2
    version: scalac -version
    probe:
      - "object Problem { def add(a: Long, b: Long): Long = a + b"
      - "def main(args: Array[String]) = { assert(add(2, 3) == 5) } }"
    failures: {assertion: AssertionError}
    bad_stderr: '[\s\S]'
    exits: \b(?:System|sys)\.exit
    warm: <launcher>
    warm_guests: [RedraftLauncher.java]
    adapt: jvm

- name: Swift
  tags: [swift]
  grammar: {filler: "do {", imports: "import_declaration "}
  toolchain:
    packages: {programs: [swiftc, cc], apt: [swiftlang, gcc]}
    build: swiftc <file> <warm>/finish.o -o program -Xlinker --wrap=main
    run: <program>
    seconds: 5
    probe: ["func add(a: Int, b: Int) -> Int { return a + b }", "assert(add(a: 2, b: 3) == 5)"]
    failures: {assertion: Assertion failed}
    exits: (?<![\w.])exit
    warm: <finish>
    warm_guests: [finish.c]

- name: TypeScript
  tags: [typescript, ts, javascript, js]
  suffix: ts
  grammar: *script
  toolchain:
    <<: *node
    packages: {programs: [node, tsc], apt: [nodejs, node-typescript],
      conda: [nodejs=20, typescript=5.9]}
    build: tsc --target esnext --skipLibCheck --inlineSourceMap <file>
    run: node --enable-source-maps -r ./finish.cjs program.js
    seconds: 15
    version: echo tsc $(tsc --version), node $(node --version)
    probe: [*add, "declare var require: any;\n<node_test>"]
    finish: ;(globalThis as any).redraftFinished();
    guards: [[<node_assert>, 'globalThis.eval("redraftHeld")["\1\2"]']]  # needs no declaration
