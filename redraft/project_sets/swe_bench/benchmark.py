"""SWE-bench Verified and Lite: their rows, and the environment that each is given."""

import io
import json
from collections.abc import Collection, Iterable, Iterator
from typing import Any

from redraft.benchmarks.base import Review
from redraft.benchmarks.task import Choices, Task
from redraft.data.files import DataFile
from redraft.paths import data_dir
from redraft.project_sets.base import ProjectSet, origin_of
from redraft.project_sets.swe_bench.pins import Pins
from redraft.project_sets.swe_bench.rows import Instance
from redraft.projects.clones import Clone
from redraft.projects.trees import Tree
from redraft.records import Mode
from redraft.templates import Templates

VERIFIED = "SWE-bench_Verified"  # only its problems have their environments listed
# As measured, with the files that several of them share counted once.
PROBLEM_BYTES = 19_000_000
ENVIRONMENT_BYTES = 40_000_000
PACKAGE_BYTES = 900_000


class SweBench(ProjectSet):
    expects_unready = True  # few machines can build all of them

    def __init__(self, task: Task, choices: Choices) -> None:
        super().__init__(task, choices, _instances(task, choices))

    def incomparable(self, mode: Mode, templates: Templates) -> str:
        told = "" if self.choices.has_cells else "is shown the files to change, "
        return f"the model {told}gets a few turns, and so cannot stand beside an agent"

    def reviews(self) -> dict[str, Review]:
        """Returns the reviews without warnings, since nobody can mend an issue's words."""
        return {id: review._replace(warnings=[]) for id, review in super().reviews().items()}

    def bytes_needed(self, task_ids: Collection[str]) -> int:
        files = {self._instance(task_id).environment_file for task_id in task_ids}
        packages = sum(len(pins.installed + pins.listed) for pins in set(map(Pins.of, files)))
        environments = len(files) * ENVIRONMENT_BYTES + packages * PACKAGE_BYTES
        return len(task_ids) * PROBLEM_BYTES + environments

    def _downloads(self, task_id: str) -> Iterable[DataFile]:
        return [self._instance(task_id).clone]

    def _instance(self, task_id: str) -> Instance:
        row = self._problems.row(task_id)
        assert isinstance(row, Instance)
        return row


def _instances(task: Task, choices: Choices) -> Iterator[Instance]:
    data, environments = (Tree(one.source()) for one in task.files if isinstance(one, Clone))
    [name] = task.variant
    rows = _rows(data, name)
    listed = rows if name == VERIFIED else _rows(data, VERIFIED)
    paths = [_environment_path(_nearest(row, listed)) for row in rows]
    for row, environment in zip(rows, environments.texts(paths), strict=True):
        yield Instance(
            **{key: row[key] for key in _AS_THEY_ARE},
            task_id=row["instance_id"],
            prompt=row["problem_statement"],
            root=str(data_dir()),
            edit=("**",),
            show=() if choices.has_cells else None,
            groups=(row["repo"],),
            fail_to_pass=json.loads(row["FAIL_TO_PASS"]),
            pass_to_pass=json.loads(row["PASS_TO_PASS"]),
            environment_file=environment,
            task=task.name,
            origin=origin_of(task),
        )


_AS_THEY_ARE = (
    *("repo", "base_commit", "patch", "test_patch", "created_at", "version"),
    *("eval_script", "log_parser"),
)


def _rows(data: Tree, name: str) -> list[dict[str, Any]]:
    from pyarrow.parquet import ParquetFile

    file = ParquetFile(io.BytesIO(data[f"data/{name}/test.parquet"]))
    rows: list[dict[str, Any]] = file.read(use_threads=False).to_pylist()
    return rows


def _nearest(row: dict[str, Any], listed: list[dict[str, Any]]) -> str:
    """Returns the problem itself, or else the nearest of its version, or of its repository."""

    def number(one: dict[str, Any]) -> int:
        return int(one["instance_id"].rpartition("-")[2])

    def distance(other: dict[str, Any]) -> tuple[bool, int]:
        return other["version"] != row["version"], abs(number(other) - number(row))

    of_its_repository = [one for one in listed if one["repo"] == row["repo"]]
    return str(min(of_its_repository, key=distance)["instance_id"])


def _environment_path(instance_id: str) -> str:
    repository, _, number = instance_id.rpartition("-")
    return f"swebench/resources/swebench-og/{repository}/{number}/environment.yml"
