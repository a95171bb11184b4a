"""Data sets as rows: CSV, TSV, Parquet, a folder that `datasets` saved, and the Hub."""

import csv
import json
import os
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import chain
from pathlib import Path
from typing import Any

from redraft.data.places import Place
from redraft.data.reading import (
    MAX_ROW,
    Row,
    file_rows,
    folder_rows,
    lines_of,
    placed_row,
    suffix_of,
)
from redraft.errors import InputError, RunStopped
from redraft.taskfiles.literals import TableText

HUB = "hf://"
_ON_HUB = re.compile(r"hf://datasets/([\w.-]+/[\w.-]+)(?:@((?:refs/\w+/)?[^/:]+))?([/:].*)?")
_SEPARATED = (".csv", ".tsv")
_ARROW = (".parquet", ".arrow", ".feather")
_OF_ROWS = (*_ARROW, ".jsonl", *_SEPARATED, ".json")  # where a data set has several, the first wins
_TEST_SPLIT = re.compile(r"(?<![a-z])test(?![a-z])")
UNSUPPORTED = {
    **dict.fromkeys((".xlsx", ".xlsm", ".xls"), "an Excel workbook"),
    **dict.fromkeys((".ods", ".numbers"), "a spreadsheet"),
    **dict.fromkeys((".pkl", ".pickle", ".pt"), "a pickle"),
    **dict.fromkeys((".zip", ".tar", ".tgz", ".zst", ".xz", ".bz2", ".7z"), "an archive"),
    **dict.fromkeys((".db", ".sqlite", ".sqlite3", ".duckdb"), "a database"),
    **{f".{name.lower()}": name for name in ("XML", "TOML", "Avro", "ORC", "HDF5", "H5", "NPZ")},
}
BATCH_ROWS = 16  # one may take many megabytes


def source_rows(source: str) -> Iterator[Row]:
    path = Path(source)
    if source.startswith(HUB):
        return chain.from_iterable(map(_rows_of, _downloaded(source)))
    if not path.is_dir():
        return _rows_of(path)
    files = _saved(path)
    return chain.from_iterable(map(_rows_of, files)) if files else folder_rows(path)


def _rows_of(path: Path) -> Iterator[Row]:
    suffix = suffix_of(path)
    if kind := UNSUPPORTED.get(suffix):
        raise InputError(
            f"{path} is {kind}, a format that is not supported; "
            "save it as CSV, TSV, Parquet, JSON Lines or YAML"
        )
    if suffix in _SEPARATED or (suffix == ".txt" and _has_tabbed_heading(path)):
        return _separated_rows(path)
    return _arrow_rows(path) if suffix in _ARROW else file_rows(path)


def _has_tabbed_heading(path: Path) -> bool:
    """As in what a spreadsheet saves as text."""
    return bool(re.fullmatch(r"[\w -]*(\t[\w -]+)+\s*", next(lines_of(path), "")))


def _separated_rows(path: Path) -> Iterator[Row]:
    lines = lines_of(path)
    first = next(lines, "")
    # A spreadsheet separates with semicolons in a country that writes decimals with commas.
    separator = max(",\t;", key=first.count)
    csv.field_size_limit(max(csv.field_size_limit(), MAX_ROW))
    is_spaced = f"{separator} " in first  # elsewhere a cell's first spaces are an indent
    reader = csv.reader(
        chain([first], lines), delimiter=separator, skipinitialspace=is_spaced, strict=True
    )
    place, heading = Place(path, 1), list[str]()
    try:
        for cells in reader:
            is_row = any(map(str.strip, cells)) and not re.fullmatch(r"sep=.?", "".join(cells))
            if is_row and not heading:
                heading = cells
                for name, count in Counter(filter(None, heading)).items():
                    if count > 1:
                        raise place.error(f"{name} heads two columns")
            elif any(cells[len(heading) :]) and is_row:
                yield place.error(f"the row has {len(cells)} cells, and the heading {len(heading)}")
            elif is_row:
                yield placed_row(dict(zip(heading, map(TableText, cells), strict=False)), place)
            place = Place(path, reader.line_num + 1)
    except csv.Error as error:
        raise place.error(f"a quote is not closed, or not doubled in a cell ({error})") from error


def _arrow_rows(path: Path) -> Iterator[Row]:
    import pyarrow  # slow to import

    try:
        for number, row in enumerate(row for batch in _batches(path) for row in batch.to_pylist()):
            yield placed_row(row, Place(path, number + 1, "row"))
    except (pyarrow.ArrowException, OSError, ValueError) as error:
        raise InputError(f"cannot read {path}, which may be damaged or cut off: {error}") from error


