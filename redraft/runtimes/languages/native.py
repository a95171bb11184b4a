"""The languages that compile to machine code."""

from functools import partial

from redraft.runtimes.grammars import Grammar
from redraft.runtimes.languages import adapting
from redraft.runtimes.languages.language import Language
from redraft.runtimes.toolchains import FailurePatterns, Packages, Probe, Toolchain, shell, words

# The linker puts finish.c around the program's `main`.
FINISH = "mkdir warm && cc -c -fPIC finish.c -o warm/finish.o"
WRAP = "-Wl,--wrap=main"
PROGRAM = ("env", "./program")  # so that a build which leaves no program is no fault of ours
PACK_HEADERS = words(
    "stdlib.h algorithm cmath math.h numeric stdio.h vector set map queue stack list deque"
    " boost/any.hpp string climits cstring iostream sstream fstream"
)


def _cpp(standard: str, headers: tuple[str, ...], libraries: str = "") -> Toolchain:
    includes = "".join(f"#include <{header}>\n" for header in headers)
    return Toolchain(
        "cpp",
        Packages("cpp", ("g++", "cc"), apt=("g++",), conda=("gxx", "gcc")),
        "program.cpp",
        build=words(
            f"g++ -std={standard} -pipe <header> <file> -o program <warm>/finish.o {WRAP}"
            f" @<warm>/linker {libraries}"
        ),
        run=PROGRAM,
        seconds=15,
        version="g++ --version",
        probe=Probe(
            f"{includes}#include <assert.h>\nlong add(long a, long b) {{ return a + b; }}",
            "int main() { assert(add(2, 3) == 5); }",
        ),
        failures=FailurePatterns("Assertion .* failed"),
        exits=r"(?<![\w.>])(?:exit|_Exit|quick_exit)",
        warm=f"{FINISH} && printf '{includes}' >warm/headers.h"
        f" && g++ -std={standard} -x c++-header warm/headers.h"
        " && { g++ -fuse-ld=gold -Wl,--version >/dev/null && echo -fuse-ld=gold; :; } >warm/linker",
        warm_guests=("finish.c",),
        adapt=partial(adapting.precompiled, frozenset(headers)),
    )


_PACK_CPP = _cpp("c++11", PACK_HEADERS, "-lcrypto -lssl")
CPP = Language(
    "C++",
    ("cpp", "c++", "cc", "cxx", "c"),
    suffix="cpp",
    grammar=Grammar(
        starts_at_main=True,
        filler="namespace {",
        imports=r"preproc_include |using_declaration using namespace std\b",
        definitions=r"declaration [^=]*\)\s*;",
        variables="declaration ",
    ),
    toolchain=_cpp("c++17", ("bits/stdc++.h",)),
    pack_toolchain=_PACK_CPP._replace(
        name="pack-cpp",
        packages=Packages(
            "pack-cpp",
            ("g++", "cc"),
            apt=("g++", "libboost-dev", "libssl-dev"),
            conda=("gxx", "gcc", "libboost-headers", "openssl"),
            libraries=("include/boost", "include/openssl"),
        ),
        seconds=60,
        probe=Probe(_PACK_CPP.probe.code, f"#include <openssl/md5.h>\n{_PACK_CPP.probe.tests}"),
    ),
)

_RUSTC = (
    "rustc <file> -o program -A warnings -C codegen-units=1 -C prefer-dynamic -C rpath"
    f" -C link-arg=<warm>/finish.o -C link-arg={WRAP}"
)
_RUST = Toolchain(
    "rust",
    Packages("rust", ("rustc", "cc"), apt=("rustc", "gcc"), conda=("rust", "gcc")),
    "program.rs",
    build=words(f"{_RUSTC} <harness>"),
    run=PROGRAM,
    seconds=5,
    version="rustc --version",
    probe=Probe(
        "fn add(a: i32, b: i32) -> i32 { a + b }", "fn main() { assert_eq!(add(2, 3), 5); }"
    ),
    failures=FailurePatterns(
        "assertion (?:`.*` )?failed",
        values=r"^ +left: (`?)(?P<actual>.*?)(?:`,)?\n +right: \1(?P<expected>.*?)(?:`[':].*)?$",
    ),
    environment=(("RUST_TEST_THREADS", "1"),),
    exits=r"(?<![\w.])(?<!fn )exit",
    warm=FINISH,
    warm_guests=("finish.c",),
    adapt=adapting.rust,
)
RUST = Language(
    "Rust",
    ("rust", "rs"),
    suffix="rs",
    grammar=Grammar(
        starts_at_main=True,
        signature=r"\s*(?:pub )?fn (\w+)",
        filler="mod end {",
        directives="inner_attribute_item ",
        imports="(use|extern_crate)_declaration ",
        tests=r"\w+ #\[(cfg\(test\)|test)\]",
        leads="attribute_item ",
    ),
    toolchain=_RUST,
    pack_toolchain=_RUST._replace(
        name="pack-rust",
        packages=Packages(
            "pack-rust",
            ("rustc", "cargo", "cc"),
            apt=words("rustc cargo gcc librust-rand-dev librust-regex-dev librust-md5-dev"),
            libraries=tuple(
                f"share/cargo/registry/{crate}-*" for crate in ("rand", "regex", "md5")
            ),
        ),
        build=words(
            f"{_RUSTC} --test --edition 2021 -L <warm> --extern rand=<warm>/librand.rlib"
            " --extern regex --extern md5"
        ),
        seconds=300,
        probe=Probe(
            "use rand::Rng;\nuse regex::Regex;\nuse md5;\nfn add(a: i32, b: i32) -> i32 { a + b }",
            "#[test]\nfn adds() { assert_eq!(add(2, rand::thread_rng().gen_range(3, 4)), 5); }",
        ),
        warm=f"{FINISH} && sh crates.sh",
        warm_guests=("finish.c", "crates.sh", "rand.rs"),
    ),
)


