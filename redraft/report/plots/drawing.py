"""What every plot starts from: an empty figure, and text that its font can show."""

from collections.abc import Mapping
from textwrap import fill
from typing import NamedTuple

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.font_manager import findfont, get_font

from redraft.report.text import printable, spelt_out

# In inches.
WIDTH = 3.3
HEIGHT = 2.2
TEXT_HEIGHT = 0.14
LINE_LENGTH = 52  # characters that fit across


class Tooltip(NamedTuple):
    text: str
    filters: Mapping[str, str] = {}  # those of the page that list what it counts


class Drawing(NamedTuple):
    figure: Figure
    axes: Axes
    tooltips: dict[str, Tooltip]  # by the `gid` of an artist

    @classmethod
    def empty(cls, title: str) -> "Drawing":
        title = "\n".join(wrapped(line, LINE_LENGTH - 2) for line in title.split("\n"))
        height = HEIGHT + TEXT_HEIGHT * title.count("\n")
        figure = Figure(figsize=(WIDTH, height), layout="constrained")
        figure.suptitle(title)
        return cls(figure, figure.add_subplot(), {})

    def grow(self, inches: float) -> None:
        self.figure.set_figheight(self.figure.get_figheight() + inches)


def wrapped(text: str, width: int) -> str:
    """The text in lines of that width, with each character that the font lacks spelt out."""
    font = get_font(findfont("DejaVu Sans"))
    return fill(spelt_out(printable(text), lambda one: font.get_char_index(ord(one))), width)
