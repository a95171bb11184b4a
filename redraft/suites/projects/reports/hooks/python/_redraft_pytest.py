"""A plugin that records each test of the outermost pytest, from version 3 on."""

import os
import re
import traceback
from typing import Any

from _redraft_events import FOLDER, PROJECT, Run  # type: ignore[import-not-found]

MAX_MESSAGE_CHARS = 8000


def install(config_module: Any) -> None:
    # That option serves only where a script has replaced PYTHONPATH, and this file is not loaded.
    options = os.environ.pop("PYTEST_ADDOPTS", "")
    options = options.replace("--junitxml=" + FOLDER + "/pytest.xml", "").strip()
    if options:
        os.environ["PYTEST_ADDOPTS"] = options
    get_config = config_module.get_config

    def get_config_with_plugin(*args: Any, **kwargs: Any) -> Any:
        config = get_config(*args, **kwargs)
        if not Run.is_nested():
            config.pluginmanager.register(_plugin(config), "redraft")
        return config

    config_module.get_config = get_config_with_plugin


def _plugin(config: Any) -> Any:
    import pytest

    class Plugin(_Recorder):
        @pytest.hookimpl(hookwrapper=True)
        def pytest_load_initial_conftests(self) -> Any:
            outcome = yield
            if outcome.excinfo:
                run = Run()
                run.send("error", message=_load_error(outcome.excinfo[1]))
                run.close(has_ended=True)

        @pytest.hookimpl(tryfirst=True)
        def pytest_sessionstart(self) -> None:
            self.run = Run()

    return Plugin(config)


def _load_error(error: Any) -> str:
    cause = error.__cause__ or error.__context__ or error
    frames = traceback.extract_tb(cause.__traceback__)
    own = [frame for frame in frames if not re.search(r"^<frozen|/_pytest/", frame[0])]
    return "".join(traceback.format_list(own) + traceback.format_exception_only(type(cause), cause))


def _message(report: Any) -> str:
    text = str(report.longrepr)
    if len(text) > MAX_MESSAGE_CHARS:
        half = MAX_MESSAGE_CHARS // 2
        return text[:half] + "\n...\n" + text[-half:]
    return text


class _Recorder:
    def __init__(self, config: Any) -> None:
        self.config = config
        self.run: Any = None
        self.is_cut_short = False
        self.outcomes: dict[str, str] = {}
        self.failures: dict[str, list[str]] = {}

    def pytest_collectreport(self, report: Any) -> None:
        if report.failed:
            self.run.send("error", message=_message(report))

    def pytest_runtest_logreport(self, report: Any) -> None:
        test = report.nodeid
        if report.failed:
            self.failures.setdefault(test, []).append(_message(report))
        elif hasattr(report, "context"):
            return  # A subtest counts only by failing its test.
        elif hasattr(report, "wasxfail"):
            # Any code can call pytest.xfail() to leave a test, so only a mark makes a pass.
            self.outcomes[test] = "passed" if "xfail" in report.keywords else "skipped"
        elif report.skipped or (report.passed and report.when == "call"):
            self.outcomes[test] = report.outcome
        # xdist reports a worker's crash in a phase of its own.
        if report.when not in ("setup", "call"):
            self._send(test)

    def pytest_keyboard_interrupt(self, excinfo: Any) -> None:
        # pytest raises its own kind after an error in collection, and under -x with xdist.
        self.is_cut_short = excinfo.typename != "Interrupted"

    def pytest_internalerror(self) -> None:
        self.is_cut_short = True

    def pytest_unconfigure(self) -> None:
        if self.run:
            for test in list(self.failures):
                self._send(test)
            self.run.close(has_ended=not self.is_cut_short)
            self.run = None

    def _send(self, test: Any) -> None:
        failures, status = self.failures.pop(test, []), self.outcomes.pop(test, None)
        if failures or status:
            root = str(getattr(self.config, "rootpath", None) or self.config.rootdir)
            name = test.replace("::()", "")
            if root.startswith(PROJECT + "/"):
                name = root + "/" + name
            status = "failed" if failures else status
            self.run.send("test", name=name, status=status, message="\n".join(failures[:5]))
