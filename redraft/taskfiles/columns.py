"""The columns of a problem, and what each may hold."""

import math
import re
from collections.abc import Iterable, Mapping
from difflib import get_close_matches
from functools import lru_cache
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import BeforeValidator, ConfigDict, Field, ValidationError, model_validator

from redraft.data.places import Place, Placed
from redraft.data.plain_yaml import NULLS, Unquoted, typed
from redraft.data.text import read_text
from redraft.errors import InputError
from redraft.python_source import parse
from redraft.records import Record
from redraft.runtimes.environments import Environment
from redraft.runtimes.languages import LANGUAGES, language_key
from redraft.suites.apps import load_json
from redraft.taskfiles.added import ADDED, CHECK, RELEASED_TESTS, drop_foreign
from redraft.taskfiles.python_code import called_name, is_for_pytest
from redraft.taskfiles.shapes import reshape

TESTS = (*RELEASED_TESTS, "input_output")
Renamed = Mapping[str, str]  # --columns: the file's name for each of ours, or "" for none


def _text(value: Any) -> Any:
    return re.sub(r"\r\n?", "\n", value) if isinstance(value, str) else value


def _stripped(value: Any) -> Any:
    return value.strip() if isinstance(value, str) else value


def _language(value: Any) -> str:
    if key := language_key(str(value)):
        return key
    raise ValueError(f"should be one of {', '.join(LANGUAGES)}")


def _paths(value: Any) -> Any:
    """As Windows writes them, too."""
    paths = [value] if isinstance(value, str) else value
    if not isinstance(paths, list):
        return value
    return [path.replace("\\", "/") if isinstance(path, str) else path for path in paths]


Text = Annotated[str, BeforeValidator(_text)]
Word = Annotated[str, BeforeValidator(_stripped)]
Words = Annotated[tuple[Word, ...], BeforeValidator(lambda v: [v] if isinstance(v, str) else v)]
Paths = Annotated[tuple[Word, ...], BeforeValidator(_paths)]


class CaseRow(Record):
    model_config = ConfigDict(extra="forbid", coerce_numbers_to_str=True)

    args: Annotated[list[Any] | None, BeforeValidator(typed)] = None
    returns: Annotated[Any, BeforeValidator(typed)] = None
    stdin: Text = ""
    stdout: Text | None = None
    visible: bool = False

    @model_validator(mode="after")
    def _of_one_kind(self) -> Self:
        given = self.model_fields_set - {"visible"}
        is_call = given == {"args", "returns"} and self.args is not None
        if not (is_call or (given <= {"stdin", "stdout"} and self.stdout is not None)):
            raise ValueError("should have args and returns, or stdin and stdout")
        return self


class Entry(Record):
    model_config = ConfigDict(coerce_numbers_to_str=True, arbitrary_types_allowed=True)

    task_id: Word
    prompt: Text = ""
    entry_point: Word = ""
    canonical_solution: Text = ""
    language: Annotated[str, BeforeValidator(_language)] = "python"
    test: Text = ""
    visible_test: Text = ""
    cases: tuple[CaseRow, ...] = ()
    pytest: Paths = ()
    visible_pytest: Paths = ()
    replace: Annotated[Word, BeforeValidator(lambda v: str(v).replace("\\", "/"))] = ""
    files: Paths = ()
    root: Word = "."
    requirements: Words = ()
    timeout: float = Field(10, gt=0, le=3600)
    groups: Words = ()
    # Each further column has a row in `added.py`.
    input_output: str = ""
    starter_code: Text = ""
    checker: Text = ""
    tolerance: float | None = Field(None, ge=0, le=1)
    ignore_case: bool | None = None
    edit: Paths = ()
    context: Paths = ()
    canonical_patch: Text = ""
    # These are no columns.
    test_ends: tuple[int, ...] = ()  # where `test` was a list: the last line of each item
    test_start: int = Field(0, exclude=True)  # the lines of set-up before them
    ignored: tuple[str, ...] = Field((), exclude=True)  # named like an added column, or nearly
    row: Placed = Field(exclude=True)

    def at(self, column: str) -> Place:
        return self.row.place_of(column)

    @property
    def reads_input(self) -> bool:
        is_program = bool(self.input_output) and not self.entry_point
        return is_program or any(case.args is None for case in self.cases)

    @property
    def uses_pytest(self) -> bool:
        scripts = filter(None, (self.test, self.visible_test))
        return self.language == "python" and bool(
            self.pytest
            or self.visible_pytest
            or self.replace
            or self.edit
            or any(map(is_for_pytest, scripts))
        )

    @property
    def environment(self) -> Environment | None:
        wanted = {*self.requirements, "pytest>=8"} if self.uses_pytest else {*self.requirements}
        return Environment(tuple(sorted(wanted))) if self.requirements else None

    @property
    def folder(self) -> Path:
        """Where its paths start."""
        return (self.at("root").path.parent / Path(self.root).expanduser()).resolve()


