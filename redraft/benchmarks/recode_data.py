"""Reads ReCode's archives, which hold a file of rows for each perturbation and seed."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from redraft.data.hub import HubFile
from redraft.data.text import DAMAGED_GZIP
from redraft.errors import InputError

_MEMBER = re.compile(r"humaneval_(?P<perturbation>\w+)_s(?P<seed>\d+)\.jsonl")


class PerturbedFile(HubFile):
    """An archive of ReCode's perturbed problems.

    Only a member's name gives its perturbation and seed, so they are added to its rows.
    """

    endings = (".tar.gz",)

    def rows_in(self, path: Path) -> Iterator[dict[str, Any]]:
        import tarfile  # listing the tasks does not need it

        try:
            with tarfile.open(path) as archive:
                for member in sorted(archive, key=lambda member: member.name):
                    named = _MEMBER.fullmatch(Path(member.name).name)
                    file = archive.extractfile(member) if named else None
                    if not (named and file):
                        continue
                    labels = {
                        "perturbation_name": named["perturbation"],
                        "seed": int(named["seed"]),
                    }
                    for line in filter(bytes.strip, file):
                        yield json.loads(line) | labels
        except (tarfile.TarError, ValueError, *DAMAGED_GZIP) as error:
            raise InputError(f"{path} is damaged: {error}") from error
