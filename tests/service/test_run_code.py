"""`/run_code` answers as SandboxFusion's clients expect."""

import subprocess
import sys
from base64 import b64decode, b64encode

import pytest

from redraft.runtimes.languages import LANGUAGES as OURS
from redraft.service.programs import LANGUAGES

AS_PYTHON_WOULD = {
    "input": "print(sum(map(int, input().split())), input())",
    "descriptor 0": "print(open(0).read().split())",
    "bytes": "import sys; sys.stdout.buffer.write(sys.stdin.buffer.read())",
    "main": "import __main__ as m, os, sys\nx = 1\n"
    "print(__name__, m.x, len(sys.argv), os.path.exists(__file__))",
    "status": "print(1); exit(3)",
    "message": "import sys; sys.exit('no')",
    "exception": "print(1); 1 / 0",
    "syntax": "def f(:",
    "thread": "import threading, time\n"
    "threading.Thread(target=lambda: (time.sleep(0.02), print(1))).start()",
    "atexit": "import atexit; atexit.register(print, 2); print(1)",
    "unclosed": "out = open(1, 'w', closefd=False); out.write('late')",
    "rewrapped": "import io, sys; sys.stdout = io.TextIOWrapper(sys.stdout.detach()); print(1)",
    "finalizer": "word = 'bye'\nclass A:\n    def __del__(self): print(word)\na = A()",
    "recursion": "def f(n):\n    try: return f(n + 1)\n    except RecursionError: return n\n"
    "print(f(0))",
    "pool": "import multiprocessing as m\ndef f(x): return -x\nprint(m.Pool(1).map(f, [1, 2]))",
}
DOUBLING = {
    "bash": "read n; echo $((2 * n))",
    "cpp": "#include <iostream>\nint main() { int n; std::cin >> n; std::cout << 2 * n; }",
    "go": 'package main\nimport "fmt"\nfunc main() { var n int; fmt.Scan(&n); fmt.Print(2 * n) }',
    "java": "import java.util.*;\npublic class Main { public static void main(String[] a) {\n"
    "System.out.print(2 * new Scanner(System.in).nextInt()); } }",
    "nodejs": "console.log(2 * require('fs').readFileSync(0, 'utf8'))",
    "typescript": "import * as fs from 'fs';\n"
    "const n: number = +fs.readFileSync(0, 'utf8'); process.stdout.write(`${2 * n}`);",
}


def packed(text):
    return b64encode(text.encode()).decode()


@pytest.mark.parametrize("code", AS_PYTHON_WOULD.values(), ids=AS_PYTHON_WOULD)
def test_python_runs_as_the_real_one_does(served, tmp_path, code):
    (tmp_path / "ours.py").write_text(code)
    real = subprocess.run(
        [sys.executable, "-I", tmp_path / "ours.py"], input="1 2\né", text=True, capture_output=True
    )
    reply = served.run(code, stdin="1 2\né")
    ran = reply["run_result"]
    assert (ran["stdout"], ran["return_code"]) == (real.stdout, real.returncode)
    assert ran["stderr"].splitlines()[-1:] == real.stderr.splitlines()[-1:]
    assert ran["stderr"].count("File ") == real.stderr.count("File ")
    assert reply["status"] == ("Failed" if real.returncode else "Success")
    assert (ran["status"], reply["compile_result"]) == ("Finished", None)


@pytest.mark.parametrize("ending", ["", "exit(1)", "while True: pass"])
def test_files_go_in_and_come_out_however_it_ends(served, ending):
    code = "import lib.a\nwith open('out', 'w') as f: f.write(lib.a.x)\nprint(1, flush=True)\n"
    files = {"./lib/a.py": packed("x = 'hi'"), "passed over": None}
    fetched = ["out", "missing", "lib", "passed over"]
    reply = served.run(code + ending, files=files, fetch_files=fetched, run_timeout=0.3)
    assert {name: b64decode(one) for name, one in reply["files"].items()} == {"out": b"hi"}
    ran = reply["run_result"]
    assert ran["stdout"] == "1\n" and reply["status"] == ("Failed" if ending else "Success")
    if "while" in ending:
        assert (ran["status"], ran["return_code"]) == ("TimeLimitExceeded", None)


def test_the_memory_limit(served):
    code = "x = bytearray(800 << 20)"
    assert "MemoryError" in served.run(code, memory_limit_MB=64)["run_result"]["stderr"]
    assert served.run("import numpy", memory_limit_MB=128)["status"] == "Success"


def test_pytest(served):
    replies = [served.run(f"def test_it(): assert {n}", "pytest") for n in (1, 0)]
    assert [reply["run_result"]["return_code"] for reply in replies] == [0, 1]
    assert "1 failed" in replies[1]["run_result"]["stdout"]


def test_a_language_that_we_lack_is_no_failure_of_the_program(served):
    reply = served.run("select 1", "sql")
    assert reply["status"] == "SandboxError" and "'sql'" in reply["message"]
    assert set(LANGUAGES.values()) <= OURS.keys()


@pytest.mark.parametrize(
    "fields",
    [
        *({"files": {name: ""}} for name in ("/a", "../a", "a/../../b", "", "a\0", "a" * 300)),
        {"files": {"a": "", "a/b": ""}},
        {"files": {"./.redraft-plan": ""}},
        {"files": {"a": "x"}},
        {"fetch_files": ["/a"]},
        {"run_timeout": 0},
        {"run_timeout": float("nan")},
        {"code": None},
    ],
)
def test_a_bad_request_is_refused(served, fields):
    response = served.post("/run_code", {"code": "", "language": "python"} | fields)
    assert response.status_code == 422 and next(iter(fields)) in response.json()["detail"]


@pytest.mark.toolchain
@pytest.mark.parametrize("language", DOUBLING)
def test_other_languages(served, language):
    if missing := OURS[LANGUAGES[language]].toolchain.packages.missing():
        pytest.skip(missing)
    reply = served.run(DOUBLING[language], language, stdin="21\n", compile_timeout=60)
    assert reply["status"] == "Success" and reply["run_result"]["stdout"].strip() == "42", reply
    if language == "cpp":
        reply = served.run("int main() { return x; }", language, fetch_files=["a"])
        assert (reply["status"], reply["run_result"]) == ("Failed", None)
        assert reply["compile_result"]["return_code"] == 1
