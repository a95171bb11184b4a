"""A damaged cache is made again, and never becomes a verdict."""

import pytest

from redraft.records import Answer
from redraft.runtimes.environments import FINISHED, Environment
from redraft.runtimes.languages import TOOLCHAINS
from redraft.runtimes.warming import warm_folder
from tests.suites.specimens import RIGHT, SPECIMENS

DAMAGE = {
    "zeroed": lambda content: content[:8] + bytes(len(content[8:24])) + content[24:],
    "cut short": lambda content: content[: len(content) // 2],
    "emptied": lambda content: b"",
    "longer": lambda content: content * 2,
}


@pytest.fixture(params=DAMAGE)
def damage(request, monkeypatch, tmp_path, own_cache):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))

    def damage(path):
        path.chmod(0o644)
        path.write_bytes(DAMAGE[request.param](path.read_bytes()))

    return damage


def test_expected_outputs(sandbox, tmp_path, damage):
    suite = SPECIMENS["plus"].make(10)
    assert suite.check(Answer(code=RIGHT), sandbox).passed
    damage(*tmp_path.glob("redraft/expected/*"))
    assert suite.effort(sandbox) == 0
    assert suite.check(Answer(code=RIGHT), sandbox).passed
    assert suite.effort(sandbox) > 0


def test_a_toolchains_warm_files(sandbox, damage):
    row, said = TOOLCHAINS["bash"]._replace(warm="mkdir -p warm/in && seq 99 >warm/in/a"), []
    file = warm_folder(row, sandbox, "", said.append) / "in" / "a"
    whole = file.read_bytes()
    for harm in (damage, lambda file: None, type(file).unlink):
        harm(file)
        warm_folder(row, sandbox, "", said.append)
        assert file.read_bytes() == whole
    assert ["damaged" in note for note in said] == [False, True, True]


def test_an_environment_whose_stamp_is_damaged_is_not_built(damage):
    environment = Environment(())
    (environment.folder / "venv/bin").mkdir(parents=True)
    (environment.folder / "venv/bin/python").touch()
    (environment.folder / FINISHED).write_text('["/usr/bin/python3", "/usr/lib"]')
    assert not environment.missing()
    damage(environment.folder / FINISHED)
    assert environment.missing()
