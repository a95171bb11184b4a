"""One template."""

from typing import NamedTuple


class Wording(NamedTuple):
    variables: tuple[str, ...]
    text: str
    # The hashes of earlier texts that give the same words for every task of their release.
    formerly: tuple[str, ...] = ()
