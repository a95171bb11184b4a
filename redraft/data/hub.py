"""Data files that come from the Hugging Face Hub. No data set's loading script is run."""

import gzip
import json
import logging
import os
from collections.abc import Iterator
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any, BinaryIO, ClassVar

from redraft.data.download import DownloadFailed, download_from_hub, last_commit, resume_from_hub
from redraft.data.files import MAX_PUBLISHED_ROW, DataFile
from redraft.data.places import readable
from redraft.errors import InputError, RunStopped
from redraft.plurals import counted


@dataclass(frozen=True)
class HubFile(DataFile):
    """Rows of a data set on the Hub, kept as gzipped JSON Lines."""

    repository: str
    revision: str  # a commit, or a day, which means the last commit up to its end
    pattern: str  # of the repository's files
    rows: int
    where: tuple[str, str] | None = None  # a column, and the value of the rows that are wanted
    is_count_sure: bool = True  # else `rows` was counted in a copy, and not at the source

    endings: ClassVar[tuple[str, ...]] = (".parquet", ".jsonl", ".json")  # that `rows_in` reads

    @property
    def _by_hand(self) -> str:
        """What the user can do instead, if the download fails."""
        return f"save its rows, as gzipped JSON Lines, in {self.path}"

    def download(self, file: BinaryIO) -> None:
        count = 0
        with gzip.GzipFile(fileobj=file, mode="wb", compresslevel=3, mtime=0) as packed:
            for row in filter(self._is_wanted, self._published_rows()):
                packed.write(json.dumps(row, default=str).encode() + b"\n")
                count += 1
        if count == self.rows:
            return
        found = f"{self.repository} has {counted(count, 'row')} in {self.pattern}, not {self.rows}"
        if self.is_count_sure or not count:
            raise RunStopped(f"{found}; they were not kept. You can {self._by_hand}")
        logging.getLogger(__name__).warning("%s as in the copy that we know; they are kept", found)

    def rows_in(self, path: Path) -> Iterator[dict[str, Any]]:
        """The rows of one of the repository's files."""
        from redraft.data.rows import read_rows  # listing the tasks needs no reader

        return map(readable, read_rows(path, max_row=MAX_PUBLISHED_ROW))

    def _published_rows(self) -> Iterator[dict[str, Any]]:
        is_day = "-" in self.revision
        commit = last_commit(self.repository, self.revision) if is_day else self.revision
        for path in download_from_hub(self.repository, commit, self._choose).values():
            try:
                yield from self.rows_in(path)
            except InputError as error:
                raise DownloadFailed(f"cannot download {self.repository} ({error})") from error

    def _choose(self, names: list[str]) -> list[str]:
        return [n for n in names if fnmatchcase(n, self.pattern) and n.endswith(self.endings)]

    def _is_wanted(self, row: dict[str, Any]) -> bool:
        if self.where is None:
            return True
        column, value = self.where
        return bool(row.get(column) == value)


@dataclass(frozen=True)
class LargeHubFile(DataFile):
    """A file that is kept as it is published. A broken download goes on where it stopped."""

    repository: str
    revision: str

    @property
    def path(self) -> Path:
        """The file, or a gzipped copy if there is only that."""
        plain = super().path
        packed = Path(f"{plain}.gz")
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
        resume_from_hub(self.repository, self.revision, Path(self.name).name, file)
