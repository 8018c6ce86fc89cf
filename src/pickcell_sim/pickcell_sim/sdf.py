"""Builds SDF elements."""

from xml.etree.ElementTree import Element

import numpy as np


def tag(kind: str, /, *children: Element, **attributes: str) -> Element:
    element = Element(kind, attributes)
    element.extend(children)
    return element


def values(**contents: object) -> list[Element]:
    """An element for each keyword, holding its text, its truth value or its numbers."""
    elements = []
    for kind, content in contents.items():
        elements.append(Element(kind))
        words = [content] if isinstance(content, str) else [str(word).lower() for word in np.ravel([content])]
        elements[-1].text = " ".join(words)
    return elements


def plugin(system: str, *children: Element) -> Element:
    """One of Gazebo's own systems, such as `user-commands`."""
    name = "gz::sim::systems::" + system.title().replace("-", "")
    return tag("plugin", *children, filename=f"gz-sim-{system}-system", name=name)
