"""Builds SDF elements."""

from xml.etree.ElementTree import Element

import numpy as np

TOOLS = 0
PARCELS = 1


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


def collision_group(bit: int) -> Element:
    """Two collisions pass through each other if they are in different groups. One that is in none touches all."""
    return tag("surface", tag("contact", *values(collide_bitmask=1 << bit)))
