"""Makes a suite of a small project, as `setup` and a first check do."""

from redraft.projects.project import Project
from redraft.projects.toolsets import toolsets_for
from redraft.projects.toolsets.base import Needs
from redraft.projects.trees import Tree
from redraft.records import Answer
from redraft.runtimes.compilers import Compiler
from redraft.suites.projects.command import Command
from redraft.suites.projects.proving import prove
from redraft.suites.projects.suite import ProjectSuite
from tests.needs import require


def encoded(files):
    return {name: one if isinstance(one, bytes) else one.encode() for name, one in files.items()}


def toolsets_of(files, command, **more):
    return toolsets_for(Needs(Tree(None, encoded(files)), command, **more))


def project_of(sample, files=None, command=None):
    """`files` go over the sample's own. Its compiler is there, and nothing is fetched yet."""
    files = sample.FILES | (files or {})
    toolsets = toolsets_of(files | sample.TESTS, command or sample.COMMAND)
    project = Project(Tree(None, encoded(files)), toolsets)
    require(*(one for one in project.dependencies if isinstance(one, Compiler)))
    return project


def set_up(project):
    """Returns what `setup` tells."""
    told = []
    for dependency in project.dependencies:
        dependency.install(told.append)
    return told


def suite_of(project, sample, sandbox, fix=None, command=None):
    runner = Command(project, command or sample.COMMAND, encoded(sample.TESTS))
    return ProjectSuite(runner, prove(runner, Answer(files=fix or sample.FIX), sandbox, runs=1))
