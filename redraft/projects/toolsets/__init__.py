"""The toolsets of projects. To add a language, write a `Toolset`, and list it here."""

from redraft.projects.toolsets.base import Needs, Toolset
from redraft.projects.toolsets.cpp import Cpp
from redraft.projects.toolsets.go import Go
from redraft.projects.toolsets.java import Java
from redraft.projects.toolsets.node import Node
from redraft.projects.toolsets.python.toolset import Python
from redraft.projects.toolsets.rust import Rust

TOOLSETS: tuple[type[Toolset], ...] = (Python, Node, Go, Rust, Cpp, Java)


def toolsets_for(needs: Needs) -> tuple[Toolset, ...]:
    """Returns a toolset for each language that a project's tests use."""
    return tuple(filter(None, (toolset.of(needs) for toolset in TOOLSETS)))
