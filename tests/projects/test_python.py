"""What a Python project is found to need, and the environment that it then gets."""

import platform
import subprocess
import sys
from datetime import UTC, datetime
from pathlib import Path

import pytest

from redraft import Checker
from redraft.errors import InputError
from redraft.projects.toolsets.python import copies
from redraft.projects.toolsets.python.declared import Declared
from redraft.projects.toolsets.python.poetry import specifiers
from redraft.projects.toolsets.python.resolving import Resolved
from redraft.projects.toolsets.python.versions import project_version, python_for
from redraft.projects.trees import Tree
from redraft.runtimes.pythons import OUR_PYTHON
from tests.agent.test_cells import calling, cells, in_order
from tests.edit_formats import as_diff
from tests.projects.samples import python
from tests.projects.trying import encoded
from tests.repositories import commit
from tests.taskfiles.tasks import check, checked
from tests.taskfiles.test_commands import task_of

PYPROJECT = '[project]\nname = "Sums"\ndependencies = ["six>=1"]\n'
SETUP = """\
from setuptools import setup
needed = ["six>=1"]
setup(name="sums", install_requires=needed, extras_require=dict(test=open("checks.txt").read()))
"""
DECLARING = {
    "extras": {
        "pyproject.toml": PYPROJECT
        + '[project.optional-dependencies]\nx = ["mock"]\ntests = ["sums[x]"]\ndev = ["ruff"]\n'
    },
    "groups": {
        "pyproject.toml": PYPROJECT
        + '[dependency-groups]\nx = ["mock"]\ndev = [{include-group = "x"}]\ndocs = ["sphinx"]\n'
    },
    "poetry": {
        "pyproject.toml": '[tool.poetry]\nname = "sums"\n[tool.poetry.dependencies]\n'
        'python = "^3.9"\nsix = ">= 1"\nmine = {path = "../mine"}\n'
        '[tool.poetry.group.test.dependencies]\nmock = "*"\n'
    },
    "setup.py": {"setup.py": SETUP, "checks.txt": "mock  # for patching\n"},
    "setup.cfg": {
        "setup.cfg": "[metadata]\nname = sums\n[options]\ninstall_requires =\n  six>=1\n"
        "[options.extras_require]\ntesting = mock\n"
    },
    "tox": {
        "pyproject.toml": PYPROJECT,
        "tox.ini": "[testenv]\ndeps =\n  -r{toxinidir}/ci/a.txt\n  docs: sphinx\n",
        "ci/a.txt": "-r b.txt\n-r a.txt\n",
        "ci/b.txt": "mock \\\n  --hash=sha256:00\n",
    },
    "files as Windows saves them": {
        "requirements.txt": "\ufeff--index-url https://example.com\r\nsix>=1\r\n",
        "requirements-dev.txt": "-e .\r\ngit+https://example.com/a\r\nb @ file:///b\r\nmock\r\n",
    },
}


def tree_of(files):
    return Tree(None, encoded(files))


@pytest.mark.parametrize("form", DECLARING)
def test_requirements_are_read_and_never_run(form):
    declared = Declared(tree_of(DECLARING[form]))
    assert (declared.to_run, declared.to_test) == (["six>=1"], ["mock"])


def test_a_path_or_an_address_is_named_as_left_out():
    lines = "--pre\n-e ../mine\nsix\nb @ https://me:secret@example.com/b\n"
    declared = Declared(tree_of({"requirements.txt": lines}))
    assert declared.to_run == ["six"]
    assert declared.unusable == ["-e ../mine", "b @ https://example.com/b"]


@pytest.mark.environment
def test_packages_are_chosen_for_the_very_python_that_runs_them(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    only_here = f"six==1.16.0; python_full_version == '{platform.python_version()}'"
    packages, said = Resolved((only_here,), OUR_PYTHON, unusable=("../mine",)), []
    packages.install(said.append)
    assert packages.environment.requirements == ("six==1.16.0",)
    assert "Leaving out '../mine'" in said[0]


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        ("^1.2", ">=1.2,<2"),
        ("^0.2.3", ">=0.2.3,<0.3"),
        ("~1.2.3", ">=1.2.3,<1.3"),
        ("1.2.*", "==1.2.*"),
        (">=1, <3", ">=1,<3"),
        ("^2.7 || ^3.6", ">=3.6,<4"),
        ("*", ""),
    ],
)
def test_poetrys_versions(written, meant):
    assert specifiers(written) == meant


def test_the_python_suits_the_project_and_its_date():
    def year(number):
        return datetime(number, 6, 1, tzinfo=UTC)

    assert python_for(">=3.8", None) == python_for("", year(2090)) == OUR_PYTHON
    assert python_for(">=3.6", year(2021)) == "3.9"
    assert python_for(">=3.8", year(2025), newest=True) == "3.13"
    assert python_for("", year(2012)) == "3.7"
    assert python_for(">=3.14.2", year(2021)) == "3.14"
    with pytest.raises(InputError, match="name one under python"):
        python_for("<3", None)


def test_the_version_is_the_changelogs_latest():
    changes = "# Changes\n\nFor Python 3.9.\n\n## [2.4] - 2024-01-01\n\n## 2.3.1\n"
    assert project_version(tree_of({"CHANGELOG.md": changes})) == "2.4.0"


def row_for(fix, **more):
    row = {"commit": fix, "edit": "**/*.py", "test_files": list(python.TESTS), "test_report": ""}
    return task_of(row | {"test_command": "pytest"} | more)


