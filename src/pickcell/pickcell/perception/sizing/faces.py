"""The faces of a fitted box, each as a flat picture from the camera that sees it best."""

from dataclasses import dataclass

import cv2
import numpy as np

from pickcell.core.arrays import Array
from pickcell.core.cuboid import Cuboid
from pickcell.perception.sizing.edges import EdgeImage

_FLATTEST = 0.2
"""The cosine of the flattest angle at which a camera still sees a face."""
RIM_PX, _LEAST_PX = 4, 8
_MOST_PX = 160
_NODES = 9
_INVERSE = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
_FACES = ((2, 1), (0, -1), (0, 1), (1, -1), (1, 1))
"""The axis and the sign of each one's normal."""


@dataclass(frozen=True)
class Face:
    axes: tuple[int, int]
    """Those of the box that run down the rows and along the columns."""
    colours: Array
    """Logarithms, so that a difference is the same in light and in shade."""
    seam: Array

    def across(self, axis: int) -> "Face":
        """Turned so that this axis of the box runs down the rows."""
        if axis == self.axes[0]:
            return self
        return Face(self.axes[::-1], self.colours.swapaxes(0, 1), self.seam.T)


def faces_of(images: list[EdgeImage], box: Cuboid) -> list[Face]:
    """Without their rims. All have the same number of pixels along one axis of the box."""
    pixel_m = max(box.size.max() / _MOST_PX, *(image.metres_per_pixel for image in images))
    counts = (box.size / pixel_m).astype(int) - 2 * RIM_PX
    half_sides = (box.rotation * counts * pixel_m / 2).T
    faces = []
    for normal, side in _FACES:
        down, along = (axis for axis in range(3) if axis != normal)
        outward = side * box.rotation[:, normal]
        middle = box.centre + outward * box.size[normal] / 2
        towards = np.array([image.camera.position - middle for image in images])
        squareness = towards @ outward / np.linalg.norm(towards, axis=1)
        if squareness.max() < _FLATTEST or min(counts[down], counts[along]) < _LEAST_PX:
            continue
        image = images[int(squareness.argmax())]
        shares = np.linspace(-1, 1, _NODES)
        nodes = image.project(middle + shares[:, None, None] * half_sides[down] + np.outer(shares, half_sides[along]))
        size = (int(counts[along]), int(counts[down]))
        stretch = np.column_stack([np.diag((_NODES - 1) / (np.array(size) - 1)), np.zeros(2)])
        pixels = cv2.warpAffine(nodes, stretch, size, None, _INVERSE, cv2.BORDER_REPLICATE)
        colours = cv2.remap(image.pixels, pixels, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
        faces.append(Face((down, along), np.log(colours + 10), image.seam_at(pixels)))
    return faces
