"""What a model is told of a sealed test that failed: only what is true of its answer."""

import pytest

from redraft.records import Answer
from redraft.suites.pytests.suite import Pytest
from redraft.suites.script import Script

FIVE = Answer(code="def f(): return 5")


@pytest.mark.parametrize("test", ["abs(f()[1] - 4) < 1e-6", "math.isclose(4, f()[1])"])
def test_a_part_of_a_result_is_not_shown_as_what_was_returned(sandbox, test):
    script = Script(f"import math\nassert {test}", "f", 10)
    verdict = script.check(Answer(code="def f(): return [4, 1]"), sandbox)
    assert verdict.sealed
    assert (verdict.failure.expected, verdict.failure.actual) == ("4", "1")


@pytest.mark.parametrize(
    ("test", "told"),
    [
        ("f() == 4", "Expected: 4\nActual: 5"),
        ("f() is None", "Expected: None\nActual: 5"),
        ("not f()", "Returned: 5"),
        ("abs(f() - 4) < 1", "Returned: 5"),
    ],
)
def test_each_failed_function_gives_its_values_once(sandbox, test, told):
    text = f"from solution import f\ndef test_a(): assert {test}\ndef test_b(): assert {test}"
    suite = Pytest({"test_f.py": text.encode()}, ("test_f.py",), 10, 60, entry_point="f")
    verdict = suite.check(FIVE, sandbox)
    assert verdict.sealed
    assert verdict.failure.actual == "5"
    assert verdict.failure.error == f"Failing test: test_f.py::test_b: assert {test}\n{told}"
