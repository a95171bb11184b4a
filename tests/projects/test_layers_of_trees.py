"""A project's files reach the sandbox whole, and its build runs there once."""

import os
import pickle
import subprocess
from dataclasses import dataclass

import pytest

from redraft.errors import InputError
from redraft.projects.building import BuildFailed
from redraft.projects.git import Repository
from redraft.projects.layers import files_layer
from redraft.projects.project import Project
from redraft.projects.sources import Commit, Folder
from redraft.projects.toolsets.base import Tools, Toolset
from redraft.projects.trees import Tree
from redraft.sandbox.base import NeedsOtherSandbox, NoSandbox, Step

NAMES = ("a b/\u00e9.txt", "empty", "link", "run.sh", "twin")


@dataclass(frozen=True)
class Building(Toolset):
    script: str
    dependencies = ()

    @classmethod
    def of(cls, needs):
        return None

    def tools(self, sandbox):
        return Tools(build=self.script)


@pytest.fixture
def folder(tmp_path, sandbox):
    root = tmp_path / "source"
    (root / "a b").mkdir(parents=True)
    (root / NAMES[0]).write_bytes(b"one\r\n\xff")
    (root / "twin").write_bytes(b"one\r\n\xff")
    (root / "empty").touch()
    (root / "run.sh").write_text(f"echo ran # {tmp_path}\n")
    (root / "run.sh").chmod(0o755)
    (root / "link").symlink_to("run.sh")
    return root


def printed(project, sandbox, script, changes=()):
    job = project.job((Step(("bash", "-c", project.at_root(script))),), dict(changes))
    [result] = project.equip(sandbox).run(job)
    return (result.stdout + result.stderr).decode().strip()


def test_a_folder_and_its_commit_are_the_same_tree(folder):
    git = ["git", "-C", folder, "-c", "user.name=x", "-c", "user.email=x@example.com"]
    for command in ("init -q", "add .", "commit -qm x"):
        subprocess.run([*git, *command.split()], check=True)
    repository = Repository(folder)
    committed = Tree(Commit(repository, repository.commit_of("HEAD")))
    assert committed == Tree(Folder(folder, NAMES))
    assert dict(committed) == dict(Tree(Folder(folder, NAMES)))
    assert committed[NAMES[0]] == b"one\r\n\xff"


def test_trees_share_their_files_but_two_files_of_one_tree_are_never_the_same(folder):
    tree = Tree(Folder(folder, NAMES))
    first, second = (files_layer(one, "p") / "p" for one in (tree, tree.without(["empty"])))
    assert (first / "twin").samefile(second / "twin")
    assert not (first / "twin").samefile(first / NAMES[0])
    assert sorted(os.listdir(second)) == ["a b", "link", "run.sh", "twin"]


def test_links_and_programs_stay_so_even_once_they_are_changed(folder, sandbox):
    project = Project(Tree(Folder(folder, NAMES)))
    assert printed(project, sandbox, "./link; whoami") == "ran\nsandbox"
    changes = {"run.sh": b"echo new", "empty": None}
    assert printed(project, sandbox, "./link; ls -d e* 2>&-", changes) == "new"


def test_a_folder_that_has_changed_is_not_taken_for_the_one_that_was_read(folder):
    sent = pickle.dumps(Tree(Folder(folder, NAMES)))
    (folder / "twin").write_text("other")
    with pytest.raises(InputError, match="changed since"):
        files_layer(pickle.loads(sent), "p")


def test_a_build_runs_once_and_every_job_finds_what_it_left(folder, sandbox):
    script = "mkdir ../out; echo $RANDOM$RANDOM > ../out/x; ln -s /bin/sh ../out/sh; echo 1 >empty"
    project = Project(Tree(Folder(folder, NAMES)), (Building(script),))
    first = printed(project, sandbox, "../out/sh -c 'cat empty ../out/x'; rm ../out/x")
    assert first.startswith("1\n")
    assert printed(pickle.loads(pickle.dumps(project)), sandbox, "cat empty ../out/x") == first
    assert (folder / "empty").read_text() == ""


def test_a_build_that_fails_says_why(folder, sandbox):
    project = Project(Tree(Folder(folder, NAMES)), (Building("echo no compiler; false; true"),))
    with pytest.raises(BuildFailed, match="no compiler"):
        project.equip(sandbox)


def test_a_sandbox_that_cannot_hold_a_build_is_refused(folder):
    with pytest.raises(NeedsOtherSandbox, match="bubblewrap or Docker"):
        Project(Tree(Folder(folder, NAMES))).equip(NoSandbox(name="landlock"))
