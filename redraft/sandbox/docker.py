"""The Docker sandbox: one warm container for each check in flight."""

import hashlib
import io
import os
import socket
import struct
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from http import HTTPStatus
from importlib.resources import files
from typing import Any

import docker
from docker.errors import APIError, DockerException, ImageNotFound
from docker.types import Mount

from redraft.sandbox.base import (
    ENVIRONMENT,
    MEMORY_BYTES,
    PROCESSES,
    SCRATCH_BYTES,
    Kit,
    SandboxUnavailable,
    last_line,
    linux_path,
)
from redraft.sandbox.connection import (
    JOB_FOLDER,
    SILENCE_SECONDS,
    SupervisorFault,
    supervisor_arguments,
)
from redraft.sandbox.pool import WarmSandbox
from redraft.sandbox.users import SpareUser

LABEL = "redraft.sandbox"
RECIPE = files("redraft.sandbox").joinpath("Dockerfile")
STREAM_HEADER = struct.Struct(">BxxxI")
STDERR = 2
STARTING_SECONDS = 60
REMOVAL_SECONDS = 10
SCRATCH = [JOB_FOLDER, "/tmp", "/dev/shm", "/dev/mqueue"]
# Podman makes these writable, even on a read-only root, unless something is mounted there.
NOT_SCRATCH = {"/run": "ro", "/var/tmp": "ro"}


def _connect() -> Any:
    try:
        return docker.from_env()
    except DockerException as error:
        denied = "Permission" in str(error)
        remedy = "join the `docker` group" if denied else "install and start Docker"
        raise SandboxUnavailable(f"no Docker engine answers: {remedy}") from error


def open_docker(
    image: str | None, tell: Callable[[str], None], *, may_build: bool = True
) -> WarmSandbox:
    client = _connect()
    try:
        _remove_never_started(client)
        if image and not _has_image(client, image):
            raise SandboxUnavailable(f"Docker has no image {image}: pull or build it first")
        chosen = image or _default_image(client, tell, may_build)
        return WarmSandbox(
            "docker", lambda kit: ContainerChannel(client.api, kit.image or chosen, kit)
        )
    except (DockerException, SupervisorFault, OSError) as error:
        raise SandboxUnavailable(f"Docker cannot run a program: {error}") from error


def build_on(
    base: str | None,
    recipe: str,
    tag: str,
    tell: Callable[[str], None],
    platform: str | None = None,
) -> None:
    """Builds a recipe whose argument BASE is that image, or the usual one."""
    client = _connect()
    try:
        arguments = {"BASE": base or _default_image(client, tell, may_build=True)}
        tell(f"Building the Docker image {tag}.")
        _build(client, recipe.encode(), tag, platform, buildargs=arguments)
    except (DockerException, OSError) as error:
        raise SandboxUnavailable(f"Docker cannot build {tag}: {error}") from error


def _build(client: Any, recipe: bytes, tag: str, platform: str | None = None, **more: Any) -> None:
    # Docker's command line reads this variable, but its SDK does not.
    platform = os.environ.get("DOCKER_DEFAULT_PLATFORM") or platform
    source = io.BytesIO(recipe)
    client.images.build(fileobj=source, tag=tag, platform=platform, rm=True, forcerm=True, **more)


def _has_image(client: Any, name: str) -> bool:
    try:
        client.images.get(name)
    except ImageNotFound:
        return False
    return True


def _default_image(client: Any, tell: Callable[[str], None], may_build: bool) -> str:
    recipe = RECIPE.read_bytes()
    tag = f"redraft-python:{hashlib.sha256(recipe).hexdigest()[:12]}"
    if _has_image(client, tag):
        return tag
    if not may_build:
        raise SandboxUnavailable(
            "Docker answers, but redraft's image is not built yet: "
            "`redraft check starter --sandbox docker --allow-code-execution` builds it"
        )
    tell(f"Building the Docker image {tag}, once.")
    try:
        _build(client, recipe, tag)
    except DockerException as error:
        raise SandboxUnavailable(
            f"Docker cannot build redraft's image ({error}): the build needs the network; "
            "without one, give --docker-image an image that has python3 and NumPy"
        ) from error
    return tag


