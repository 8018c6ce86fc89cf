"""Cuts rectified grey windows around a code out of an image."""

import cv2
import numpy as np

from pickcell.core.arrays import Array, Image
from pickcell.perception.barcodes.polygons import UNIT_SQUARE, sides_of

_MAX_STEP_PX = 1.3
"""A window whose samples lie further apart in the image is supersampled, and then averaged."""
_MAX_SUPERSAMPLING = 8
_CUBIC_BELOW_STEP_PX = 0.7
_PAPER_RGB = (210, 210, 210)
_LUMA = np.array([0.3, 0.59, 0.11], np.float32)
_MIN_LUMA_RESPONSE = 0.45
"""Luma serves as the grey if it changes by this much along the unit vector from paper to ink."""
_GRADIENT_ROW_STEP = 4


def window(image: Image, quad: Array, size: tuple[int, int], margin: float = 0) -> tuple[Array, Array]:
    """The quad as grey floats, and the homography from its pixels to the image's.

    `margin` adds that share of the quad's length on the left and on the right.
    """
    widening = (1 + 2 * margin, 1)
    quad_in_window = (UNIT_SQUARE + np.array([margin, 0])) / widening * size - 0.5
    to_image = cv2.getPerspectiveTransform(quad_in_window.astype(np.float32), quad.astype(np.float32))

    steps_px = sides_of(quad) * widening / size
    supersampling = np.ceil(steps_px / _MAX_STEP_PX).clip(1, _MAX_SUPERSAMPLING).astype(int)
    across, down = supersampling
    fine_to_window = np.array([[1 / across, 0, 0.5 / across - 0.5], [0, 1 / down, 0.5 / down - 0.5], [0, 0, 1]])
    interpolation = cv2.INTER_CUBIC if steps_px[0] < _CUBIC_BELOW_STEP_PX else cv2.INTER_LINEAR
    # Bars that run up to the image's border need a quiet zone there.
    border = cv2.BORDER_CONSTANT if margin else cv2.BORDER_REPLICATE
    fine = cv2.warpPerspective(
        image,
        to_image @ fine_to_window,
        (supersampling * size).tolist(),
        flags=cv2.WARP_INVERSE_MAP | interpolation,
        borderMode=border,
        borderValue=_PAPER_RGB,
    )
    colours = cv2.resize(fine.astype(np.float32), size, interpolation=cv2.INTER_AREA)
    return ink_contrast(colours), to_image


def ink_contrast(colours: Array) -> Array:
    """A grey in which bars of any ink stand out: luma, or else the principal component of the colour gradients."""
    rows = colours[::_GRADIENT_ROW_STEP]
    gradients = (rows[:, 2:] - rows[:, :-2]).reshape(-1, 3)
    _, eigenvectors = np.linalg.eigh(gradients.T @ gradients + np.outer(_LUMA, _LUMA))
    principal = eigenvectors[:, -1]
    luma_response = principal @ _LUMA
    # JPEG keeps brightness sharper than colour, so that is used unless it loses the bars.
    if abs(luma_response) > _MIN_LUMA_RESPONSE:
        weights = _LUMA
    else:
        weights = principal * np.sign(luma_response + 1e-6) / np.abs(principal).sum()
    return np.asarray(colours @ weights, np.float32)
