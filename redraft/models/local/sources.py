"""Finds the files behind a local model's name, and says exactly which they are."""

import hashlib
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import NamedTuple

from redraft.errors import InputError, RunStopped
from redraft.models.local.background import in_background
from redraft.models.local.errors import one_line

_MODEL_SUFFIXES = {".safetensors", ".bin", ".json", ".model", ".py", ".tiktoken"}
# A trainer rewrites these beside the weights, and no reply depends on them.
_TRAINER_FILES = ("trainer_state", "training_args", "optimizer", "scheduler", "rng_state")
_DTYPES = {"BF16": "bfloat16", "F16": "float16", "F32": "float32"}


class Source(NamedTuple):
    """A local folder, or a Hub repository at one commit."""

    name: str
    commit: str | None  # None for a local folder

    def identity(self) -> str:
        """A text that changes whenever the model's files do."""
        return self.commit or _fingerprint_folder(Path(self.name))


def locate(name: str, revision: str | None, marker: str) -> Source:
    """Pins a Hub id to one commit. `marker` is the file that every such source must hold."""
    from huggingface_hub import errors, hf_hub_download

    folder = Path(name).expanduser()
    if folder.is_dir():
        if not (folder / marker).is_file():
            raise InputError(f"{name} holds no {marker}{_adapter_advice(folder)}")
        if revision:
            raise InputError(f"--revision is for Hub models, but {name} is a local folder")
        return Source(str(folder), None)
    try:
        snapshot = Path(hf_hub_download(name, marker, revision=revision)).parent
        return Source(name, commit=snapshot.name)
    except errors.GatedRepoError:
        raise InputError(f"{name} is gated: accept its terms, then run `hf auth login`") from None
    except errors.RevisionNotFoundError:
        raise InputError(f"{name} has no revision {revision}") from None
    except errors.RemoteEntryNotFoundError:
        raise InputError(f"{name} holds no {marker}") from None
    except (errors.RepositoryNotFoundError, errors.HFValidationError):
        raise InputError(f"{name} is neither a folder nor a Hub model open to you") from None
    except errors.LocalEntryNotFoundError:
        raise InputError(
            f"{name} is neither a folder nor in the Hub cache, and the Hub cannot be reached"
        ) from None
    except (errors.HfHubHTTPError, OSError) as error:
        raise RunStopped(f"cannot fetch {name}: {one_line(error)}") from error


def dtype_of_weights(source: Source) -> str | None:
    """The precision of most of the unquantized weights. It reads only the files' headers."""
    import huggingface_hub as hub

    absent = (hub.errors.NotASafetensorsRepoError, FileNotFoundError)
    folder = Path(source.name)
    if source.commit:  # its weights may be in the cache, where no network is needed
        config = hub.hf_hub_download(source.name, "config.json", revision=source.commit)
        folder = Path(config).parent
    metadata = None
    with suppress(*absent):
        metadata = hub.get_local_safetensors_metadata(folder)
    if source.commit and not (metadata or any(folder.glob("pytorch_model*.bin"))):
        with suppress(*absent):
            metadata = hub.get_safetensors_metadata(source.name, revision=source.commit)
    if not metadata:
        return None
    counts = {_DTYPES[kind]: n for kind, n in metadata.parameter_count.items() if kind in _DTYPES}
    return max(counts, key=counts.__getitem__, default=None)


def _adapter_advice(folder: Path) -> str:
    is_adapter = (folder / "adapter_config.json").is_file()
    return ": give it as --adapter, with its base as --model" if is_adapter else ""


def _affects_replies(file: Path) -> bool:
    if not file.is_file() or file.name.startswith(_TRAINER_FILES):
        return False
    return file.suffix in _MODEL_SUFFIXES or file.name in ("merges.txt", "vocab.txt")


def _fingerprint_folder(folder: Path) -> str:
    """Hashes every byte, since two checkpoints of one training run agree in names and sizes."""

    def describe(file: Path) -> str:
        with file.open("rb") as stream:
            return f"{file.name} {hashlib.file_digest(stream, 'sha256').hexdigest()}"

    files = sorted(file for file in folder.iterdir() if _affects_replies(file))
    digests = [in_background(partial(describe, file)) for file in files]
    return fingerprint("\n".join(digest.result() for digest in digests))


def fingerprint(text: str) -> str:
    return "sha256:" + hashlib.sha256(text.encode()).hexdigest()[:32]
