import json

import pytest

from redraft.cli import doctor as command
from redraft.cli.main import main
from redraft.registry import TASKS
from redraft.sandbox.choose import open_sandbox
from tests.sandbox.programs import IMAGE, images


@pytest.fixture
def doctor(capsys, monkeypatch, tmp_path):
    monkeypatch.setenv("REDRAFT_DATA", str(tmp_path / "data"))
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.setattr(command, "CACHE_BYTES", 1)

    def findings(*arguments):
        assert main(["doctor", "--json", *arguments]) == 0
        rows = json.loads(capsys.readouterr().out)
        return {row["name"]: (row["ok"], row["detail"]) for row in rows}

    return findings


def says(finding, ok, words):
    return finding[0] is ok and words in finding[1]


def test_it_reports_what_works_and_the_remedy_for_what_does_not(doctor, tmp_path):
    found = doctor()
    assert says(found["sandbox bubblewrap"], True, "numpy")
    assert says(found["sandbox docker"], False, "install and start Docker")
    assert says(found["sandbox landlock"], True, "numpy")
    assert says(found["back end openai"], True, "installed")
    assert says(found["data humanevalplus"], False, "redraft setup humanevalplus")
    assert says(found["cache"], True, str(tmp_path))
    assert list(tmp_path.iterdir()) == []


def test_it_reports_the_opposite_on_another_machine(doctor, monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setitem(command.EXTRAS, "hf", ["json", "not_installed"])
    (tmp_path / "cache").write_text("a file, where a folder should be")
    data = TASKS["humanevalplus"].data.path
    data.parent.mkdir(parents=True)
    data.touch()
    found = doctor()
    assert says(found["sandbox bubblewrap"], False, "apt-get install bubblewrap")
    assert says(found["back end hf"], False, 'pip install "redraft[hf]"')
    assert says(found["data humanevalplus"], True, str(data))
    assert says(found["cache"], False, "XDG_CACHE_HOME")


@pytest.mark.usefixtures("doctor")
def test_its_table(capsys):
    assert main(["doctor"]) == 0
    rows = [line.split()[:3] for line in capsys.readouterr().out.splitlines()]
    assert rows[:2] == [["ok", "sandbox", "bubblewrap"], ["missing", "sandbox", "docker"]]


@pytest.mark.docker
def test_it_tries_the_image_that_it_is_given(doctor):
    assert says(doctor("--docker-image", IMAGE)["sandbox docker"], True, "numpy")


@pytest.mark.docker
def test_it_builds_no_image_but_says_what_does(doctor, recipe):
    assert says(doctor()["sandbox docker"], False, "redraft check starter --sandbox docker")
    assert images(recipe.stem) == []
    open_sandbox("docker").close()
    assert len(images(recipe.stem)) == 1
    assert says(doctor()["sandbox docker"], True, "numpy")
