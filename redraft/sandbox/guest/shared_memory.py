"""Lets `multiprocessing` work by fork without /dev/shm, which would be the host's own."""

import ctypes
import mmap
from importlib.machinery import ModuleSpec, PathFinder
from types import ModuleType
from typing import Any

from redraft.sandbox.guest.layers import checked, libc

_unnamed_locks: list[object] = []  # freeing one would close it as if it had a name


def _use_unnamed_locks(synchronize: Any) -> None:
    named = synchronize._multiprocessing.SemLock

    def make(kind: int, value: int, max_value: int, name: str, is_for_forks: bool) -> Any:
        if not is_for_forks:
            return named(kind, value, max_value, name, is_for_forks)
        page = mmap.mmap(-1, mmap.PAGESIZE)
        address = ctypes.addressof(ctypes.c_char.from_buffer(page))
        checked(libc.sem_init(ctypes.c_void_p(address), 1, value))
        lock = named._rebuild(address, kind, max_value, None)
        _unnamed_locks.append((lock, page))
        return lock

    synchronize._multiprocessing.SemLock = make


def _keep_heap_in_scratch(heap: Any) -> None:
    heap.Arena._dir_candidates = []


class WithoutDevShm:
    """Changes two modules as they are imported. Importing them ahead would slow every fork."""

    def find_spec(self, name: str, path: Any, target: Any = None) -> ModuleSpec | None:
        if name == "multiprocessing.synchronize":
            change = _use_unnamed_locks
        elif name == "multiprocessing.heap":
            change = _keep_heap_in_scratch  # type: ignore[assignment]
        else:
            return None
        spec = PathFinder.find_spec(name, path)
        assert spec and spec.loader
        load = spec.loader.exec_module

        def load_and_change(module: ModuleType) -> None:
            load(module)
            change(module)

        spec.loader.exec_module = load_and_change  # type: ignore[method-assign]
        return spec
