"""The toolsets of projects. To add a language, write a `Toolset`, and list it here."""

from redraft.projects.toolsets.base import Needs, Toolset

TOOLSETS: tuple[type[Toolset], ...] = (
    # python
    #
    # node
    #
    # go
    #
    # rust
    #
    # cpp
    #
    # java
)


def toolsets_for(needs: Needs) -> tuple[Toolset, ...]:
    """Returns a toolset for each language that a project's tests use."""
    return tuple(filter(None, (toolset.of(needs) for toolset in TOOLSETS)))
