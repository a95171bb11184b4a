"""A plot as SVG inside the page. It needs nothing of the page's, so it can be saved as it is."""

import io
from urllib.parse import urlencode
from xml.etree import ElementTree

from markupsafe import Markup

from redraft.report.plots import COLOURS, Plot

# In the page its colours follow light and dark.
THEME = "".join(
    f'.plots [{paint}="{colour}"]{{{paint}:var(--{name})}}'
    for name, colour in COLOURS.items()
    for paint in ("fill", "stroke")
)


def inline_svg(plot: Plot) -> Markup:
    file = io.StringIO()
    plot.figure.savefig(file, format="svg")
    root = ElementTree.fromstring(file.getvalue())
    for element in list(root.iter()):
        element.tag = element.tag.rpartition("}")[2]
        element.attrib = {k.rpartition("}")[2]: v for k, v in element.attrib.items()}
        # The page's policy allows no inline style, and each rule is also an attribute.
        for rule in filter(None, element.attrib.pop("style", "").split(";")):
            element.set(*map(str.strip, rule.split(":", 1)))
        if element.tag == "g" and (tooltip := plot.tooltips.get(element.attrib.pop("id", ""))):
            ElementTree.SubElement(element, "title").text = tooltip.text
            if tooltip.filters:
                element.tag, element.attrib = "a", {"href": f"#{urlencode(tooltip.filters)}"}
    for parent in [root, *root.findall("defs")]:
        parent[:] = [child for child in parent if child.tag not in ("metadata", "style")]
    root.attrib = {name: root.attrib[name] for name in ("viewBox", "width", "height")}
    root.attrib |= {"xmlns": "http://www.w3.org/2000/svg", "stroke-linejoin": "round"}
    return Markup(ElementTree.tostring(root, encoding="unicode"))
