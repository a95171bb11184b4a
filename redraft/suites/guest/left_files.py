"""Runs a session's cells again, and prints an archive of the files that they made or changed."""

import os
import tarfile

from redraft.suites.guest.plans import ANSWER_FILE
from redraft.suites.guest.replaying import Cells, files_in
from redraft.suites.guest.running import finish, hand_over, new_module, take_plan


def main() -> None:
    take_plan()
    cells = Cells()
    folder = os.getcwd()
    given = files_in(folder)
    hand_over()
    cells.run(new_module("session"), ANSWER_FILE)
    with open(cells.output, "wb") as output, tarfile.open(fileobj=output, mode="w|") as archive:
        for path, content in files_in(folder).items():
            if given.get(path) != content:
                archive.add(path, os.path.relpath(path, folder))
    finish()
