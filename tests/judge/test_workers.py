"""Worker processes, as seen from a user's script."""

import os
import pickle
import signal
import subprocess
import sys
from textwrap import dedent

import psutil

from redraft.judge.local import LocalExecutor
from redraft.suites.text_store import TextStore
from tests.conftest import ROOT
from tests.sandbox.programs import Tag, alive, eventually
from tests.taskfiles.tasks import ADD

OPENING = f"""\
import os, sys, time
sys.path.insert(0, {str(ROOT)!r})
import redraft
checker = redraft.Checker(allow_code_execution=True, workers=1, extract="none")
ROW, RIGHT = {ADD | {"timeout": 600}}, "def add(a, b): return a + b"
"""


def start_script(folder, body):
    """It has no guard on its main module, and a process group as a terminal would give it."""
    script = folder / "script.py"
    script.write_text(OPENING + dedent(body))
    command = [sys.executable, script]
    return subprocess.Popen(
        command, stdout=subprocess.PIPE, cwd=folder, text=True, start_new_session=True
    )


def test_a_script_is_not_run_again_and_ends_its_workers(tmp_path):
    script = start_script(tmp_path, "print(checker.check([ROW], [RIGHT])[0].passed)")
    assert script.communicate()[0] == "True\n"


def test_a_killed_driver_leaves_nothing_though_its_fork_lives_on(tmp_path):
    tag = Tag()
    body = f"""
        checker.__enter__()
        if not (fork := os.fork()):
            time.sleep(600)
        print(fork, flush=True)
        checker.check([ROW], [{tag.statement!r} + "\\nimport time; time.sleep(600)"])
    """
    script = start_script(tmp_path, body)
    fork = int(script.stdout.readline())
    try:
        eventually(tag.processes)
        family = [one for one in psutil.Process(script.pid).children(True) if one.pid != fork]
        script.kill()
        eventually(lambda: not alive(family))
    finally:
        os.kill(fork, signal.SIGKILL)
        script.communicate()
    assert [path.name for path in tmp_path.iterdir()] == ["script.py"]


def test_ctrl_c_stops_the_batch_and_leaves_the_checker_usable(tmp_path):
    tag = Tag()
    body = f"""
        import signal
        signal.signal(signal.SIGINT, signal.default_int_handler)
        sleeping = {tag.statement!r} + "\\nimport time; time.sleep(600)  # "
        try:
            checker.check([ROW] * 9, [sleeping + str(n) for n in range(9)])
        except KeyboardInterrupt:
            print(checker.check([ROW], [RIGHT])[0].passed)
    """
    script = start_script(tmp_path, body)
    eventually(tag.processes)
    os.killpg(script.pid, signal.SIGINT)
    assert script.communicate(timeout=60)[0] == "True\n"


def test_a_fork_can_check_while_its_parents_threads_hold_locks(tmp_path):
    body = """
        from redraft import python_source, rewards
        with checker._lock, rewards._lock, python_source._parser_lock:
            if not (fork := os.fork()):
                options = {"allow_code_execution": True, "workers": 1}
                score = rewards.compute_score("any", RIGHT, ROW, **options)
                print(checker.check([ROW], [RIGHT])[0].passed, score, flush=True)
                os._exit(0)
        os.waitpid(fork, 0)
    """
    script = start_script(tmp_path, body)
    try:
        assert script.communicate(timeout=60)[0] == "True 1.0\n"
    except subprocess.TimeoutExpired:
        os.killpg(script.pid, signal.SIGKILL)
        raise


def test_a_stored_text_reaches_a_local_worker_without_being_copied(redraft):
    text = TextStore().put("x" * 1_000_000 + "end")
    executor = LocalExecutor(None, 1, print)
    try:
        call = executor.pack(lambda context: str(text)[-4:])
        assert len(call) < 2000
        assert executor.prove(call, "read", str)[0] == "xend"
    finally:
        executor.close()


def test_a_stored_text_reaches_another_machine_whole(redraft):
    assert pickle.loads(pickle.dumps(TextStore().put("words"))) == "words"
