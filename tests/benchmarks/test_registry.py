"""No task of a user's or of a package's takes a bundled task's name or replies."""

from pathlib import Path

import pytest

from redraft.registry import TASKS, select_tasks
from tests.commands import write_lines

ROW = {"task_id": "a", "prompt": "Do it.", "entry_point": "f", "test": "assert f()"}


@pytest.mark.parametrize("name", ["livecodebench", "cruxeval-input", "mbpp+", "harness-all"])
def test_a_file_that_is_named_like_a_bundled_task_gets_a_prefix(tmp_path, name):
    path = tmp_path / f"{name}.jsonl"
    write_lines(path, [ROW])
    [task] = select_tasks([str(path)])
    assert (task.name, task.pool) == (f"own-{name}", None)


def test_a_package_s_task_that_is_named_like_a_bundled_one_gets_a_prefix(tmp_path, monkeypatch):
    info = Path(tmp_path, "clashing-1.dist-info")
    info.mkdir()
    (info / "METADATA").write_text("Name: clashing\nVersion: 1\n")
    (info / "entry_points.txt").write_text("[redraft.tasks]\nlivecodebench = clashing:TASK\n")
    (tmp_path / "clashing.py").write_text(
        "from redraft.benchmarks import Task\n"
        "TASK = Task('livecodebench', 1, 'clashing:Benchmark', pool='livecodebench')\n"
    )
    monkeypatch.syspath_prepend(tmp_path)
    bundled, added = select_tasks(["livecodebench", "own-livecodebench"])
    assert bundled is TASKS["livecodebench"]
    assert (added.loader, added.pool) == ("clashing:Benchmark", None)
