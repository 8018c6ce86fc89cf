"""The faces of a fitted box, each rectified from the camera that sees it best."""

from dataclasses import dataclass

import cv2
import numpy as np

from pickcell.core.arrays import Array
from pickcell.core.cuboid import Cuboid
from pickcell.perception.detection.photometry import log_intensity
from pickcell.perception.sizing.edges import EdgeImage
from pickcell.perception.sizing.model import SIDES, TOP

MARGIN_PX = 4
"""Left out along each edge of a face."""
_MIN_SIDE_PX = 8
_MAX_SIDE_PX = 160
_MIN_VIEWING_COSINE = 0.2
"""Between a face's normal and the direction to a camera that still sees it."""
_GRID_NODES = 9
"""Along each side. Only these are projected, and the pixels between them are interpolated."""
_INVERSE_WARP = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP


@dataclass(frozen=True)
class Face:
    axes: tuple[int, int]
    """The box's axes that run down the rows and along the columns."""
    log_colours: Array
    seam: Array
    """The probability that two items meet at each pixel."""

    def with_rows_along(self, axis: int) -> "Face":
        """Transposed if need be, so that this axis of the box runs down the rows."""
        if axis == self.axes[0]:
            return self
        return Face(self.axes[::-1], self.log_colours.swapaxes(0, 1), self.seam.T)


def faces_of(images: list[EdgeImage], box: Cuboid) -> list[Face]:
    """Without their margins. Faces that share an axis of the box have the same number of pixels along it."""
    pixel_m = max(box.size.max() / _MAX_SIDE_PX, *(image.metres_per_pixel for image in images))
    sides_px = (box.size / pixel_m).astype(int) - 2 * MARGIN_PX
    half_sides = (box.rotation * sides_px * pixel_m / 2).T
    faces = []
    for normal_axis, sign in (TOP, *SIDES):
        down, along = (axis for axis in range(3) if axis != normal_axis)
        normal = sign * box.rotation[:, normal_axis]
        centre = box.centre + normal * box.size[normal_axis] / 2
        to_cameras = np.array([image.camera.position - centre for image in images])
        cosines = to_cameras @ normal / np.linalg.norm(to_cameras, axis=1)
        size = (int(sides_px[along]), int(sides_px[down]))
        if cosines.max() < _MIN_VIEWING_COSINE or min(size) < _MIN_SIDE_PX:
            continue
        image = images[int(cosines.argmax())]
        pixels = _rectification_map(image, centre, half_sides[down], half_sides[along], size)
        colours = cv2.remap(image.pixels, pixels, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
        faces.append(Face((down, along), log_intensity(colours), image.seam_at(pixels)))
    return faces


def _rectification_map(
    image: EdgeImage, centre: Array, half_down: Array, half_along: Array, size: tuple[int, int]
) -> Array:
    """For each pixel of a rectified face of this width and height, where it is in the image."""
    shares = np.linspace(-1, 1, _GRID_NODES)
    nodes = image.project(centre + shares[:, None, None] * half_down + np.outer(shares, half_along))
    nodes_per_pixel = (_GRID_NODES - 1) / (np.array(size) - 1)
    node_from_pixel = np.column_stack([np.diag(nodes_per_pixel), np.zeros(2)])
    return cv2.warpAffine(nodes, node_from_pixel, size, flags=_INVERSE_WARP, borderMode=cv2.BORDER_REPLICATE)