_DERIVED = ("test_ends", "test_start", "ignored", "row")
RELEASED = [name for name in Entry.model_fields if name not in (*ADDED, *_DERIVED)]
COLUMNS = [*RELEASED, *ADDED]
# What other formats call our columns. Ignoring one of these would lose tests without a word.
MISNOMERS = {"hidden_test": "test", "hidden_tests": "test", "hidden_pytest": "pytest"}


def renamed_by(columns: Iterable[str]) -> Renamed:
    """From the pairs of --columns."""
    renamed = {}
    for ours, mark, theirs in (pair.partition("=") for pair in columns):
        if not mark or spelt(ours) not in COLUMNS:
            raise InputError(
                f"--columns takes pairs such as prompt=question, with our name first, and not "
                f"{ours}{mark}{theirs}. Ours are {', '.join(COLUMNS)}"
            )
        renamed[spelt(ours)] = theirs.strip()
    return renamed


def written_id(row: Placed, renamed: Renamed) -> str | None:
    """Of a row that may be faulty. None if it has no such column, and "" if that is empty."""
    wanted = spelt(renamed.get("task_id", "task_id"))
    found = (value for key, value in row.items() if wanted and spelt(key) == wanted)
    return next(("" if _is_empty(value) else str(value).strip() for value in found), None)


def entry_of(row: Placed, renamed: Renamed, number: int | None) -> Entry:
    """`number` stands in for a task_id."""
    own = _our_columns(row, renamed)
    may_be_released = row.is_released_format and "task_id" in own and not renamed
    ignored = drop_foreign(own, may_be_released, renamed)
    ignored += [key for key in row if key not in renamed.values() and _is_nearly_added(key)]
    if number is not None:
        own.setdefault("task_id", number)
    reshape(own, language_key(str(own.get("language", "python"))) == "python")
    try:
        entry = Entry.model_validate({**own, "ignored": ignored, "row": own})
    except ValidationError as error:
        raise _explained(error, own) from error
    except RecursionError as error:
        raise row.place.error("this is nested too deeply") from error
    entry = _with_entry_point(entry, "prompt" in renamed)
    _require_columns(entry)
    return entry.updated(requirements=tuple(_requirements(entry)))


def _our_columns(row: Placed, renamed: Renamed) -> Placed:
    filled = {spelt(key): key for key, value in row.items() if not _is_empty(value)}
    theirs = {name: spelt(written) for name, written in renamed.items()}
    given = {n: key for n, key in filled.items() if n not in theirs and n not in theirs.values()}
    given |= {name: filled[written] for name, written in theirs.items() if written in filled}
    for name in sorted(given.keys() - set(COLUMNS)):  # other data sets have columns of their own
        meant = MISNOMERS.get(name) or _resembled(name)
        if meant and meant not in renamed and (name in MISNOMERS or meant not in given):
            raise row.place_of(given[name]).error(f"unknown column {name}; did you mean {meant}?")
    own = Placed(row.place)
    for name in filter(given.__contains__, COLUMNS):
        own.put(name, row[given[name]], row.place_of(given[name]))
    return own


def _with_entry_point(entry: Entry, is_data_set: bool) -> Entry:
    """Where no column names it. Tests for pytest need none, but a data set's prompt may."""
    if entry.input_output:
        function = load_json(entry.input_output).get("fn_name") or ""
        if entry.entry_point not in ("", function):
            raise entry.at("entry_point").error("entry_point should be input_output's fn_name")
        return entry.updated(entry_point=function)
    if (
        entry.entry_point
        or entry.replace
        or entry.edit
        or entry.cases
        or entry.language != "python"
    ):
        return entry
    if not (tests := entry.test or entry.visible_test):
        return entry
    if is_for_pytest(tests) and not is_data_set:
        return entry
    if not parse(tests):
        raise entry.at("test").error("test is not valid Python")
    name = called_name(tests, entry.canonical_solution, entry.test_ends, entry.prompt)
    return entry.updated(entry_point=name)