def _remove_never_started(client: Any) -> None:
    """A running container removes itself. One whose maker was killed before starting it cannot."""
    for container in client.api.containers(all=True, filters={"label": LABEL, "status": "created"}):
        if time.time() - container["Created"] > STARTING_SECONDS:
            with suppress(DockerException):
                client.api.remove_container(container["Id"], force=True)


@contextmanager
def _as_os_error() -> Iterator[None]:
    """A named pipe on Windows, and SSH, fail with exceptions of their own."""
    try:
        yield
    except Exception as error:
        raise ConnectionError(str(error)) from error


class ContainerChannel:
    """A channel to a supervisor in a Docker container.

    When our end of its input closes, even by kill -9, the container ends and is removed.
    """

    def __init__(self, api: Any, image: str, kit: Kit) -> None:
        self._user = SpareUser()
        scratch_options = f"rw,exec,nosuid,mode=1777,size={kit.scratch_bytes}"
        binds = [*((path, linux_path(path)) for path in kit.paths), *kit.binds]
        self._api = api
        self._pending = bytearray()
        self._errors = b""
        self._closing = threading.Lock()
        self._id = api.create_container(
            image,
            entrypoint=[str(kit.python or "python3")],
            command=supervisor_arguments(
                kit, scratch=SCRATCH, isolated=True, counts_own_processes=True
            ),
            environment=ENVIRONMENT | dict(kit.environment),
            user=f"{self._user.uid}:{self._user.uid}",
            hostname="sandbox",
            stdin_open=True,
            labels=[LABEL],
            use_config_proxy=False,  # a proxy's address may hold a password
            healthcheck={"test": ["NONE"]},
            host_config=api.create_host_config(
                auto_remove=True,
                init=False,
                network_mode="none",
                read_only=True,
                mounts=[Mount(at, str(path), "bind", read_only=True) for path, at in binds],
                tmpfs={JOB_FOLDER: scratch_options, "/tmp": scratch_options, **NOT_SCRATCH},
                shm_size=SCRATCH_BYTES,
                cap_drop=["ALL"],
                security_opt=["no-new-privileges"],
                # Backstops: the supervisor's own limits bind first, as in every sandbox.
                mem_limit=MEMORY_BYTES + 4 * kit.scratch_bytes,
                memswap_limit=MEMORY_BYTES + 4 * kit.scratch_bytes,
                pids_limit=kit.limits.processes + 7 * PROCESSES,
                log_config={"type": "none"},
            ),
        )["Id"]
        try:
            streams = {"stdin": 1, "stdout": 1, "stderr": 1, "stream": 1}
            self._attachment = api.attach_socket(self._id, params=streams)
            # The SDK wraps a Unix socket, but hands over a TLS socket or a named pipe as it is.
            self._socket = getattr(self._attachment, "_sock", self._attachment)
            self._socket.settimeout(SILENCE_SECONDS)
            api.start(self._id)
        except BaseException:
            self._remove()
            raise

    def send(self, data: bytes) -> None:
        with _as_os_error():
            self._socket.sendall(data)

    def receive(self, size: int) -> bytes:
        while len(self._pending) < size:
            stream, length = STREAM_HEADER.unpack(self._read(STREAM_HEADER.size))
            if stream == STDERR:
                self._errors = (self._errors + self._read(length))[-4096:]
            else:
                self._pending += self._read(length)
        data = bytes(self._pending[:size])
        del self._pending[:size]
        return data

    def close(self) -> str:
        with self._closing:
            with suppress(OSError), _as_os_error():
                self._socket.shutdown(socket.SHUT_RDWR)
            self._remove()
            for stream in (self._attachment, self._socket):
                with suppress(OSError), _as_os_error():
                    stream.close()
        return last_line(self._errors)

    def _read(self, size: int) -> bytearray:
        data = bytearray()
        with _as_os_error():
            while len(data) < size:
                if not (piece := self._socket.recv(size - len(data))):
                    raise ConnectionError("the container ended")
                data += piece
        return data

    def _remove(self) -> None:
        self._user.release()
        with suppress(DockerException, OSError):  # it may have removed itself already
            try:
                self._api.remove_container(self._id, force=True)
            except APIError as error:
                if error.status_code == HTTPStatus.CONFLICT:  # it is doing so now
                    self._api.wait(self._id, condition="removed", timeout=REMOVAL_SECONDS)
