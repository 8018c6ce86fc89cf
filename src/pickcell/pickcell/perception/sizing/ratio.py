"""The EODNet paper's ratio method: sizes from pixel lengths and a standard part, with no calibrated camera."""

import numpy as np

from pickcell.config.rig import Face, Rig, StandardPart
from pickcell.core.arrays import Array
from pickcell.core.codes import Reason
from pickcell.core.cuboid import Cuboid
from pickcell.core.errors import RefusalError
from pickcell.core.measurement import Measurement
from pickcell.perception.detection.views import OutlinedView
from pickcell.perception.sizing.ratio_face import find_face

_MAX_TURN_DEG = 2
_MAX_GAP_M = 0.012
"""From the frame, which at a camera distance of 1.5 m costs under 1 %."""
_MAX_HEIGHT_DISAGREEMENT_SHARE = 0.015
_SHADED_FOOT_M = 0.003
"""This much of the front face may be lost in its shadow."""
_SIGMA_SHARE = 0.008
_EDGE_SIGMA_PX = 0.25
# Indices into `Face.edges`.
_LEFT = 0
_TOP = 1
_RIGHT = 2


def by_ratio(standard: StandardPart, rig: Rig, views: list[OutlinedView]) -> Measurement:
    """The pose is measured from the corner of the frame that the box is pushed into."""
    image_sizes = {name: (camera.width, camera.height) for name, camera in rig.cameras.items()}
    faces = {view.name: find_face(view, image_sizes[view.name], rig.empty[view.name]) for view in views}
    top = faces["top"]
    rear = faces["rear"]
    part_length, _, part_height = np.divide(standard.size_mm, 1000)
    rear_pixel_m = part_length / standard.rear.width
    length = rear.width * rear_pixel_m

    in_right_corner = standard.corner == "right"
    top_edge_at_frame = _RIGHT if in_right_corner else _LEFT
    rear_edge_at_frame = _LEFT if in_right_corner else _RIGHT
    corner = _corner_m(top, top_edge_at_frame, length, image_sizes["top"])
    part_corner = _corner_m(standard.top, top_edge_at_frame, part_length, image_sizes["top"])
    top_gap = corner - part_corner
    rear_gap = (rear.edges[rear_edge_at_frame] - standard.rear.edges[rear_edge_at_frame]) * rear_pixel_m
    turn_deg = standard.top.turn_deg - top.turn_deg
    if np.abs([*top_gap, rear_gap]).max() > _MAX_GAP_M or abs(turn_deg) > _MAX_TURN_DEG:
        raise RefusalError(
            Reason.NOT_IN_CORNER, "the box is not in the corner: push it against both sides of the frame"
        )

    # The frame hides the foot of the rear face, so its height counts from where the standard part stood.
    table_row = standard.rear.edges[_TOP] + part_height / rear_pixel_m
    height_px = table_row - rear.edges[_TOP]
    width = length / (top.width / top.height)
    height = length / (rear.width / height_px)
    front_height = length * faces["front"].height / faces["front"].width
    if abs(front_height - height) > _MAX_HEIGHT_DISAGREEMENT_SHARE * height + _SHADED_FOOT_M:
        raise RefusalError(Reason.NOT_A_BOX, "the front and the rear view show different shapes")

    centre_x = -length / 2 if in_right_corner else length / 2
    x, y = (top_gap + np.array([centre_x, -width / 2])).tolist()
    box = Cuboid(x, y, np.radians(turn_deg), length, width, height).canonical()
    sigma = np.hypot(_SIGMA_SHARE * box.size, _EDGE_SIGMA_PX * rear_pixel_m)
    return Measurement(box, tuple(sigma.tolist()), cup_diameter=box.width)


def _corner_m(top: Face, edge_at_frame: int, length: float, image_size: tuple[int, int]) -> Array:
    """The top face's corner at the frame, from the camera's axis. The image has +x to its right and +y at its top."""
    corner_px = np.array([top.edges[edge_at_frame], top.edges[_TOP]])
    from_axis_px = corner_px - np.divide(image_size, 2)
    return from_axis_px * (1, -1) * length / top.width
