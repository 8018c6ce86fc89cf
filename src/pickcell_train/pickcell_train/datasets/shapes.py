"""The shapes that labelling tools draw, as points in the image's pixels, whose y runs down."""

import math

import numpy as np

from pickcell.core.arrays import Array

_ELLIPSE_POINTS = 32


def rectangle(corners: Array, clockwise_deg: float = 0, pivot: Array | None = None) -> Array:
    """Two opposite corners as they are, or all four once they are turned about the pivot, by default the centre."""
    if clockwise_deg % 360 == 0:
        return corners
    (x0, y0), (x1, y1) = corners
    points = np.array([[x0, y0], [x1, y0], [x1, y1], [x0, y1]])
    return _turned(points, clockwise_deg, corners.mean(axis=0) if pivot is None else pivot)


def ellipse(centre: Array, radii: Array, clockwise_deg: float) -> Array:
    angles = np.linspace(0, 2 * math.pi, _ELLIPSE_POINTS, endpoint=False)
    return _turned(centre + radii * np.column_stack([np.cos(angles), np.sin(angles)]), clockwise_deg, centre)


def number(text: str | None, name: str) -> float:
    """Parses a number from an XML file, which a tool may have written with a decimal comma."""
    try:
        value = float((text or "").replace(",", "."))
    except ValueError:
        value = math.nan
    if not math.isfinite(value):
        raise ValueError(f"{name} is missing or is no number")
    return value


def _turned(points: Array, clockwise_deg: float, pivot: Array) -> Array:
    angle = math.radians(clockwise_deg)
    rotation = np.array([[math.cos(angle), math.sin(angle)], [-math.sin(angle), math.cos(angle)]])
    return pivot + (points - pivot) @ rotation