def _batches(path: Path) -> Iterator[Any]:
    from pyarrow import ipc, parquet

    with path.open("rb") as file:
        if suffix_of(path) == ".parquet":
            table = parquet.ParquetFile(file, buffer_size=1 << 20, pre_buffer=False)
            yield from table.iter_batches(BATCH_ROWS)
            return
        if file.peek(6).startswith(b"ARROW1"):
            whole = ipc.open_file(file)
            batches = map(whole.get_batch, range(whole.num_record_batches))
        else:
            batches = ipc.open_stream(file)
        for batch in batches:
            yield from (batch.slice(at, BATCH_ROWS) for at in range(0, len(batch), BATCH_ROWS))


def _saved(folder: Path) -> list[Path]:
    """The files of a data set that `save_to_disk` wrote, in their order."""
    state = folder / "state.json"
    try:
        if (listing := folder / "dataset_dict.json").is_file():
            splits = json.loads(listing.read_bytes())["splits"]
            if splits[1:] and "test" not in splits:
                raise InputError(f"{folder} has the splits {', '.join(splits)}; name one's folder")
            return _saved(folder / ("test" if "test" in splits else splits[0]))
        if not (state.is_file() and any(folder.glob("*.arrow"))):
            return []
        return [folder / one["filename"] for one in json.loads(state.read_bytes())["_data_files"]]
    except (OSError, ValueError, LookupError, TypeError) as error:
        raise InputError(f"{folder} is not as `datasets` saves it ({error!r})") from error


def hub_name(address: str) -> str:
    repository, _, words = _parts(address)
    return "-".join([repository.partition("/")[2], *(word.partition(".")[0] for word in words)])


def _parts(address: str) -> tuple[str, str | None, list[str]]:
    """The repository, the revision, and the words that choose among its files."""
    if not (found := _ON_HUB.fullmatch(address)):
        raise InputError(f"{address} should be hf://datasets/OWNER/NAME[@REVISION][:SPLIT]")
    return found[1], found[2], re.findall(r"[^/:]+", found[3] or "")


def _downloaded(address: str) -> list[Path]:
    from huggingface_hub import HfApi, errors  # slow to import

    repository, revision, words = _parts(address)
    hub = HfApi(endpoint=os.environ.get("HF_ENDPOINT"))
    try:
        commit = hub.dataset_info(repository, revision=revision).sha
        place: Any = {"repo_type": "dataset", "revision": commit}
        names = _chosen(sorted(hub.list_repo_files(repository, **place)), words, address)
        return [Path(str(hub.hf_hub_download(repository, name, **place))) for name in names]
    except (errors.RepositoryNotFoundError, errors.RevisionNotFoundError) as error:
        raise InputError(f"the Hub has no {address}, or it needs a token in HF_TOKEN") from error
    except InputError:
        raise
    except Exception as error:  # the client and its HTTP library each have their own
        said = str(error).strip().partition("\n")[0][:200] or type(error).__name__
        raise RunStopped(f"cannot download {address} ({said})") from error


def _chosen(names: Sequence[str], words: Sequence[str], address: str) -> list[str]:
    """The shards of one split. Each word is a folder, a file, or a word in a file's name."""
    tables = [n for n in names if suffix_of(Path(n)) in _OF_ROWS and "dataset_info" not in n]
    patterns = [rf"(?<![^/._-]){re.escape(word)}(?![^/._-])" for word in words]
    found = [name for name in tables if all(re.search(pattern, name) for pattern in patterns)]
    kind = min((suffix_of(Path(name)) for name in found), key=_OF_ROWS.index, default="")
    sets: dict[str, list[str]] = {}
    for name in (name for name in found if suffix_of(Path(name)) == kind):
        sets.setdefault(re.sub(r"[-_/]\d+(-of-\d+(-\w+)?)?(?=\.[^/]*$)", "", name), []).append(name)
    if len(sets) > 1 and (tests := list(filter(_TEST_SPLIT.search, sets))):
        sets = {name: sets[name] for name in tests}
    if len(sets) != 1:
        listed = ", ".join(list(sets or tables)[:8]) or "no CSV, Parquet or JSON file"
        raise InputError(f"{address} should choose one split, as in NAME:test; it has {listed}")
    return next(iter(sets.values()))
