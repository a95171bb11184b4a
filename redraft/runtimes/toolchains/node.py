"""The languages that Node runs."""

from redraft.runtimes.toolchains.row import Probe, Reading, Toolchain, words
from redraft.runtimes.toolchains.supply import Supply

_ADD = "function add(a, b) { return a + b; }"
_ASSERT = "const assert = require('node:assert');\nassert.deepEqual(add(2, 3), 5);"

JAVASCRIPT = Toolchain(
    "javascript",
    Supply("node", ("node",), apt=("nodejs",), conda=("nodejs=20",)),
    "program.js",
    run=words("node -r ./finish.cjs <file>"),
    seconds=5,
    startup_seconds=1,
    version="node --version",
    probe=Probe(_ADD, _ASSERT),
    reading=Reading(
        "AssertionError|Assertion failed",
        values=r"^Actual: (?P<actual>.*)\nExpected: (?P<expected>.*)",
        syntax=r"^SyntaxError: .*\n(?!(?s:.*)at .*program\.js)",
    ),
    finish=";globalThis.redraftFinished();",
    guests=("finish.cjs",),
    exits=r"\bprocess\.exit",
)

PACK_JAVASCRIPT = JAVASCRIPT._replace(
    name="pack-javascript",
    supply=JAVASCRIPT.supply._replace(name="pack-javascript", npm=("js-md5@0.7.3",)),
    seconds=10,
    probe=Probe(f"require('js-md5');\n{_ADD}", "console.assert(add(2, 3) === 5)"),
    bad_stdout=r"[\s\S]",
    bad_stderr=r"[\s\S]",  # a failed console.assert leaves the exit status at 0
)

TYPESCRIPT = JAVASCRIPT._replace(
    name="typescript",
    supply=Supply(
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
)

ROWS = (JAVASCRIPT, PACK_JAVASCRIPT, TYPESCRIPT)
