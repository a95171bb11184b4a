"""Downloads a data set's rows from the Hugging Face Hub. No loading script is run."""

import gzip
import json
import logging
import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any, BinaryIO

from redraft.benchmarks.data import DataFile
from redraft.errors import RunStopped

Json = dict[str, Any]
ROW_FILES = (".parquet", ".jsonl", ".json", ".tar.gz")
# ReCode's archives hold a file for each perturbation and seed, and only its name says which.
_PERTURBED = re.compile(r"humaneval_(?P<perturbation_name>\w+)_s(?P<seed>\d+)\.jsonl")


@dataclass(frozen=True)
class HubFile(DataFile):
    """Rows of a data set on the Hugging Face Hub, kept as JSON Lines."""

    repository: str
    revision: str  # a commit, or a day: the last commit up to its end
    pattern: str  # of the repository's files
    rows: int
    where: tuple[str, str] | None = None  # a column, and the value of the rows that are wanted
    is_count_sure: bool = True  # else `rows` was counted in a copy, and not at the source

    def download(self, file: BinaryIO) -> None:
        count = 0
        with gzip.GzipFile(fileobj=file, mode="wb", compresslevel=3, mtime=0) as packed:
            for row in _published_rows(self):
                if self.where is None or row.get(self.where[0]) == self.where[1]:
                    packed.write(json.dumps(row, default=str).encode() + b"\n")
                    count += 1
        if count == self.rows:
            return
        found = f"{self.repository} has {count} rows in {self.pattern}, not {self.rows}"
        if self.is_count_sure or not count:
            raise RunStopped(
                f"{found}; they were not kept. Save the right rows, as gzipped JSON Lines, in "
                f"{self.path}"
            )
        logging.getLogger(__name__).warning("%s as in the copy that we know; they are kept", found)


def _published_rows(data: HubFile) -> Iterator[Json]:
    from huggingface_hub import HfApi  # slow to import, and rarely needed

    hub = HfApi(endpoint=os.environ.get("HF_ENDPOINT"))
    try:
        place: Any = {"repo_type": "dataset", "revision": _commit(hub, data)}
        for name in sorted(hub.list_repo_files(data.repository, **place)):
            if fnmatchcase(name, data.pattern) and name.endswith(ROW_FILES):
                yield from _rows(
                    name, Path(str(hub.hf_hub_download(data.repository, name, **place)))
                )
    except Exception as error:  # the client, its HTTP library and the readers each have their own
        said = str(error).strip().partition("\n")[0][:200] or type(error).__name__
        raise RunStopped(
            f"cannot download {data.repository} ({said}); try again, or save its rows, as gzipped "
            f"JSON Lines, in {data.path}"
        ) from error


def _commit(hub: Any, data: HubFile) -> str:
    if "-" not in data.revision:
        return data.revision
    commits = hub.list_repo_commits(data.repository, repo_type="dataset")
    earlier = (one for one in commits if one.created_at.date().isoformat() <= data.revision)
    return str(max(earlier, key=lambda one: one.created_at).commit_id)


def _rows(name: str, path: Path) -> Iterator[Json]:
    if name.endswith(".parquet"):
        from pyarrow.parquet import ParquetFile

        for batch in ParquetFile(path).iter_batches(batch_size=256):
            yield from batch.to_pylist()
    elif name.endswith(".tar.gz"):
        yield from _perturbed_rows(path)
    else:
        with path.open("rb") as file:
            if file.peek(64).lstrip().startswith(b"["):
                yield from json.load(file)
            else:
                yield from map(json.loads, filter(bytes.strip, file))


def _perturbed_rows(path: Path) -> Iterator[Json]:
    import tarfile

    with tarfile.open(path) as archive:
        for member in sorted(archive, key=lambda member: member.name):
            named = _PERTURBED.fullmatch(member.name.rpartition("/")[2])
            if named and (file := archive.extractfile(member)):
                labels = named.groupdict() | {"seed": int(named["seed"])}
                yield from (json.loads(line) | labels for line in file if line.strip())
