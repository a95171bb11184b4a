"""A project's files with an answer in place."""

from collections.abc import Mapping
from typing import NamedTuple

from redraft.data.text import decode
from redraft.records import Failure, Frame
from redraft.suites.failures import SHOWN_FRAMES, exception_failure, lines_of
from redraft.suites.guest.events import Raised
from redraft.suites.guest.plans import LINES_PER_FILE
from redraft.suites.showing import shorten


def as_module(code: str) -> list[tuple[int, str]]:
    """Returns the lines of a module that is the answer alone, each with its number."""
    return list(enumerate(lines_of(code), 1))


class Project(NamedTuple):
    files: Mapping[str, bytes]
    answer_files: tuple[str, ...]
    code: str = ""  # the answer, unless it is edits
    # For each line of the module that is the answer's, its number in the answer. None for edits.
    origins: Mapping[int, int] | None = None

    def failure_of(self, raised: Raised) -> Failure:
        """Returns the failure that an exception is, with the answer's lines in its traceback."""
        if self.origins is None:
            return exception_failure(raised, "").updated(traceback=self._edited_frames(raised))
        frames = [
            (self.origins[line], name) for line, name in raised.frames if line in self.origins
        ]
        return exception_failure(raised._replace(frames=frames), self.code)

    def _edited_frames(self, raised: Raised) -> tuple[Frame, ...]:
        """Returns the innermost frames, each with the name of its file."""
        frames = []
        for number, function in list(dict(raised.frames).items())[-SHOWN_FRAMES:]:
            file, line = divmod(number, LINES_PER_FILE)
            if not 0 <= file < len(self.answer_files):
                continue
            name = self.answer_files[file]
            lines = lines_of(decode(self.files.get(name, b"")))
            source = lines[line - 1].strip() if 0 < line <= len(lines) else ""
            where = name if function == "<module>" else f"{shorten(function, 80)} of {name}"
            frames.append(Frame(line=line, function=where, source=shorten(source, 200)))
        return tuple(frames)
