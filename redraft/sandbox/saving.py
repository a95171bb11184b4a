"""Keeps a job's whole report, such as an archive of the files that it has made."""

from typing import IO


class SavedReport:
    """A listener that writes the report to a file."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file

    def start(self) -> None:
        self._file.seek(0)
        self._file.truncate()

    def feed(self, report: bytes) -> bool:
        self._file.write(report)
        return True
