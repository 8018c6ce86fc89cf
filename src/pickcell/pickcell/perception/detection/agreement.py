"""Silhouette consistency: a pixel shows the item only if its ray passes through the masks of all other views."""

import math
from collections.abc import Mapping
from dataclasses import replace

import cv2
import numpy as np

from pickcell.core.arrays import Array
from pickcell.core.camera import Camera
from pickcell.perception.detection.maps import Maps
from pickcell.perception.detection.ranks import quantile
from pickcell.perception.detection.visual_hull import Cone, TangentPlanes

_DEPTH_STEPS = np.linspace(-1, 1, 40)
_DEPTH_RANGE_IN_SPANS = 1.2
"""A ray is sampled this many of the item's spans before and behind its foot."""
_MAX_SAMPLES_PER_PIECE = 60
_TOLERANCE_MASK_PX = 4
_MIN_PIECE_PX = 12
_MIN_GROWTH_PX = 4
_MIN_CONFIRMED_SHARE = 0.5
_OUTLINE_STRIDE = 4
_PARALLAX_QUANTILE = 0.92


def shared_pieces(cameras: Mapping[str, Camera], maps: Mapping[str, Maps], foot: Array) -> dict[str, Maps]:
    """The maps without the pieces that the other views do not confirm, such as a carton on a shelf behind the item."""
    return {name: _confirmed_pieces(cameras, maps, name, foot) for name in maps}


def shared_growth(
    cameras: Mapping[str, Camera], maps: Mapping[str, Maps], grown: Mapping[str, Maps], foot: Array
) -> dict[str, Maps]:
    """The maps with those patches of their `grown` masks that the other views confirm."""
    confirmed = {}
    for name, own in maps.items():
        added: Array = grown[name].mask & ~own.mask
        count, labels = cv2.connectedComponents(added)
        is_doubted = ~_are_confirmed(cameras, grown, name, labels, count - 1, foot, _MIN_GROWTH_PX)
        is_doubted[0] = False
        confirmed[name] = replace(own, item=np.where(is_doubted[labels.astype(np.intp)], own.item, grown[name].item))
    return confirmed


def _confirmed_pieces(cameras: Mapping[str, Camera], maps: Mapping[str, Maps], name: str, foot: Array) -> Maps:
    own = maps[name]
    count, labels = own.pieces()
    if count <= 1:
        return own
    keep = _are_confirmed(cameras, maps, name, labels, count, foot, _MIN_PIECE_PX)
    return own if keep[1:].all() else own.only(keep[labels])


def _are_confirmed(
    cameras: Mapping[str, Camera],
    maps: Mapping[str, Maps],
    name: str,
    labels: Array,
    count: int,
    foot: Array,
    least_px: int,
) -> Array:
    """For each labelled patch of this view, whether the other views show it too. False for the background, 0."""
    keep = np.zeros(count + 1, bool)
    for label in range(1, count + 1):
        pixels = cv2.findNonZero((labels == label).view(np.uint8)).reshape(-1, 2)
        if len(pixels) >= least_px:
            stride = 1 + len(pixels) // _MAX_SAMPLES_PER_PIECE
            samples = maps[name].to_frame(pixels[::stride])
            keep[label] = _hits_all_masks(cameras, maps, name, samples, foot).mean() > _MIN_CONFIRMED_SHARE
    return keep


def _hits_all_masks(
    cameras: Mapping[str, Camera], maps: Mapping[str, Maps], name: str, pixels: Array, foot: Array
) -> Array:
    """Whether the ray through each pixel passes a point that is in the mask of every other camera that sees it."""
    origin = cameras[name].position
    span_m = max(one.span_px * cameras[key].metres_per_pixel(foot) for key, one in maps.items())
    depths = np.linalg.norm(foot - origin) + _DEPTH_RANGE_IN_SPANS * span_m * _DEPTH_STEPS
    rays = cameras[name].rays(pixels)
    # The last point of a ray that meets the table is on it, so that a thin item is not stepped over.
    table_depths = origin[2] / np.maximum(-rays[:, 2:], 1e-6)
    points = origin + rays[:, None] * np.minimum(depths, table_depths)[..., None]
    inside = np.ones(points.shape[:2], bool)
    for other, theirs in maps.items():
        if other != name:
            in_mask = theirs.at(theirs.outside_px, cameras[other].project(points)) < _TOLERANCE_MASK_PX
            inside &= in_mask | ~cameras[other].sees(points)
    return np.asarray(inside.any(axis=1))


def disagreement(cameras: Mapping[str, Camera], maps: Mapping[str, Maps], foot: Array) -> float:
    """How badly the masks fit one convex body. Above 1, the size stage refuses an irregular item."""
    cones = []
    for name, own in maps.items():
        camera = cameras[name]
        corners = cv2.convexHull(own.outline.astype(np.float32)).reshape(-1, 2)
        cones.append(Cone(camera, camera.rays(corners.astype(float)), camera.metres_per_pixel(foot) * own.zoom))
    tangents = TangentPlanes.of(cones)
    hull = tangents.hull()
    return math.inf if hull is None else tangents.disagreement(hull)


def parallax_px(cameras: Mapping[str, Camera], maps: Mapping[str, Maps], enough: float) -> float:
    """How far one view's outline, projected onto the table, lies outside another's mask. Near zero for what is flat.

    It stops once it has found more than `enough`.
    """
    largest = 0.0
    for name, own in maps.items():
        origin = cameras[name].position
        rays = cameras[name].rays(own.outline[::_OUTLINE_STRIDE])
        table_depths = origin[2] / np.maximum(-rays[:, 2:], 1e-3)
        on_table = origin + rays * table_depths
        for other, theirs in maps.items():
            if other != name:
                outside_px = theirs.at(theirs.outside_px, cameras[other].project(on_table))
                largest = max(largest, float(quantile(outside_px, _PARALLAX_QUANTILE)))
                if largest > enough:
                    return largest
    return largest
