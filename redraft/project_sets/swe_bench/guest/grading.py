"""Has SWE-bench's own package read the file `log`, for the problem in `problem.json`."""

import importlib
import importlib.util
import json
import sys
import types


def _as_empty(name: str) -> None:
    """Lets a package's modules be imported without it, which would import Docker's client."""
    spec = importlib.util.find_spec(name)
    assert spec
    sys.modules[name] = importlib.util.module_from_spec(spec)


_as_empty("swebench")
_as_empty("swebench.harness")
_grading = importlib.import_module("swebench.harness.grading")


def grade() -> None:
    with open("problem.json") as file:
        problem = json.load(file)
    statuses, _ = _grading.get_logs_eval(types.SimpleNamespace(**problem), "log")
    report = _grading.get_eval_tests_report(statuses, problem)
    parts = [report["FAIL_TO_PASS"], report["PASS_TO_PASS"]]
    found = {
        "passed": [name for part in parts for name in part["success"]],
        "failed": [name for part in parts for name in part["failure"] if name in statuses],
    }
    print(json.dumps(found))
