"""The settings of `redraft serve`, besides those of its checker."""

from dataclasses import dataclass

from redraft.judge.pool import MAX_WAITING
from redraft.options import free
from redraft.sandbox.base import MEMORY_BYTES, MIB


@dataclass(frozen=True)
class ServiceSettings:
    host: str = free("127.0.0.1", "the address to listen on; any but loopback needs REDRAFT_TOKEN")
    port: int = free(8080, "0 takes a free one", ge=0, le=65535)
    max_body: int = free(64, "MiB that one request may have", ge=1, le=4096)
    max_queue: int = free(
        MAX_WAITING, "checks and programs in flight, or waiting", ge=1, le=1 << 16
    )
    max_memory: int = free(MEMORY_BYTES // MIB, "MiB that a program may use", ge=64, le=1 << 20)
