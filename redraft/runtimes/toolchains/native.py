"""The languages that compile to machine code."""

from functools import partial

from redraft.runtimes.toolchains import adapting
from redraft.runtimes.toolchains.row import Probe, Reading, Toolchain, shell, words
from redraft.runtimes.toolchains.supply import Supply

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
        Supply("cpp", ("g++", "cc"), apt=("g++",), conda=("gxx", "gcc")),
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
        reading=Reading("Assertion .* failed"),
        exits=r"(?<![\w.>])(?:exit|_Exit|quick_exit)",
        warm=f"{FINISH} && printf '{includes}' >warm/headers.h"
        f" && g++ -std={standard} -x c++-header warm/headers.h"
        " && { g++ -fuse-ld=gold -Wl,--version >/dev/null && echo -fuse-ld=gold; :; } >warm/linker",
        warm_guests=("finish.c",),
        adapt=partial(adapting.precompiled, frozenset(headers)),
    )


CPP = _cpp("c++17", ("bits/stdc++.h",))
_PACK_CPP = _cpp("c++11", PACK_HEADERS, "-lcrypto -lssl")
PACK_CPP = _PACK_CPP._replace(
    name="pack-cpp",
    supply=Supply(
        "pack-cpp",
        ("g++", "cc"),
        apt=("g++", "libboost-dev", "libssl-dev"),
        conda=("gxx", "gcc", "libboost-headers", "openssl"),
        libraries=("include/boost", "include/openssl"),
    ),
    seconds=60,
    probe=Probe(_PACK_CPP.probe.code, f"#include <openssl/md5.h>\n{_PACK_CPP.probe.tests}"),
)

_RUSTC = (
    "rustc <file> -o program -A warnings -C codegen-units=1 -C prefer-dynamic -C rpath"
    f" -C link-arg=<warm>/finish.o -C link-arg={WRAP}"
)
RUST = Toolchain(
    "rust",
    Supply("rust", ("rustc", "cc"), apt=("rustc", "gcc"), conda=("rust", "gcc")),
    "program.rs",
    build=words(f"{_RUSTC} <harness>"),
    run=PROGRAM,
    seconds=5,
    version="rustc --version",
    probe=Probe(
        "fn add(a: i32, b: i32) -> i32 { a + b }", "fn main() { assert_eq!(add(2, 3), 5); }"
    ),
    reading=Reading(
        "assertion (?:`.*` )?failed",
        values=r"^ +left: (`?)(?P<actual>.*?)(?:`,)?\n +right: \1(?P<expected>.*?)(?:`[':].*)?$",
    ),
    environment=(("RUST_TEST_THREADS", "1"),),
    exits=r"(?<![\w.])(?<!fn )exit",
    warm=FINISH,
    warm_guests=("finish.c",),
    adapt=adapting.rust,
)
PACK_RUST = RUST._replace(
    name="pack-rust",
    supply=Supply(
        "pack-rust",
        ("rustc", "cargo", "cc"),
        apt=words("rustc cargo gcc librust-rand-dev librust-regex-dev librust-md5-dev"),
        libraries=tuple(f"share/cargo/registry/{crate}-*" for crate in ("rand", "regex", "md5")),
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
)


def _go(name: str, supply: Supply, seconds: float, library: str) -> Toolchain:
    imports = f'package main\n\nimport (\n"testing"\n{library})\n'
    return Toolchain(
        name,
        supply,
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
        reading=Reading(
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


GO = _go("go", Supply("go", ("go",), apt=("golang-go",), conda=("go-nocgo",)), 30, "")
PACK_GO = _go(
    "pack-go",
    Supply(
        "pack-go",
        ("go",),
        apt=("golang-go", "golang-github-stretchr-testify-dev"),
        libraries=("share/gocode/src/github.com/stretchr/testify",),
    ),
    20,
    '_ "github.com/stretchr/testify/assert"\n',
)

D = Toolchain(
    "d",
    Supply("d", ("ldc2", "cc"), ("ldc", "gcc"), ("ldc", "gcc"), settings=("/etc/ldc2.conf",)),
    "program.d",
    build=words("ldc2 -unittest <file> -of=program <warm>/finish.o -L--wrap=main"),
    run=PROGRAM,
    seconds=15,
    version="ldc2 --version",
    probe=Probe(
        "long add(long a, long b) { return a + b; }",
        "unittest { assert(add(2, 3) == 5); }\nvoid main() {}",
    ),
    reading=Reading(r"unittest failure|AssertError|\[unittest\]"),
    exits=r"\bexit",
    warm=FINISH,
    warm_guests=("finish.c",),
)

SWIFT = Toolchain(
    "swift",
    Supply("swift", ("swiftc", "cc"), apt=("swiftlang", "gcc")),
    "program.swift",
    build=words("swiftc <file> <warm>/finish.o -o program -Xlinker --wrap=main"),
    run=PROGRAM,
    seconds=5,
    version="swiftc --version",
    probe=Probe("func add(a: Int, b: Int) -> Int { return a + b }", "assert(add(a: 2, b: 3) == 5)"),
    reading=Reading("Assertion failed"),
    exits=r"(?<![\w.])exit",
    warm=FINISH,
    warm_guests=("finish.c",),
)

ROWS = (CPP, PACK_CPP, RUST, PACK_RUST, GO, PACK_GO, D, SWIFT)
