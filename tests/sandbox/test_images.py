"""Images and mounts on hosts other than x86-64 Linux, and the pins that keep compilers in place."""

import re
from contextlib import closing
from pathlib import PurePosixPath, PureWindowsPath
from unittest.mock import Mock

import pytest

from redraft.benchmarks.catalog import BIGCODEBENCH
from redraft.runtimes.environments import Environment
from redraft.runtimes.languages import TOOLCHAINS
from redraft.sandbox import docker
from redraft.sandbox.base import Kit, linux_path
from redraft.sandbox.choose import open_sandbox
from tests.sandbox.programs import IMAGE, printed


@pytest.mark.parametrize(
    ("path", "inside"),
    [
        (PureWindowsPath(r"C:\Users\A B\site-packages\py.py"), "/c/Users/A B/site-packages/py.py"),
        (PureWindowsPath(r"\\server\share\warm"), "/server/share/warm"),
        (PurePosixPath("/home/a/warm"), "/home/a/warm"),
    ],
)
def test_a_mount_has_a_linux_path_as_its_target(path, inside):
    api = Mock(**{"create_container.return_value": {"Id": "id"}})
    docker.ContainerChannel(api, "image", Kit(mounts=(path,)))
    [mount] = api.create_host_config.call_args.kwargs["mounts"]
    assert (mount["Source"], mount["Target"], mount["ReadOnly"]) == (str(path), inside, True)


@pytest.mark.docker
def test_a_path_with_a_colon_is_mounted_read_only(tmp_path):
    (folder := tmp_path / "C:a").mkdir(mode=0o755)
    (folder / "file").write_text("seen")
    program = f"import os; os.chdir({linux_path(folder)!r})\n"
    program += "print(open('file').read(), os.statvfs('.').f_flag & os.ST_RDONLY)"
    with closing(open_sandbox("docker", image=IMAGE)) as sandbox:
        assert printed(sandbox.equipped(Kit(mounts=(folder,))), program) == "seen 1"


@pytest.mark.parametrize(
    ("environment", "variable", "platform"),
    [
        (BIGCODEBENCH, "", "linux/amd64"),
        (Environment(("attrs",), "3.10"), "", None),
        (Environment(("attrs",), "3.10"), "linux/amd64", "linux/amd64"),
    ],
)
def test_an_images_platform_and_base(monkeypatch, environment, variable, platform):
    monkeypatch.setenv("DOCKER_DEFAULT_PLATFORM", variable)
    monkeypatch.setattr(docker, "_connect", connect := Mock())
    environment.build_image(None, print)
    asked = connect().images.build.call_args.kwargs
    assert (asked["platform"], asked["buildargs"]) == (platform, {"BASE": "python:3.10-bookworm"})


def test_every_compiler_is_pinned_and_released_images_keep_their_names():
    assert "-bookworm\n" in docker.RECIPE.read_text()
    names = {name for row in TOOLCHAINS.values() for name in row.packages.conda}
    assert names and all(re.fullmatch(r"[\w-]+=[\d.]+", name) for name in names)
    assert TOOLCHAINS["julia"].packages.image == "redraft-julia:0ffbd8955cfa"