def _go(name: str, packages: Packages, seconds: float, library: str) -> Toolchain:
    imports = f'package main\n\nimport (\n"testing"\n{library})\n'
    return Toolchain(
        name,
        packages,
        "program_test.go",  # under any other ending, Go runs no test and exits with 0
        # Go must write to its cache, so each program gets links to the entries of the warm one.
        build=shell(
            'cp -rs "$REDRAFT_WARM/go" cache && GOCACHE="$PWD/cache" GOGC=400'
            " exec go test -c -o program -ldflags='-s -w' <file> z_test.go"
        ),
        run=(*PROGRAM, "-test.paniconexit0"),
        seconds=seconds,
        version="go version",
        probe=Probe(
            f"{imports}func add(a, b int) int {{ return a + b }}",
            "func TestAdd(t *testing.T) { if add(2, 3) != 5 { t.Fail() } }",
        ),
        failures=FailurePatterns(
            r"\A(?!(?s:.*)^(?:panic|fatal error): )(?s:.*)--- FAIL",
            values=r"expected(?: '|: )(?P<expected>.*?)(?:', got '|\n\s+actual  : )"
            r"(?P<actual>.*?)'?$",
            case=(r"FAIL: \S+/test_num_+(\d+)", r"\[\]test\{"),
        ),
        environment=(
            ("GO111MODULE", "off"),
            ("GOPATH", "/usr/share/gocode"),
            ("CGO_ENABLED", "0"),
            ("GOMAXPROCS", "2"),
        ),
        bad_stdout="FAIL" if not library else None,
        guests=("z_test.go",),
        exits=r"\bos\.Exit",
        warm=f"printf '{imports}' >library_test.go && echo 'var _ testing.T' >>library_test.go"
        ' && GOCACHE="$PWD/warm/go" go test -c library_test.go common_test.go'
        " && find warm/go -type d -empty -delete && rm -f warm/go/trim.txt",
        warm_guests=("common_test.go",),
        adapt=adapting.go,
    )


GO = Language(
    "Go",
    ("go", "golang"),
    suffix="go",
    grammar=Grammar(
        starts_at_main=True,
        header="package_clause ",
        imports="import_declaration ",
        tests=r"function_declaration func (Example|Benchmark|Fuzz)\w*\((\)\s*\{|\w+ \*testing)",
    ),
    toolchain=_go("go", Packages("go", ("go",), apt=("golang-go",), conda=("go-nocgo",)), 30, ""),
    pack_toolchain=_go(
        "pack-go",
        Packages(
            "pack-go",
            ("go",),
            apt=("golang-go", "golang-github-stretchr-testify-dev"),
            libraries=("share/gocode/src/github.com/stretchr/testify",),
        ),
        20,
        '_ "github.com/stretchr/testify/assert"\n',
    ),
    leading_imports=r'^import\s*(?:\([^)]*\)|.*".*")',
)

D = Language(
    "D",
    ("d", "dlang"),
    suffix="d",
    grammar=Grammar(
        starts_at_main=True,
        ending="",
        header="module_declaration ",
        imports="import_declaration ",
        tests="unittest_declaration ",
    ),
    toolchain=Toolchain(
        "d",
        Packages("d", ("ldc2", "cc"), ("ldc", "gcc"), ("ldc", "gcc"), settings=("/etc/ldc2.conf",)),
        "program.d",
        build=words("ldc2 -unittest <file> -of=program <warm>/finish.o -L--wrap=main"),
        run=PROGRAM,
        seconds=15,
        version="ldc2 --version",
        probe=Probe(
            "long add(long a, long b) { return a + b; }",
            "unittest { assert(add(2, 3) == 5); }\nvoid main() {}",
        ),
        failures=FailurePatterns(r"unittest failure|AssertError|\[unittest\]"),
        exits=r"\bexit",
        warm=FINISH,
        warm_guests=("finish.c",),
    ),
)

SWIFT = Language(
    "Swift",
    ("swift",),
    suffix="swift",
    grammar=Grammar(filler="do {", imports="import_declaration "),
    toolchain=Toolchain(
        "swift",
        Packages("swift", ("swiftc", "cc"), apt=("swiftlang", "gcc")),
        "program.swift",
        build=words("swiftc <file> <warm>/finish.o -o program -Xlinker --wrap=main"),
        run=PROGRAM,
        seconds=5,
        version="swiftc --version",
        probe=Probe(
            "func add(a: Int, b: Int) -> Int { return a + b }", "assert(add(a: 2, b: 3) == 5)"
        ),
        failures=FailurePatterns("Assertion failed"),
        exits=r"(?<![\w.])exit",
        warm=FINISH,
        warm_guests=("finish.c",),
    ),
)

ROWS = (CPP, RUST, GO, D, SWIFT)
