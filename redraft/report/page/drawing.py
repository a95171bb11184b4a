"""Turns matplotlib's figures into inline SVG that takes its colours from the page.

No text of a user's goes into a figure: the legend and the captions are HTML.
"""

import io
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import NamedTuple
from xml.etree import ElementTree

from markupsafe import Markup
from matplotlib import style
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from redraft.report.page.arms import OUTCOMES

RUN_COLOURS = 8
_VARIABLES = ["ink", "muted", "line", "card", "baseline", *OUTCOMES]
_VARIABLES += [f"run-{number}" for number in range(RUN_COLOURS)]
# matplotlib knows no CSS variables, so it draws with a stand-in for each.
COLOURS = {name: f"#0102{number:02x}" for number, name in enumerate(_VARIABLES)}
_VARIABLE_OF = {colour: f"var(--{name})" for name, colour in COLOURS.items()}
STYLE = {
    "svg.fonttype": "none",
    "svg.hashsalt": "redraft",
    "font.size": 10,
    "text.color": COLOURS["ink"],
    "axes.edgecolor": COLOURS["line"],
    "axes.labelcolor": COLOURS["muted"],
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.spines.left": False,
    "axes.grid": True,
    "axes.grid.axis": "y",
    "axes.axisbelow": True,
    "grid.color": COLOURS["line"],
    "xtick.color": COLOURS["muted"],
    "ytick.color": COLOURS["muted"],
    "xtick.major.size": 0,
    "ytick.major.size": 0,
    "xtick.major.pad": 7,
}


class Tooltip(NamedTuple):
    text: str
    link: str = ""


class SvgRenderer:
    """Gathers the figures' styles as classes, since the page's policy allows no inline style."""

    def __init__(self) -> None:
        self._classes: dict[str, str] = {}

    @property
    def css(self) -> str:
        return "".join(f".{name}{{{rules}}}" for rules, name in self._classes.items())

    @contextmanager
    def axes(self, left: float, bottom: float) -> Iterator[Axes]:
        """The margins are shares of the figure; working them out would double the time."""
        with style.context(["default", STYLE]):
            yield Figure(figsize=(4.6, 3.1)).add_axes((left, bottom, 0.98 - left, 0.97 - bottom))

    def svg(self, axes: Axes, tooltips: Mapping[str, Tooltip]) -> Markup:
        """`tooltips` are by the `gid` of an artist."""
        file = io.StringIO()
        assert isinstance(axes.figure, Figure)
        axes.figure.savefig(file, format="svg", transparent=True)
        root = ElementTree.fromstring(file.getvalue())
        for element in list(root.iter()):
            element.tag = element.tag.rpartition("}")[2]
            element.attrib = {k.rpartition("}")[2]: v for k, v in element.attrib.items()}
            if rules := element.attrib.pop("style", None):
                element.set("class", self._class_for(rules))
            if element.tag == "g" and (tooltip := tooltips.get(element.attrib.pop("id", ""))):
                ElementTree.SubElement(element, "title").text = tooltip.text
                if tooltip.link:
                    element.tag, element.attrib = "a", {"href": tooltip.link}
        for parent in [root, *root.findall("defs")]:
            parent[:] = [child for child in parent if child.tag not in ("metadata", "style")]
        root.attrib = {"viewBox": root.attrib["viewBox"]}
        return Markup(ElementTree.tostring(root, encoding="unicode"))

    def _class_for(self, rules: str) -> str:
        rules = re.sub(r"font-family:[^;]*;?", "", rules)
        rules = re.sub(r"#[0-9a-f]{6}", lambda found: _VARIABLE_OF.get(found[0], found[0]), rules)
        return self._classes.setdefault(rules, f"plot-{len(self._classes)}")
