"""A plot as SVG inside the page. It needs nothing of the page's, so it can be saved as it is."""

import io
from urllib.parse import urlencode
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from markupsafe import Markup

from redraft.report.plots.drawing import Drawing, Tooltip
from redraft.report.plots.style import COLOURS

# CSS that makes a plot's colours follow the page's light or dark theme.
THEME = "".join(
    f'.plots [{paint}="{colour}"]{{{paint}:var(--{name})}}'
    for name, colour in COLOURS.items()
    for paint in ("fill", "stroke")
)


def inline_svg(drawing: Drawing) -> Markup:
    file = io.StringIO()
    drawing.figure.savefig(file, format="svg")
    root = ElementTree.fromstring(file.getvalue())
    for element in list(root.iter()):
        _drop_namespaces(element)
        _turn_style_into_attributes(element)
        if element.tag == "g":
            gid = element.attrib.pop("id", "")  # ids would clash between the page's plots
            if gid in drawing.tooltips:
                _add_tooltip(element, drawing.tooltips[gid])
    for parent in [root, *root.findall("defs")]:
        parent[:] = [child for child in parent if child.tag not in ("metadata", "style")]
    root.attrib = {name: root.attrib[name] for name in ("viewBox", "width", "height")}
    root.attrib |= {"xmlns": "http://www.w3.org/2000/svg", "stroke-linejoin": "round"}
    return Markup(ElementTree.tostring(root, encoding="unicode"))


def _drop_namespaces(element: Element) -> None:
    """Turns each name such as `{http://www.w3.org/2000/svg}path` into `path`."""
    element.tag = element.tag.rpartition("}")[2]
    element.attrib = {name.rpartition("}")[2]: value for name, value in element.attrib.items()}


def _turn_style_into_attributes(element: Element) -> None:
    """Replaces inline style, which the page's security policy forbids."""
    for rule in element.attrib.pop("style", "").split(";"):
        if rule:
            name, _, value = rule.partition(":")
            element.set(name.strip(), value.strip())


def _add_tooltip(group: Element, tooltip: Tooltip) -> None:
    ElementTree.SubElement(group, "title").text = tooltip.text
    if tooltip.filters:
        group.tag = "a"
        group.attrib = {"href": f"#{urlencode(tooltip.filters)}"}
