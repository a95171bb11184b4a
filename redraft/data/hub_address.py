"""Finds the files that an address such as hf://datasets/OWNER/NAME@REVISION:SPLIT means."""

import json
import logging
import re
from pathlib import Path
from typing import NamedTuple

from redraft.data.download import DownloadFailed, download_from_hub
from redraft.data.files import digest
from redraft.data.text import suffix_of
from redraft.errors import InputError
from redraft.paths import cache_dir, read_cached, write_cached

HUB = "hf://"
# Where a data set has its rows in several formats, the first of these is read.
FORMATS = (".parquet", ".arrow", ".feather", ".jsonl", ".csv", ".tsv", ".json", ".xlsx")
_ADDRESS = re.compile(
    r"hf://datasets/(?P<repository>[\w.-]+/[\w.-]+)"
    r"(?:@(?P<revision>(?:refs/\w+/)?[^/:]+))?"
    r"(?P<words>[/:].*)?"
)
_SHARD_NUMBER = re.compile(r"[-_/]\d+(-of-\d+(-\w+)?)?(?=\.[^/]*$)")
_TEST_SPLIT = re.compile(r"(?<![a-z])test(?![a-z])")


class _Address(NamedTuple):
    repository: str
    revision: str | None
    words: list[str]  # each is a folder, a file, or a word in a file's name


def hub_name(address: str) -> str:
    """A short name for the rows at an address, such as NAME-SPLIT."""
    repository, _, words = _parse(address)
    name = repository.partition("/")[2]
    return "-".join([name, *(word.partition(".")[0] for word in words)])


def files_at(address: str) -> list[Path]:
    """Downloads the files at an address. Offline, returns those of its last download.

    That list is kept, since the client's cache alone cannot say whether it holds a whole split.
    """
    repository, revision, words = _parse(address)
    record = cache_dir() / "hub" / digest(ascii(address).encode())
    try:
        files = download_from_hub(repository, revision, lambda n: _shards(n, words, address))
    except DownloadFailed as error:
        known = [Path(path) for path in json.loads(read_cached(record) or "[]")]
        if not known or not all(path.is_file() for path in known):
            raise
        logging.getLogger(__name__).warning("%s; the copy in the cache is used", error)
        return known
    write_cached(record, json.dumps([str(path) for path in files.values()]).encode())
    return list(files.values())


def _parse(address: str) -> _Address:
    found = _ADDRESS.fullmatch(address)
    if not found:
        raise InputError(f"{address} should be hf://datasets/OWNER/NAME[@REVISION][:SPLIT]")
    words = re.findall(r"[^/:]+", found["words"] or "")
    return _Address(found["repository"], found["revision"], words)


def _shards(names: list[str], words: list[str], address: str) -> list[str]:
    """The files of the one split that the words choose. Of several, the test split is meant."""
    tables = [name for name in names if _format(name) in FORMATS and "dataset_info" not in name]
    matching = [name for name in tables if all(_has_word(name, word) for word in words)]
    best_format = min(map(_format, matching), key=FORMATS.index, default="")

    splits: dict[str, list[str]] = {}
    for name in matching:
        if _format(name) == best_format:
            splits.setdefault(_SHARD_NUMBER.sub("", name), []).append(name)
    chosen = [split for split in splits if _TEST_SPLIT.search(split)] or list(splits)
    if len(chosen) != 1:
        listed = ", ".join((chosen or tables)[:8]) or "no CSV, Parquet or JSON file"
        raise InputError(f"{address} should choose one split, as in NAME:test; it has {listed}")
    return splits[chosen[0]]


def _format(name: str) -> str:
    return suffix_of(Path(name))


def _has_word(name: str, word: str) -> bool:
    """Whether the word stands in a file's name, between separators or at an end."""
    return bool(re.search(rf"(?<![^/._-]){re.escape(word)}(?![^/._-])", name))
