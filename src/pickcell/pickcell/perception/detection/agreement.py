"""The views check each other's masks: a pixel shows the item only if its line of sight passes through all of them."""

from collections.abc import Mapping

import cv2
import numpy as np

from pickcell.core.arrays import Array
from pickcell.core.camera import Camera
from pickcell.perception.detection.maps import Maps

_DEPTHS = np.linspace(-1, 1, 40)
_SAMPLES = 60
_SLACK_PX = 4
"""In pixels of the maps."""
_LEAST_PIECE_PX = 12


def shared_pieces(cameras: Mapping[str, Camera], maps: Mapping[str, Maps], foot: Array) -> dict[str, Maps]:
    """The maps without the pieces that the other views do not confirm, such as a carton on a shelf behind the item."""
    kept = {}
    for name, own in maps.items():
        count, numbers = own.pieces()
        keep = np.arange(count + 1) > 0
        for number in range(1, count + 1) if count > 1 else ():
            pixels = cv2.findNonZero((numbers == number).view(np.uint8)).reshape(-1, 2)
            samples = own.to_frame(pixels[:: 1 + len(pixels) // _SAMPLES])
            keep[number] = (
                len(pixels) >= _LEAST_PIECE_PX and _confirmed(cameras, maps, name, samples, foot).mean() > 0.5
            )
        kept[name] = own if keep[1:].all() else own.only(keep[numbers])
    return kept


def _confirmed(cameras: Mapping[str, Camera], maps: Mapping[str, Maps], name: str, pixels: Array, foot: Array) -> Array:
    camera = cameras[name]
    reach = max(np.ptp(one.outline, axis=0).max() * cameras[key].metres_per_pixel(foot) for key, one in maps.items())
    depths = np.linalg.norm(foot - camera.position) + 1.2 * reach * _DEPTHS
    rays = camera.rays(pixels)
    # The last point of a ray that meets the table is on it, so that a thin item is not stepped over.
    to_table = camera.position[2] / np.maximum(-rays[:, 2:], 1e-6)
    points = camera.position + rays[:, None] * np.minimum(depths, to_table)[..., None]
    inside = np.ones(points.shape[:2], bool)
    for other, theirs in maps.items():
        if other != name:
            there = theirs.at(theirs.distance, cameras[other].project(points)) < _SLACK_PX * theirs.zoom
            inside &= there | ~cameras[other].sees(points)
    return np.asarray(inside.any(axis=1))


def parallax_px(cameras: Mapping[str, Camera], maps: Mapping[str, Maps], enough: float) -> float:
    """How far one view's outline, laid on the table, lies outside another's mask. For what is flat it is near zero.

    It looks no further once it has found more than `enough`.
    """
    furthest = 0.0
    for name, own in maps.items():
        eye, rays = cameras[name].position, cameras[name].rays(own.outline[::4])
        spots = eye + rays * (eye[2] / np.maximum(-rays[:, 2:], 1e-3))
        for other, theirs in maps.items():
            if other != name:
                outside = theirs.at(theirs.distance, cameras[other].project(spots)) / theirs.zoom
                furthest = max(furthest, float(np.percentile(outside, 92)))
        if furthest > enough:
            break
    return furthest
