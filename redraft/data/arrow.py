"""Reads Parquet and Arrow files, and the folders of them that `datasets` saves."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any, BinaryIO

from redraft.data.places import ArrowRow, Place, Row, placed_row
from redraft.errors import InputError

BATCH_ROWS = 16  # few, since one row may take many megabytes


def arrow_rows(path: Path) -> Iterator[Row]:
    import pyarrow  # slow to import

    try:
        with path.open("rb") as file:
            rows = (row for batch in _batches(file) for row in batch.to_pylist())
            for number, row in enumerate(rows, 1):
                yield placed_row(ArrowRow(row), Place(path, number, "row"))
    except (pyarrow.ArrowException, OSError, ValueError) as error:
        raise InputError(f"cannot read {path}, which may be damaged or cut off: {error}") from error


def _batches(file: BinaryIO) -> Iterator[Any]:
    from pyarrow import ipc, parquet

    start = file.read(6)
    file.seek(0)
    if start.startswith(b"PAR1"):
        table = parquet.ParquetFile(file, buffer_size=1 << 20, pre_buffer=False)
        yield from table.iter_batches(BATCH_ROWS)
        return
    if start == b"ARROW1":
        whole = ipc.open_file(file)
        batches = map(whole.get_batch, range(whole.num_record_batches))
    else:
        batches = ipc.open_stream(file)
    for batch in batches:
        for offset in range(0, len(batch), BATCH_ROWS):
            yield batch.slice(offset, BATCH_ROWS)


def saved_files(folder: Path) -> list[Path]:
    """The files of a data set that `save_to_disk` wrote, in order. Another folder has none."""
    splits_file = folder / "dataset_dict.json"
    state_file = folder / "state.json"
    try:
        if splits_file.is_file():
            splits = json.loads(splits_file.read_bytes())["splits"]
            return saved_files(folder / _chosen_split(folder, splits))
        if state_file.is_file() and any(folder.glob("*.arrow")):
            shards = json.loads(state_file.read_bytes())["_data_files"]
            return [folder / shard["filename"] for shard in shards]
    except (OSError, ValueError, LookupError, TypeError, RecursionError) as error:
        raise InputError(f"{folder} is not as `datasets` saves it ({error!r})") from error
    return []


def _chosen_split(folder: Path, splits: list[str]) -> str:
    if "test" in splits:
        return "test"
    if len(splits) > 1:
        raise InputError(f"{folder} has the splits {', '.join(splits)}; name one's folder")
    return splits[0]