@pytest.mark.environment
def test_a_project_is_installed_among_the_packages_of_its_date(redraft):
    files = {name.replace("sums/", "src/sums/"): text for name, text in python.FILES.items()}
    files["pyproject.toml"] = (
        '[build-system]\nrequires = ["setuptools", "setuptools-scm"]\n'
        '[project]\nname = "sums"\ndynamic = ["version"]\ndependencies = ["six"]\n'
        '[project.optional-dependencies]\ntest = ["pytest", "six>=1000"]\n[tool.setuptools_scm]\n'
    )
    files["CHANGES.md"] = "## 2.4.1\n"
    files["tests/test_setting.py"] = (
        "from importlib.metadata import version\nfrom importlib.util import find_spec\n"
        "def test_own(): assert version('sums') == '2.4.1'\n"
        "def test_dated(): assert version('six') == '1.16.0'\n"
        "def test_no_later_code(): assert not find_spec('pip')\n"
    )
    date = "2024-06-01T00:00:00Z"  # six 1.17 came in December
    commit(files, date=date)
    fix = {"src/sums/__init__.py": python.FIX[python.SOURCE]}
    task = row_for(commit(fix | python.TESTS, date=date))
    assert redraft("setup", task).status == 0
    assert "1 test must turn green, and 4 must stay so" in check(redraft, task).out


def test_a_fix_may_use_the_words_that_the_projects_own_fix_uses(redraft):
    def fix(line):
        return {python.SOURCE: f"{line}\n{python.FIX[python.SOURCE]}"}

    commit(python.FILES)
    task = row_for(commit(fix("import _pytest") | python.TESTS))
    answers = (fix("from _pytest import compat"), fix("import builtins"))
    replies = [as_diff(python.FILES, python.FILES | one) for one in answers]
    with Checker(allow_code_execution=True) as checker:
        outcomes = checker.check([(str(task), "sum")] * 2, replies)
    assert [(one.passed, one.reward) for one in outcomes] == [(True, 1), (True, 0)]
    given = [{"task_id": "sum", "solution": one} for one in replies]
    [first] = redraft.score(given, "--json", task=task).json["tasks"].popitem()[1]["rounds"]
    assert first["worth_a_look"] == [{"task_id": "sum", "sample": 1}]


def test_cells_see_no_other_copy_of_a_project(redraft, monkeypatch):
    monkeypatch.setattr(copies, "_packages_under_usr", lambda: {"sums": [Path("/usr/share")]})
    commit(python.FILES)
    task = row_for(commit(python.FIX | python.TESTS))
    with in_order(calling("!ls /usr/share | wc -l", "!ls /usr/bin | wc -l"), "Done.") as server:
        redraft.run(server, "--cells", 3, "--rounds", 0, task=task)
    hidden, shown = cells("output")
    assert hidden == ("0",) != shown


@pytest.mark.environment
@pytest.mark.toolchain
def test_compiled_source_is_built_again_when_an_answer_changes_it(redraft):
    source = (
        '#include <Python.h>\nstatic PyModuleDef about = {PyModuleDef_HEAD_INIT, "fast"};\n'
        "PyMODINIT_FUNC PyInit_fast(void) {\n    PyObject *made = PyModule_Create(&about);\n"
        '    PyModule_AddIntConstant(made, "RATE", 1);\n    return made;\n}\n'
    )
    setup = "from setuptools import *\nsetup(name='f', ext_modules=[Extension('fast', ['fast.c'])])"
    old, fix = {"fast.c": source, "setup.py": setup}, {"fast.c": source.replace(", 1)", ", 2)")}
    commit(old)
    test = "import fast\ndef test_rate(): assert fast.RATE == 2\n"
    task = row_for(commit(fix | dict.fromkeys(python.TESTS, test)), edit="*.c")
    assert redraft("setup", task).status == 0
    broken = {"fast.c": fix["fast.c"] + "this is not C\n"}
    right, wrong = checked(
        redraft, task, *(("sum", as_diff(old, old | one)) for one in (fix, broken))
    )
    assert right["status"] == "passed" and "this is not C" in wrong["failure"]["error"]


def test_a_users_environment_serves_and_its_copy_of_the_project_is_hidden(redraft):
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", "env"], check=True)
    [packages] = Path("env").resolve().glob("lib/*/site-packages")
    installed = {
        "rates.py": "RATE = 77\n",
        python.SOURCE: python.FIX[python.SOURCE],
        "sums-1.dist-info/METADATA": "Name: sums\nVersion: 1\n",
        "sums-1.dist-info/RECORD": f"{python.SOURCE},,\n",
    }
    for name, text in installed.items():
        (packages / name).parent.mkdir(exist_ok=True)
        (packages / name).write_text(text)
    test = (
        "import unittest, rates, sums\n\n\nclass Sums(unittest.TestCase):\n"
        "    def test_add(self):\n        self.assertEqual(sums.add(700, rates.RATE), 777)\n"
    )
    commit(python.FILES | {"setup.py": "setup(name=about['title'])"})
    fix = commit(python.FIX | dict.fromkeys(python.TESTS, test))
    command = "python -m unittest tests/test_add.py"
    task = row_for(fix, test_command=command, environment="env", show=[])
    looking = f"import rates; print(rates.RATE, repr(open('{packages}/{python.SOURCE}').read()))"
    with in_order(calling(looking, f"!sed -i 's/a - b/a + b/' {python.SOURCE}"), "Done.") as server:
        assert redraft.run(server, "--cells", 3, "--rounds", 0, "--json", task=task).scores == [1]
    assert cells("output")[0] == ("77 ''",)
