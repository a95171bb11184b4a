"""The one downloader: a file by its URL, or files of a data set through the Hub's own client.

Both libraries are slow to import and rarely needed, so each function imports its own.
"""

import os
import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path
from typing import Any, BinaryIO

from redraft.errors import InputError, NotReady, RedraftError, RunStopped

SMALL_DOWNLOAD_BYTES = 100_000_000
_only_small = ContextVar("only_small_downloads", default=False)


class DownloadFailed(RunStopped):
    """The network or the server failed. The same download may work later."""


class DownloadTooLarge(NotReady):
    """A dry run needs data that it will not download."""


@contextmanager
def only_small_downloads() -> Iterator[None]:
    """Makes a large download in its block raise DownloadTooLarge before it starts."""
    token = _only_small.set(True)
    try:
        yield
    finally:
        _only_small.reset(token)


def _require_allowed(name: str, size: int) -> None:
    if _only_small.get() and size > SMALL_DOWNLOAD_BYTES:
        raise DownloadTooLarge(
            f"{name} takes {size / 1e6:,.0f} MB, and a dry run downloads nothing over "
            f"{SMALL_DOWNLOAD_BYTES / 1e6:,.0f} MB; fetch it first with `redraft setup TASK`"
        )


def download(url: str, file: BinaryIO, name: str, headers: Mapping[str, str] = {}) -> None:
    """Adds to a file what it still lacks, and tries again for as long as each try gains ground."""
    import requests

    while True:
        size_before = file.seek(0, os.SEEK_END)
        try:
            _download_rest(url, file, name, headers)
            return
        except requests.HTTPError as error:
            status = error.response.status_code
            raise DownloadFailed(f"cannot download {url} (HTTP {status})") from error
        except requests.RequestException as error:
            if file.tell() <= size_before:
                raise DownloadFailed(f"cannot download {url} ({type(error).__name__})") from error


def _download_rest(url: str, file: BinaryIO, name: str, headers: Mapping[str, str]) -> None:
    import requests
    from rich.console import Console
    from rich.progress import DownloadColumn, Progress

    # The last byte is fetched again, since a server refuses a range that is empty.
    start = max(file.tell() - 1, 0)
    headers = {**headers, "Accept-Encoding": "identity"}
    if start:
        headers["Range"] = f"bytes={start}-"
    with requests.get(url, headers=headers, stream=True, timeout=30) as response:
        response.raise_for_status()
        if response.status_code != requests.codes.partial_content:
            start = 0
        size = int(response.headers.get("Content-Length", 0))
        _require_allowed(name, size)
        file.seek(start)
        file.truncate()
        columns = (*Progress.get_default_columns(), DownloadColumn())
        with Progress(*columns, console=Console(stderr=True)) as progress:
            bar = progress.add_task(name, total=start + size if size else None, completed=start)
            for piece in response.iter_content(1 << 16):
                file.write(piece)
                progress.advance(bar, len(piece))
                _require_allowed(name, file.tell() - start)  # a server need not state the size


def download_from_hub(
    repository: str, revision: str | None, choose: Callable[[list[str]], list[str]]
) -> dict[str, Path]:
    """Brings the files that `choose` picks from a data set's names into the Hub client's cache."""
    from huggingface_hub import try_to_load_from_cache

    with _hub(repository) as hub:
        is_commit = re.fullmatch(r"[0-9a-f]{40}", revision or "")
        commit = revision if is_commit else hub.dataset_info(repository, revision=revision).sha
        where = {"repo_type": "dataset", "revision": commit}
        entries = hub.list_repo_tree(repository, recursive=True, **where)
        sizes = {entry.path: entry.size for entry in entries if hasattr(entry, "size")}
        names = choose(sorted(sizes))
        missing = [name for name in names if not try_to_load_from_cache(repository, name, **where)]
        _require_allowed(repository, sum(sizes[name] for name in missing))
        return {name: Path(hub.hf_hub_download(repository, name, **where)) for name in names}


def resume_from_hub(repository: str, commit: str, name: str, file: BinaryIO) -> None:
    """Adds to a file what it lacks of a data set's file.

    The Hub's client only finds the file. Its own download would start again after a break, and
    keep a second copy in its cache.
    """
    from huggingface_hub import hf_hub_url
    from huggingface_hub.utils import build_hf_headers  # type: ignore[attr-defined]

    with _hub(repository) as hub:
        url = hf_hub_url(
            repository, name, repo_type="dataset", revision=commit, endpoint=hub.endpoint
        )
        size = hub.get_hf_file_metadata(url=url).size or 0
    _require_allowed(f"{repository}/{name}", size - file.seek(0, os.SEEK_END))
    download(url, file, name, build_hf_headers())


def last_commit(repository: str, day: str) -> str:
    """A data set's last commit up to the end of a day, such as 2025-07-22."""
    with _hub(repository) as hub:
        commits = hub.list_repo_commits(repository, repo_type="dataset")
        earlier = [commit for commit in commits if commit.created_at.date().isoformat() <= day]
        return str(max(earlier, key=lambda commit: commit.created_at).commit_id)


@contextmanager
def _hub(repository: str) -> Iterator[Any]:
    """The Hub's client. Its errors become ours, each of which says what to do."""
    from huggingface_hub import HfApi, errors

    hub = HfApi(endpoint=os.environ.get("HF_ENDPOINT"))
    log_in = "run `hf auth login` or set HF_TOKEN"
    try:
        yield hub
    except RedraftError:
        raise
    except errors.GatedRepoError as error:
        page = f"{hub.endpoint}/datasets/{repository}"
        raise InputError(
            f"{repository} is a gated data set: accept its terms at {page}, then {log_in}"
        ) from error
    except errors.RevisionNotFoundError as error:
        raise InputError(f"the data set {repository} has no such revision") from error
    except Exception as error:  # the client and its HTTP library each have their own
        # A download hides the Hub's refusal behind an error of its own.
        response = getattr(error, "response", None) or getattr(error.__cause__, "response", None)
        is_refused = response is not None and response.status_code in (401, 403)
        if is_refused or isinstance(error, errors.RepositoryNotFoundError):
            raise InputError(
                f"the Hub has no data set {repository} that is open to you; if it is private or "
                f"gated, get access to it, then {log_in}"
            ) from error
        cause = str(error).strip().partition("\n")[0][:200] or type(error).__name__
        raise DownloadFailed(f"cannot download {repository} ({cause})") from error
