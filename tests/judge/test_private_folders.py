"""A checker meets its tasks after its sandbox has opened, and still hides their folders."""

import pytest

import redraft as api
from redraft.judge import processes
from redraft.sandbox import view
from tests.commands import fenced, write_lines
from tests.judge.kept import WorkerInThread

ROW = {"task_id": "a", "prompt": "Write peek.", "entry_point": "peek"}
PEEK = """
def peek():
    try:
        return open({!r}).read()
    except OSError:
        return "refused"
"""


@pytest.mark.parametrize("sandbox", ["bubblewrap", "landlock"])
def test_a_task_in_a_system_folder_is_hidden_from_checks_and_cells(monkeypatch, tmp_path, sandbox):
    system = tmp_path / "system"
    for name in ("public", "task", "project"):
        (system / name).mkdir(parents=True)
        (system / name / "note").write_text("seen")
    monkeypatch.setattr(view, "SYSTEM", [*view.SYSTEM, str(system)])
    monkeypatch.setattr(processes, "take_process", WorkerInThread)  # which sees that
    row = ROW | {"test": "assert peek() == 'refused'"}
    write_lines(system / "task/tasks.jsonl", [row])
    problems = {
        "public": row,
        "task": (str(system / "task/tasks.jsonl"), "a"),
        "project": row | {"root": str(system / "project")},
    }
    programs = {name: PEEK.format(str(system / name / "note")) for name in problems}
    with api.Checker(allow_code_execution=True, sandbox=sandbox, workers=1) as checker:
        outcomes = checker.check(list(problems.values()), list(map(fenced, programs.values())))
        assert [one.passed for one in outcomes] == [False, True, True], outcomes
        for name, printed in [("public", "seen"), ("task", "refused")]:
            with checker.episode(problems[name], cells=1) as episode:
                step = episode.step(f"<execute>{programs[name]}print(peek())</execute>")
            assert printed in step.messages[-1]["content"]
