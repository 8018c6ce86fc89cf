"""Finds the print on a face, so that the search for codes can leave the blank rest alone."""

import cv2
import numpy as np

from pickcell.core.arrays import Array, Image

_WIDEST_STROKE_PX, _LEAST_PATCH_PX = 21, 7
_LEAST_CONTRAST, _NOISE = 0.1, 6


def print_on(face: Image) -> Array:
    """The corner and the size of the rectangle around all patches of dark strokes. A lone line or edge is none."""
    paper = cv2.morphologyEx(face, cv2.MORPH_CLOSE, np.ones((_WIDEST_STROKE_PX,) * 2, np.uint8))
    ink = cv2.transform(cv2.addWeighted(paper, 1 - _LEAST_CONTRAST, face, -1, -_NOISE), np.ones((1, 3)))
    square = np.ones((_LEAST_PATCH_PX,) * 2, np.uint8)
    # Without the blank border, a line along the face's edge would reach on past it.
    patches = cv2.morphologyEx(np.pad(ink, len(square)), cv2.MORPH_CLOSE, square)
    patches = cv2.morphologyEx(patches, cv2.MORPH_OPEN, square)[len(square) :, len(square) :]
    return np.reshape(cv2.boundingRect(patches), (2, 2))
