"""Reads the built-in templates from the `.jinja` files in this package's folders.

A file's first line lists the variables that the template is given, and that a replacement may use.
Neither that line nor the file's last line break is part of the template.

Every other byte is, spaces at the end of a line included: the BigCode harness's two-shot prompts
have them. A run resumes only while the hashes of its templates stay the same.
"""

from pathlib import Path
from typing import NamedTuple


class DefaultTemplate(NamedTuple):
    variables: tuple[str, ...]
    text: str


def _read_template(file: Path) -> DefaultTemplate:
    header, _, text = file.read_text(encoding="utf-8").partition("\n")
    names = header.removeprefix("{# variables:").removesuffix("#}")
    variables = tuple(names.replace(",", " ").split())
    return DefaultTemplate(variables, text.removesuffix("\n"))


def _read_folder(name: str) -> dict[str, DefaultTemplate]:
    files = sorted(Path(__file__).with_name(name).glob("*.jinja"))
    return {file.stem: _read_template(file) for file in files}


# Names that end in `_completion` are for base models.
FIRST_PROMPTS = _read_folder("first_prompts")
# What a model is told after its first attempt, and what the hint model is asked.
LOOP = _read_folder("feedback")
# What a model is told of the interpreter.
CELLS = _read_folder("cells")
# What a model is asked that drafts the prompt of a task. No run uses these.
DRAFTS = _read_folder("drafts")
