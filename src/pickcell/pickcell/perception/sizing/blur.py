"""Measures how far a box's outline is smeared, as when it moved during the exposure."""

import numpy as np

from pickcell.core.codes import Reason
from pickcell.core.errors import RefusalError
from pickcell.perception.sizing.fit import Fit
from pickcell.perception.sizing.model import EDGES, cuboid_of
from pickcell.perception.sizing.profiles import Profiles, edges_of

_REACH_PX, _NEAR_PX = 12, 5
_SHARP_PX = 2.7
"""The width at half height of the gradient across a sharp edge, once it has been sampled."""
_CLEAR = 2.5
"""The change of colour per pixel from which an edge stands out of the noise."""
_LEAST_STRETCHES = 6
_MOST_SMEAR_M, _MOST_SMEAR_PX = 0.007, 4.5
"""The greater counts."""


def check_sharpness(fit: Fit) -> None:
    smear = _smear_m(fit)
    if smear > max(_MOST_SMEAR_M, _MOST_SMEAR_PX * fit.metres_per_pixel):
        raise RefusalError(Reason.BLURRED, f"the box's edges are smeared over {1000 * smear:.0f} mm: did it move?")


def _smear_m(fit: Fit) -> float:
    """Along the length or the width. A movement smears two opposite faces, so the sharper of each pair counts."""
    edges, scales = edges_of(fit.images, cuboid_of(fit.box))
    strength = Profiles(fit.images, edges, np.arange(-_REACH_PX - 1, _REACH_PX + 2.0)).strength
    peaks = strength[..., _REACH_PX - _NEAR_PX : _REACH_PX + _NEAR_PX + 1]
    places, height = peaks.argmax(axis=2) + _REACH_PX - _NEAR_PX, peaks.max(axis=2)
    offsets = np.arange(strength.shape[2]) - places[..., None]
    faded = strength < height[..., None] / 2
    outer = np.where(faded & (offsets > 0), offsets, _REACH_PX).min(axis=2)
    inner = np.where(faded & (offsets < 0), -offsets, _REACH_PX).min(axis=2)
    smears = np.sqrt((np.square(outer + inner - 1) - _SHARP_PX**2).clip(0)) * scales[:, None]

    def of_face(axis: int, side: int) -> float:
        # Shadows soften the foot, and an edge that is seen along the face's normal does not show its movement.
        facing = (EDGES[edges.numbers, axis] == side) & (np.abs(edges.across[:, axis]) > 0.6)
        rows = edges.outline & facing & (EDGES[edges.numbers, 2] >= 0)
        clear = smears[rows][height[rows] > _CLEAR]
        return float(np.sort(clear)[len(clear) // 3]) if len(clear) >= _LEAST_STRETCHES else 0

    return max(min(of_face(axis, -1), of_face(axis, 1)) for axis in (0, 1))
