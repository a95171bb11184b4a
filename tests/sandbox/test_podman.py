"""What a container's request must hold for Podman, which serves Docker's API in its own way."""

import docker
import pytest

from redraft.sandbox.base import Kit
from redraft.sandbox.docker import ContainerChannel


class Asked(Exception):
    """Carries the request for a container."""


class Engine(docker.APIClient):
    def create_container(self, image, **request):
        raise Asked(request)


def test_the_folders_that_podman_would_make_writable_are_mounted_read_only():
    with pytest.raises(Asked) as asked:
        ContainerChannel(Engine("tcp://127.0.0.1:1", version="1.41"), "image", Kit())
    mounts = asked.value.args[0]["host_config"]["Tmpfs"]
    assert (mounts["/run"], mounts["/var/tmp"]) == ("ro", "ro")
