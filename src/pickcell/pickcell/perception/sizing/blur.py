"""Measures the motion blur of a box's silhouette."""

import numpy as np

from pickcell.core.arrays import Array
from pickcell.core.codes import Reason
from pickcell.core.errors import RefusalError
from pickcell.perception.sizing.fit import Fit
from pickcell.perception.sizing.model import Z_AXIS
from pickcell.perception.sizing.profiles import Profiles, visible_edges

_PROFILE_RANGE_PX = 12
_PEAK_RANGE_PX = 5
_SHARP_WIDTH_PX = 2.7
"""The full width at half maximum of the gradient across a sharp edge, once it has been sampled."""
_MIN_GRADIENT_LEVELS_PER_PX = 2.5
"""From here on, an edge stands out of the noise."""
_MIN_NORMAL_COSINE = 0.6
"""Between a face's normal and the direction across its edge. Seen along that normal, a movement does not show."""
_MIN_SEGMENTS = 6
# The blur may reach the greater of these two.
_MAX_BLUR_M = 0.007
_MAX_BLUR_PX = 4.5


def check_sharpness(fit: Fit) -> None:
    blur_m = _motion_blur_m(fit)
    if blur_m > max(_MAX_BLUR_M, _MAX_BLUR_PX * fit.metres_per_pixel):
        raise RefusalError(Reason.BLURRED, f"the box's edges are smeared over {1000 * blur_m:.0f} mm: did it move?")


def _motion_blur_m(fit: Fit) -> float:
    """Along the length or the width. A movement blurs two opposite faces, so the sharper of each pair counts."""
    edges, metres_per_pixel = visible_edges(fit.images, fit.cuboid)
    offsets = np.arange(-_PROFILE_RANGE_PX - 1, _PROFILE_RANGE_PX + 2.0)
    peaks, widths_px = _peaks_and_widths(Profiles(fit.images, edges, offsets).gradient)
    blurs_px = np.sqrt((np.square(widths_px) - _SHARP_WIDTH_PX**2).clip(0))
    blurs_m = blurs_px * metres_per_pixel[:, None]
    midpoints = edges.midpoints
    # Shadows soften the edges at the foot.
    usable = edges.on_silhouette & (midpoints[:, Z_AXIS] >= 0)

    def of_face(axis: int, sign: int) -> float:
        shows_movement = np.abs(edges.across[:, axis]) > _MIN_NORMAL_COSINE
        rows = usable & shows_movement & (midpoints[:, axis] == sign)
        clear = blurs_m[rows][peaks[rows] > _MIN_GRADIENT_LEVELS_PER_PX]
        if len(clear) < _MIN_SEGMENTS:
            return 0
        lower_tercile = np.sort(clear)[len(clear) // 3]
        return float(lower_tercile)

    return max(min(of_face(axis, -1), of_face(axis, 1)) for axis in (0, 1))


def _peaks_and_widths(gradient: Array) -> tuple[Array, Array]:
    """For each segment, the highest gradient near its middle, and that peak's full width at half maximum."""
    first = _PROFILE_RANGE_PX - _PEAK_RANGE_PX
    last = _PROFILE_RANGE_PX + _PEAK_RANGE_PX
    near_middle = gradient[..., first : last + 1]
    peaks = near_middle.max(axis=2)
    peak_indices = first + near_middle.argmax(axis=2)
    from_peak = np.arange(gradient.shape[2]) - peak_indices[..., None]
    below_half = gradient < peaks[..., None] / 2
    outer = np.where(below_half & (from_peak > 0), from_peak, _PROFILE_RANGE_PX).min(axis=2)
    inner = np.where(below_half & (from_peak < 0), -from_peak, _PROFILE_RANGE_PX).min(axis=2)
    return peaks, outer + inner - 1
