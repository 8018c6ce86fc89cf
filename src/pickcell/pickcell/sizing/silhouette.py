"""Tells an item from its shadow, and checks a fitted box against what is left."""

from collections.abc import Sequence

import cv2
import numpy as np

from pickcell.arrays import Array
from pickcell.detection.change import CHANGED, SHADED, around
from pickcell.sizing.edges import EdgeImage

_SAME_SHADE = 0.04
_ROUND_M, _CHORD_M, _SHARP_TURN = 0.0035, 0.01, np.radians(58)
_SPILL_PX = 2
"""How far a change map reaches past an item's true outline."""
_SQUARE = np.ones((3, 3), np.uint8)


def silhouette(images: list[EdgeImage], image: EdgeImage, bodies: Sequence[Array] = (), *, rims: bool = False) -> Array:
    """The pixels of the change map that show an item, other than these convex bodies.

    A shadow lies on the table, so another camera sees that spot of the table shaded just as deeply. `rims` keeps
    the sharp edges among such pixels, and with them some edges of shadows.
    """
    key = (tuple(other.view.name for other in images), tuple(body.tobytes() for body in bodies), rims)
    if key not in image.silhouettes:
        part = image.changed
        change = image.view.change[part] * (_drawn(image, bodies)[part] == 0)
        mask = (change == CHANGED).view(np.uint8)
        if len(shaded := np.flatnonzero(change == SHADED)):
            y, x = np.divmod(shaded, change.shape[1])
            pixels = (np.array([x + part[1].start, y + part[0].start]).T + 0.5) * image.view.zoom - 0.5
            mask.ravel()[shaded] = ~_is_shadow(images, image, pixels, bodies, rims)
        image.silhouettes[key] = np.zeros_like(image.view.change)
        image.silhouettes[key][part] = cv2.morphologyEx(mask, cv2.MORPH_OPEN, _SQUARE)
    return image.silhouettes[key]


def _is_shadow(images: list[EdgeImage], image: EdgeImage, pixels: Array, bodies: Sequence[Array], rims: bool) -> Array:
    """Also true where the bodies hide the table from every other camera."""
    eye, rays = image.camera.position, image.camera.rays(pixels).T
    spots = eye[:, None] + rays * (eye[2] / np.maximum(-rays[2], 1e-3))
    own, least, most = _at(image.light, image.from_frame(pixels)).T
    shadow, hidden = np.zeros(len(own), bool), np.full(len(own), bool(bodies))
    for other in (other for other in images if other is not image):
        _, darkest, lightest = _at(other.light, there := other.project(spots.T)).T
        as_deep = (own > darkest - _SAME_SHADE) & (own < lightest + _SAME_SHADE)
        # A grey item may be as dark as its shadow, but its rim is an edge that the other camera does not see there.
        shadow |= as_deep & (most - least < 2 * (lightest - darkest) + _SAME_SHADE) if rims else as_deep
        if bodies:
            grazing = (
                np.square(spots - other.camera.position[:, None]).sum(axis=0) > (10 * other.camera.position[2]) ** 2
            )
            hidden &= (_at(_drawn(other, bodies), other.on_change_map(there[None])[0]) > 0) | grazing
    return (shadow | hidden) & (rays[2] <= -1e-3)


def surplus_m2(images: list[EdgeImage], bodies: Sequence[Array]) -> float:
    """The largest area that a view shows of an item outside these convex bodies."""
    beyond = (silhouette(images, image, bodies) for image in images)
    masks = (cv2.morphologyEx(mask[around(mask, 3)], cv2.MORPH_OPEN, _SQUARE, iterations=2) for mask in beyond)
    return max(
        cv2.countNonZero(mask) * image.metres_per_change_pixel**2 for image, mask in zip(images, masks, strict=True)
    )


def squareness(images: list[EdgeImage], outlines: list[list[Array]], yaws: list[float]) -> float:
    """The share of the outlines that runs upright, or level along or across one of the yaws, as those of boxes do."""
    turns = np.add.outer(yaws, (0, np.pi / 2)).ravel()
    axes = np.vstack([np.column_stack([np.cos(turns), np.sin(turns), 0 * turns]), (0, 0, 1)])
    square = total = 0.0
    for image, patches in zip(images, outlines, strict=True):
        rays = image.camera.rays((cv2.approxPolyDP(patches[0], 1.5, True)[:, 0] + 0.5) * image.view.zoom - 0.5)
        normals = np.cross(rays, np.roll(rays, 1, axis=0))
        lengths, towards = np.linalg.norm(normals, axis=1), np.cross(rays[:, None], axes)
        skew = np.abs(normals @ axes.T) / np.linalg.norm(towards, axis=-1)
        pixel = image.view.zoom / image.camera.matrix[0, 0]
        square += lengths[(skew.min(axis=1) < 0.015 * lengths + 1.5 * pixel) & (lengths > 12 * pixel)].sum()
        total += lengths.sum()
    return square / total


def is_round(image: EdgeImage, outline: Array) -> bool:
    """Whether an outline from above has no corners, unlike that of a box."""
    hull = cv2.convexHull(outline)
    gaps = [-cv2.pointPolygonTest(hull, corner, True) for corner in cv2.boxPoints(cv2.minAreaRect(hull)).tolist()]
    points, chord = outline[:, 0] @ (1, 1j), max(5, round(_CHORD_M / image.metres_per_change_pixel))
    turns = np.angle((np.roll(points, -chord) - points) * np.conj(points - np.roll(points, chord)))
    sharp = turns * np.sign(turns.sum()) > _SHARP_TURN
    # Two corners may be those of a sliver of shadow.
    return bool(min(gaps) * image.metres_per_change_pixel > _ROUND_M and (sharp & ~np.roll(sharp, 1)).sum() <= 2)


def notch_m(image: EdgeImage, outline: Array) -> float:
    """The depth of the outline's deepest bay."""
    hull = cv2.convexHull(outline)
    return image.metres_per_change_pixel * max(cv2.pointPolygonTest(hull, at, True) for at in outline[::3, 0].tolist())


def outlines(image: EdgeImage, mask: Array) -> list[Array]:
    """Around each patch of a silhouette that is no speck, largest first, in pixels of the change map."""
    contours = cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)[0]
    patches = [
        contour for contour in contours if cv2.contourArea(contour) * image.metres_per_change_pixel**2 > 0.012**2
    ]
    return sorted(patches, key=cv2.contourArea, reverse=True)


def _drawn(image: EdgeImage, bodies: Sequence[Array]) -> Array:
    """The pixels of the change map that these convex bodies may have changed."""
    mask = np.zeros_like(image.view.change)
    for corners in bodies:
        outline = cv2.convexHull(
            np.round(image.on_change_map(image.project(corners)[None])[0]).clip(-1e4, 1e4).astype(np.int32)
        )
        cv2.fillConvexPoly(mask, outline, [1])
        cv2.polylines(mask, [outline], True, [1], 2 * _SPILL_PX)
    return mask


def _at(values: Array, pixels: Array) -> Array:
    x, y = (
        np.rint(axis).clip(0, side - 1).astype(int) for axis, side in zip(pixels.T, values.shape[1::-1], strict=True)
    )
    return values.reshape(-1, *values.shape[2:]).take(y * values.shape[1] + x, axis=0)
