"""Finds the print on a face, so that the search for codes can leave the blank rest alone."""

import cv2
import numpy as np

from pickcell.core.arrays import Array, Image

_MAX_STROKE_PX = 21
_MIN_PATCH_PX = 7
_MIN_CONTRAST = 0.1
"""Ink is darker than the paper around it by this share of the paper's brightness, plus the noise."""
_NOISE_LEVELS = 6


def print_on(face: Image) -> Array:
    """The corner and the size of the bounding box of all patches of dark strokes. Lone lines and edges are ignored."""
    paper = cv2.morphologyEx(face, cv2.MORPH_CLOSE, np.ones((_MAX_STROKE_PX, _MAX_STROKE_PX), np.uint8))
    ink_by_channel = cv2.addWeighted(paper, 1 - _MIN_CONTRAST, face, -1, -_NOISE_LEVELS)
    ink = cv2.transform(ink_by_channel, np.ones((1, 3)))
    kernel = np.ones((_MIN_PATCH_PX, _MIN_PATCH_PX), np.uint8)
    # Without the blank border, a line along the face's edge would reach on past it.
    border = _MIN_PATCH_PX
    patches = cv2.morphologyEx(np.pad(ink, border), cv2.MORPH_CLOSE, kernel)
    patches = cv2.morphologyEx(patches, cv2.MORPH_OPEN, kernel)
    return np.reshape(cv2.boundingRect(patches[border:, border:]), (2, 2))
