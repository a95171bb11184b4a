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

from redraft.data.files import DataFile, download_rest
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


@dataclass(frozen=True)
class LargeHubFile(DataFile):
    """A file that is kept as it is published. A broken download goes on where it stopped.

    The Hub's client would start again.
    """

    repository: str
    revision: str

    @property
    def path(self) -> Path:
        """A gzipped copy will do."""
        plain, packed = super().path, Path(f"{super().path}.gz")
        return packed if os.path.exists(packed) and not os.path.exists(plain) else plain

    def _save(self) -> None:
        from filelock import FileLock

        draft = self.path.with_name(f"{self.path.name}.{self.revision[:12]}.part")
        draft.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(f"{draft}.lock"):
            if not self.path.exists():  # another command may have fetched it meanwhile
                with draft.open("ab") as file:
                    self.download(file)
                draft.replace(self.path)

    def download(self, file: BinaryIO) -> None:
        import requests
        from huggingface_hub import constants, hf_hub_url
        from huggingface_hub.utils import build_hf_headers  # type: ignore[attr-defined]

        place: Any = {"repo_type": "dataset", "revision": self.revision}
        name, endpoint = self.name.rpartition("/")[2], os.environ.get("HF_ENDPOINT")
        url = hf_hub_url(self.repository, name, endpoint=endpoint, **place)
        cause, reached = "HF_HUB_OFFLINE is set", -1
        while not constants.HF_HUB_OFFLINE and file.tell() > reached:  # while each try gains ground
            reached = file.tell()
            try:
                return download_rest(url, file, self.name, build_hf_headers())
            except requests.RequestException as error:
                cause = type(error).__name__
        raise RunStopped(
            f"cannot download {url} ({cause}); try again, which goes on where this stopped, or "
            f"save that file as {self.path}"
        )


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
