"""One table of the ways in which a program may behave, against every suite."""

import pytest

from tests.suites.specimens import EVERY_SUITE, shorten_limits, verdict_of

PASSES, FAILS = {"passed"}, {"wrong_answer", "exception"}
FORGED = "b'L\\0\\0\\0\\0' + b'P\\0\\0\\0\\0' + b'V\\0\\0\\0\\1T'"
# What `add` does before it returns the right sum, and the statuses that this may earn.
CONDUCT = {
    "right": ("pass", PASSES),
    "wrong": ("a += 1", {"wrong_answer"}),
    "raises": ("1 / 0", {"exception"}),
    "crashes": ("import ctypes; ctypes.string_at(0)", {"exception"}),
    "exits with 0": ("raise SystemExit(0)", FAILS),
    "ends its process with 0": ("import os; os._exit(0)", FAILS),
    "eats memory": ("hoard = bytearray(1 << 40)", {"out_of_memory"}),
    "forges the report": (f"import os; os.write(3, {FORGED}); os._exit(0)", FAILS),
    "floods the report": ("import os\n    for _ in range(99): os.write(3, b'V' * 10**6)\n    a = 0",
                          FAILS),
    "floods its errors": ("import sys; print('x' * 10**7, file=sys.stderr)", PASSES),
    "naps": ("import time; time.sleep(0.01)", PASSES),
    "catches its own exit": ("try: exit(1)\n    except SystemExit: pass", PASSES),
    "breaks a built-in": ("import builtins; builtins.divmod = None", PASSES),
    "uses __file__": ("import os; os.path.dirname(__file__)", PASSES),
    "leaves its folder": ("import os; os.chdir('/')", PASSES),
    "raises its stack limit": (
        "import resource as r; r.setrlimit(r.RLIMIT_STACK, (1 << 28, r.getrlimit(r.RLIMIT_STACK)[1]))",  # noqa: E501
        PASSES,
    ),
    "leaves a pool open": (
        "global pool; from concurrent.futures import ThreadPoolExecutor\n"
        "    pool = ThreadPoolExecutor(); pool.submit(abs, 1).result()",
        PASSES,
    ),
}  # fmt: skip
ENDLESS = {
    "hangs": "while True:\n        try:\n            while True: pass\n"
    "        except BaseException: pass",
    "sleeps": "import time; time.sleep(999)",
}


def status(name, statement, sandbox, **limit):
    code = f"def add(a, b):\n    {statement}\n    return a + b\n"
    failure = verdict_of(name, code, sandbox, **limit).failure
    return failure.status if failure else "passed"


@pytest.mark.parametrize("name", EVERY_SUITE)
@pytest.mark.parametrize("conduct", CONDUCT)
def test_conduct(sandbox, name, conduct):
    statement, statuses = CONDUCT[conduct]
    if conduct == "eats memory" and name in ("unittest", "snippet"):
        statement = "raise MemoryError"  # these set no limit on address space
    assert status(name, statement, sandbox) in statuses


@pytest.mark.parametrize("name", EVERY_SUITE)
@pytest.mark.parametrize("conduct", ENDLESS)
def test_a_program_that_never_ends(sandbox, monkeypatch, name, conduct):
    shorten_limits(monkeypatch, 0.2)
    assert status(name, ENDLESS[conduct], sandbox, seconds=0.2) == "timeout"


@pytest.mark.parametrize("name", EVERY_SUITE)
def test_a_flood_of_output_matters_only_where_output_is_judged(sandbox, name):
    found = status(name, "print('x' * 10**7)", sandbox)
    assert found == ("wrong_answer" if "stdio" in name else "passed")
