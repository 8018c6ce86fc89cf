"""The box model: its parameter vector, the edges that each camera sees, and their Jacobian."""

from dataclasses import dataclass
from itertools import product

import numpy as np

from pickcell.core.arrays import Array
from pickcell.core.cuboid import Cuboid

# Indices into the parameter vector. The first six are the enclosing box, as in `Cuboid`, in metres and radians.
X = 0
Y = 1
YAW = 2
LENGTH = 3
WIDTH = 4
HEIGHT = 5
EDGE_RADIUS = 6
HORIZONTAL_BULGE = 7
"""How far the sides fall back from the enclosing box towards their ends."""
VERTICAL_BULGE = 8
"""How far the sides fall back towards the top and the bottom."""
TOP_BULGE = 9
"""How far the top falls back towards its edges."""
BLOOM = 10
"""A property of the cameras: with a gamma, blur makes the brighter side of every edge grow."""
PARAMETER_COUNT = 11

CUBOID = slice(X, HEIGHT + 1)
SIZE = slice(LENGTH, HEIGHT + 1)
WEAR = slice(EDGE_RADIUS, TOP_BULGE + 1)
BULGES = slice(HORIZONTAL_BULGE, TOP_BULGE + 1)
GEOMETRY = slice(X, TOP_BULGE + 1)
"""All but the bloom."""

Z_AXIS = 2
SIDES = ((0, -1), (0, 1), (1, -1), (1, 1))
"""The upright faces, each as the axis and the sign of its outward normal."""
TOP = (Z_AXIS, 1)
BOTTOM = (Z_AXIS, -1)
EDGES = np.array([signs for signs in product((-1, 0, 1), repeat=3) if signs.count(0) == 1])
"""Each edge's midpoint on a box from -1 to 1. The zero marks the axis that it runs along."""
_DIRECTIONS = EDGES == 0
_NEXT_AXIS = [1, 2, 0]
_PREVIOUS_AXIS = [2, 0, 1]

_MIN_SIDE_M = 0.003
_MIN_SPAN_SHARE = 0.25
_MAX_SPAN_SHARE = 0.9
_SHADED_RIM_SHARE = 0.08
"""A round edge fades towards its silhouette, which therefore looks this share of the radius further in."""


def cuboid_of(parameters: Array) -> Cuboid:
    return Cuboid(*parameters[CUBOID].tolist())


def box_between(yaw: float, low: Array, high: Array) -> Array:
    """The parameters of the unworn box that stands on the table and reaches from `low` to `high` along its own axes."""
    x, y, _ = (low + high) / 2
    length, width, _ = high - low
    cos, sin = np.cos(yaw), np.sin(yaw)
    parameters = np.zeros(PARAMETER_COUNT)
    parameters[X] = cos * x - sin * y
    parameters[Y] = sin * x + cos * y
    parameters[YAW] = yaw
    parameters[SIZE] = np.maximum([length, width, high[Z_AXIS]], _MIN_SIDE_M)
    return parameters


@dataclass(frozen=True)
class Edges:
    """One row for each edge that each camera sees, camera by camera. Vectors are in the box's frame."""

    box: Cuboid
    views: Array
    """The index of the camera."""
    ids: Array
    """Rows of `EDGES`."""
    on_silhouette: Array
    """True if the edge lies between the box and the background, and False if between two visible faces."""
    across: Array
    """The unit normal to both the edge and the line of sight. On the silhouette it points outwards."""
    to_camera: Array
    clearance_m: Array
    """The apparent distance to the next parallel edge."""
    span: Array
    """The share of the edge that is used. Near its ends, blur bends it."""

    @classmethod
    def seen_from(cls, camera_positions: Array, box: Cuboid, end_margins_m: Array) -> "Edges":
        """`camera_positions` and `end_margins_m` have a row for each camera."""
        size = box.size
        cameras = (camera_positions - box.centre) @ box.rotation
        from_midpoints = cameras[:, None] - EDGES * size / 2
        to_camera = np.where(_DIRECTIONS, 0, from_midpoints)
        # By camera, edge and axis: whether the edge borders a visible face that is normal to that axis.
        face_visible = to_camera * EDGES > 0
        views, ids = face_visible.any(axis=2).nonzero()
        face_visible = face_visible[views, ids]
        to_camera = to_camera[views, ids]
        along = _DIRECTIONS[ids]
        on_silhouette = face_visible.sum(axis=1) == 1

        across = _cross(along, to_camera)
        distance = np.sqrt(np.square(to_camera).sum(axis=1))
        outwardness = (across * EDGES[ids]).sum(axis=1)
        across /= np.copysign(distance, outwardness)[:, None]

        apparent_sides = np.abs(across) * size
        apparent_face_widths = apparent_sides.sum(axis=1, keepdims=True) - apparent_sides
        clearance_m = np.where(face_visible, apparent_face_widths, np.inf).min(axis=1)

        camera_distances = np.sqrt(np.square(cameras).sum(axis=1))
        apparent_length = along @ size * distance / camera_distances[views]
        span = (1 - 2 * end_margins_m[views] / apparent_length).clip(_MIN_SPAN_SHARE, _MAX_SPAN_SHARE)
        return cls(box, views, ids, on_silhouette, across, to_camera, clearance_m, span)

    @property
    def midpoints(self) -> Array:
        """On a box from -1 to 1."""
        return EDGES[self.ids]

    def unit_points(self, along: Array) -> Array:
        """For each edge, its points at these positions between -1 and 1 of its span, on a box from -1 to 1."""
        half_spans = _DIRECTIONS[self.ids] * self.span[:, None]
        return self.midpoints[:, None] + half_spans[:, None] * along[:, None]

    def jacobian(self, along: Array) -> Array:
        """By edge, point and parameter of `GEOMETRY`: the derivative of the point's displacement along `across`."""
        box = self.box
        midpoints = self.midpoints
        u, v, w = self.unit_points(along).transpose(2, 0, 1)
        half_x, half_y, half_z = self.across.T[..., None] / 2
        table_x, table_y, _ = (self.across @ box.rotation.T).T[..., None]
        out_x, out_y, out_z = (self.across * midpoints).T[..., None]
        outward = out_x + out_y + out_z
        on_top = midpoints[:, Z_AXIS] > 0

        jacobian = np.empty((*u.shape, GEOMETRY.stop))
        jacobian[..., X] = table_x
        jacobian[..., Y] = table_y
        jacobian[..., YAW] = half_y * box.length * u - half_x * box.width * v
        jacobian[..., LENGTH] = half_x * u
        jacobian[..., WIDTH] = half_y * v
        jacobian[..., HEIGHT] = half_z * (w + 1)
        at_tangent = 1 - _SHADED_RIM_SHARE - outward
        at_middle_of_arc = (0.5**0.5 - 1) * outward
        jacobian[..., EDGE_RADIUS] = np.where(self.on_silhouette[:, None], at_tangent, at_middle_of_arc)
        jacobian[..., HORIZONTAL_BULGE] = -out_x * v * v - out_y * u * u
        jacobian[..., VERTICAL_BULGE] = -(out_x + out_y) * w * w
        jacobian[..., TOP_BULGE] = np.where(on_top[:, None], -out_z * (u * u + v * v), 0)
        return jacobian


def _cross(first: Array, second: Array) -> Array:
    """The cross product, row by row."""
    return first[:, _NEXT_AXIS] * second[:, _PREVIOUS_AXIS] - first[:, _PREVIOUS_AXIS] * second[:, _NEXT_AXIS]