@lru_cache
def spelt(key: str) -> str:
    return re.sub(r"[- ]", "_", key.strip().lower())


def _is_nearly_added(key: str) -> bool:
    return spelt(key) not in COLUMNS and bool(_resembled(spelt(key), True))


def _is_empty(value: Any) -> bool:
    if isinstance(value, str):
        return not value.strip() or (isinstance(value, Unquoted) and value in NULLS)
    if isinstance(value, float):
        return math.isnan(value)  # pandas's empty cell
    return value is None or value == []


@lru_cache
def _resembled(name: str, is_added: bool = False) -> str | None:
    return next(iter(get_close_matches(name, list(ADDED) if is_added else RELEASED, 1, 0.82)), None)


def _explained(error: ValidationError, row: Placed) -> Exception:
    problem = error.errors()[0]
    name, *rest = problem["loc"]
    place, said = row.place_of(name), str(name)
    if problem["type"] == "missing":
        return place.error(f"the column {name} is missing")
    if name == "cases" and rest:
        case, said = row["cases"][rest[0]], f"case {int(rest[0]) + 1}"
        if isinstance(case, Placed):
            place = case.place_of(rest[1]) if rest[1:] else case.place
        if problem["type"] == "extra_forbidden":
            return place.error(f"{said} has {rest[1]}; use args and returns, or stdin and stdout")
        said += f": {rest[1]}" if rest[1:] else ""
    message = re.sub(r"^(Value error,|Input) ", "", problem["msg"]).replace("valid tuple", "list")
    return place.error(f"{said} {message}")


def _require_columns(entry: Entry) -> None:
    place = entry.row.place
    if not (entry.prompt or entry.replace):
        raise place.error("the column prompt is missing")
    if not any(getattr(entry, name) for name in TESTS):
        raise place.error("the column test is missing; cases or pytest may stand in for it")
    if entry.checker and not (entry.reads_input and CHECK.search(entry.checker)):
        raise entry.at("checker").error(f"checker cannot be used: {ADDED['checker'].wanted}")
    if entry.edit:
        for name in ("replace", "entry_point", "canonical_solution", "cases", "input_output"):
            if getattr(entry, name):
                raise entry.at(name).error(f"{name} cannot go with edit, whose tests pytest runs")
    calls = {case.args is not None for case in entry.cases}
    calls |= {bool(entry.entry_point)} if entry.input_output else set()
    if len(calls) > 1:
        raise entry.at("cases").error("the cases should all have args, or all have stdin")
    if entry.entry_point and False in calls:
        raise entry.at("entry_point").error("a program that reads stdin has no entry_point")
    if entry.language != "python":
        for name in ("pytest", "visible_pytest", "replace", "requirements", "edit"):
            if getattr(entry, name):
                raise entry.at(name).error(f"{name} is for Python alone")
        if True in calls:
            raise entry.at("cases").error("args are for Python alone; use stdin, or a test")
        if not (entry.entry_point or calls):
            raise place.error("the column entry_point is missing")
    elif entry.replace and calls:
        raise entry.at("cases").error("with replace, the tests are run by pytest")
    elif entry.entry_point and not entry.entry_point.isidentifier():
        raise entry.at("entry_point").error("entry_point should name one function or class")
    elif not (entry.entry_point or entry.replace or entry.edit) and (
        True in calls or any(not is_for_pytest(t) for t in (entry.test, entry.visible_test) if t)
    ):
        raise place.error("the column entry_point is missing")


def _requirements(entry: Entry) -> Iterable[str]:
    for written in entry.requirements:
        is_file = written.endswith(".txt") and "\n" not in written
        if is_file and not (entry.folder / written).is_file():
            raise entry.at("requirements").error(f"there is no file {entry.folder / written}")
        text = read_text(entry.folder / written) if is_file else written
        for line in text.replace("\\\n", " ").split("\n"):
            line = re.sub(r"(^|\s)#.*|\s--hash[= ]\S+", "", line).strip()
            if line.startswith(("-", ".", "/")):
                raise entry.at("requirements").error(f"{line} should be a package, such as six>=1")
            if line:
                yield line
