"""The layouts in which other tools save answers."""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

from redraft.data.json_values import json_values
from redraft.data.places import Place
from redraft.data.tables import columns_of
from redraft.data.text import read_text
from redraft.errors import InputError
from redraft.records import MAX_REPLY_CHARACTERS

MAX_LINE_CHARACTERS = 1 << 30  # the BigCode harness writes a whole run on one line
MAX_PATCH_CHARACTERS = 50_000_000  # an agent may have added a whole folder of built files
ROUNDS = ("0", "1", "2")
_LM_EVAL_IDS = ("task_id", "question_id", "id")

# Gives the task_id of each inner list of a list of lists.
NameLists = Callable[[list[list[Any]]], list[str]]


class Sample(NamedTuple):
    where: str  # its place in the file, for a complaint
    written_id: str
    text: str
    continues_prompt: bool
    round: int = 0
    name: str | None = None  # its `sample`, by which a later round says what it continues
    is_patch: bool = False
    model: str | None = None


def samples_in(path: Path, name_lists: NameLists, as_is: bool) -> Iterator[Sample]:
    """Each answer in a file or a folder.

    Where a results file has both, `as_is` takes the code that its tool ran, and not the raw reply.
    """
    if path.is_dir():
        return _from_evalplus_folder(path)
    return _from_file(path, name_lists, as_is)


def _from_file(path: Path, name_lists: NameLists, as_is: bool) -> Iterator[Sample]:
    reader = _ObjectReader(as_is)
    lists: list[list[Any]] = []
    has_objects = False
    for value, place in json_values(path, MAX_LINE_CHARACTERS):
        if isinstance(value, InputError):
            raise value
        if isinstance(value, list):
            lists.append(value)
        else:
            has_objects = True
            yield from reader.samples(value, place)
        if lists and has_objects:
            raise place.error("the file mixes lists of answers with objects")
    if not lists:
        return
    for number, (task_id, texts) in enumerate(zip(name_lists(lists), lists, strict=True), 1):
        for text in texts:
            yield _sample(f"{path}, item {number}", task_id, text)


def _from_evalplus_folder(path: Path) -> Iterator[Sample]:
    """HumanEval_0/0.py, HumanEval_0/1.py and so on, with 10.py after 9.py."""
    programs = path.glob("*/[!.]*.py")
    for program in sorted(programs, key=lambda file: (file.parent, len(file.name), file.name)):
        yield _sample(str(program), program.parent.name, read_text(program))


class _ObjectReader:
    """Reads the JSON objects of one file, each by the keys that it has."""

    def __init__(self, as_is: bool) -> None:
        self._as_is = as_is
        self._first_filter: Any = None

    def samples(self, row: Any, place: Place) -> list[Sample]:
        if isinstance(row, dict) and "solution" not in row and "completion" not in row:
            if "instance_id" in row:
                return [_from_prediction(row, str(place))]
            if row and all(isinstance(one, dict) and "model_patch" in one for one in row.values()):
                return [
                    _from_prediction({"instance_id": key} | one, f"{place}, under {key[:80]}")
                    for key, one in row.items()
                ]
            if _is_id(row.get("question_id")):
                return self._from_livecodebench(row, str(place))
            if isinstance(row.get("doc"), dict) and "resps" in row:
                return self._from_lm_eval(row, str(place))
            if isinstance(row.get("eval"), dict):
                return _from_evalplus_results(row["eval"], place.path)
        return [_from_row(row, str(place))]

    def _from_livecodebench(self, row: dict[str, Any], where: str) -> list[Sample]:
        replies = row.get("output_list")
        code = row.get("code_list")
        texts = (code or replies) if self._as_is else (replies or code)
        if not isinstance(texts, list):
            raise InputError(f"{where}: there is no list under `output_list` or `code_list`")
        return [_sample(where, str(row["question_id"]), text) for text in texts]

    def _from_lm_eval(self, row: dict[str, Any], where: str) -> list[Sample]:
        """A line of lm-evaluation-harness's `--log_samples`."""
        # A task with several filters logs each reply once for each of them.
        self._first_filter = self._first_filter or row.get("filter")
        if row.get("filter") != self._first_filter:
            return []
        doc = row["doc"]
        task_id = next((doc[name] for name in _LM_EVAL_IDS if name in doc), row.get("doc_id"))
        match row.get("filtered_resps" if self._as_is else "resps"):
            case [list(replies)]:
                texts = replies
            case [str(reply)]:
                texts = [reply]
            case _:
                raise InputError(f"{where}: `resps` should hold the replies to one request")
        continues_prompt = not self._as_is and _request_ended_with_prompt(row)
        return [_sample(where, str(task_id), text, continues_prompt) for text in texts]


def _request_ended_with_prompt(row: dict[str, Any]) -> bool:
    match row.get("arguments"), row["doc"].get("prompt"):
        case {"gen_args_0": {"arg_0": str(sent)}}, str(prompt) if prompt.strip():
            return sent.rstrip().endswith(prompt.strip())
    return False


def _from_evalplus_results(problems: dict[str, Any], path: Path) -> list[Sample]:
    """The answers in EvalPlus's or BigCodeBench's results file. Its verdicts are not read."""
    if not all(isinstance(rows, list) for rows in problems.values()):
        raise InputError(f"{path} holds verdicts but no answers; give the samples that it scored")
    return [
        _from_row(row, f"{path}, under {task_id[:80]}")
        for task_id, rows in problems.items()
        for row in rows
    ]


def _from_prediction(row: dict[str, Any], where: str) -> Sample:
    """SWE-bench's layout, in which null is an empty patch."""
    if not _is_id(row["instance_id"]) or "model_patch" not in row:
        raise InputError(f"{where}: a prediction needs an `instance_id` and a `model_patch`")
    patch = "" if row["model_patch"] is None else row["model_patch"]
    sample = _sample(where, str(row["instance_id"]), patch, most=MAX_PATCH_CHARACTERS)
    return sample._replace(is_patch=True, model=_spelt(row.get("model_name_or_path")))


def _from_row(row: Any, where: str) -> Sample:
    """Our own layout: a task_id, with a solution or a completion."""
    if not (isinstance(row, dict) and _is_id(row.get("task_id"))):
        raise InputError(f"{where}: expected an object with a task_id")
    task_id = str(row["task_id"])
    if row.get("solution") is not None:
        sample = _sample(where, task_id, row["solution"])
    elif row.get("completion") is not None:
        sample = _sample(where, task_id, row["completion"], continues_prompt=True)
    else:
        raise InputError(f"{where}: there is no text under `solution` or `completion`")
    position = columns_of(row, ("round", "sample"), where)
    round = _spelt(position.get("round")) or "0"
    if round not in ROUNDS:
        raise InputError(f"{where}: `round` should be 0, 1 or 2, not {round[:80]}")
    return sample._replace(round=int(round), name=_spelt(position.get("sample")))


def _spelt(value: Any) -> str | None:
    """A value as text. pandas writes 1.0 for 1 in a column that has gaps."""
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    return None if value is None else str(value)


def _is_id(value: Any) -> bool:
    return type(value) in (str, int)


def _sample(
    where: str,
    written_id: str,
    text: Any,
    continues_prompt: bool = False,
    most: int = MAX_REPLY_CHARACTERS,
) -> Sample:
    if not isinstance(text, str):
        raise InputError(f"{where}: an answer should be text, not {type(text).__name__}")
    if len(text) > most:
        raise InputError(f"{where}: the answer is longer than {most:,} characters")
    without_surrogates = text.encode(errors="replace").decode()
    return Sample(where, written_id, without_surrogates, continues_prompt)
