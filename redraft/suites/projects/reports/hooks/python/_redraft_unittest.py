"""Records each test of the outermost run of unittest."""

import os
import sys
from typing import Any

from _redraft_events import Run  # type: ignore[import-not-found]

_WATCHED = (
    "addSuccess",
    "addExpectedFailure",
    "addSkip",
    "addFailure",
    "addError",
    "addSubTest",
    "addUnexpectedSuccess",
    "stopTest",
)


def install(runner_module: Any) -> None:
    run_tests = runner_module.TextTestRunner.run

    def run(runner: Any, tests: Any) -> Any:
        if Run.is_nested():
            return run_tests(runner, tests)
        recorder = _Recorder()
        make_result = runner._makeResult
        runner._makeResult = lambda: recorder.watch(make_result())
        has_ended = False
        try:
            result = run_tests(runner, tests)
            has_ended = True
            return result
        finally:
            del runner._makeResult
            recorder.finish(has_ended)

    runner_module.TextTestRunner.run = run


def _name(test: Any) -> str:
    name: str = test.id()
    if name.startswith("__main__."):
        script: str = getattr(sys.modules["__main__"], "__file__", "__main__")
        return os.path.splitext(os.path.basename(script))[0] + name[len("__main__") :]
    return name


class _Recorder:
    """Sends a test's result when it stops, since a subtest or a cleanup may yet fail it."""

    def __init__(self) -> None:
        self.run = Run()
        self.result: Any = None
        self.outcomes: dict[str, str] = {}
        self.failures: dict[str, list[str]] = {}

    def watch(self, result: Any) -> Any:
        self.result = result
        for method in _WATCHED:
            if hasattr(result, method):
                setattr(result, method, self._watched(method, getattr(result, method)))
        return result

    def finish(self, has_ended: bool) -> None:
        self._send()
        self.run.close(has_ended)

    def _watched(self, method: str, original: Any) -> Any:
        def watched(test: Any, *details: Any, **keywords: Any) -> Any:
            self._note(method, test, details)
            return original(test, *details, **keywords)

        return watched

    def _note(self, method: str, test: Any, details: Any) -> None:
        if method == "stopTest":
            self._send()
        elif method in ("addSuccess", "addExpectedFailure"):
            self.outcomes[_name(test)] = "passed"
        elif method == "addSkip":
            self.outcomes[_name(getattr(test, "test_case", test))] = "skipped"
        elif method == "addUnexpectedSuccess":
            self._fail(test, "The test is expected to fail, and it passed.")
        elif method != "addSubTest":
            self._fail(test, self.result._exc_info_to_string(details[0], test))
        elif details[1] is not None:
            said = self.result._exc_info_to_string(details[1], test)
            self._fail(test, str(details[0]) + "\n" + said)

    def _fail(self, test: Any, message: Any) -> None:
        if type(test).__name__ == "_FailedTest":
            self.run.send("error", message=message)
        else:
            self.failures.setdefault(_name(test), []).append(message)

    def _send(self) -> None:
        for name, messages in self.failures.items():
            self.run.send("test", name=name, status="failed", message="\n".join(messages[:5]))
        for name, status in self.outcomes.items():
            if name not in self.failures:
                self.run.send("test", name=name, status=status)
        self.outcomes, self.failures = {}, {}
