"""The noise model of the edge observations: each segment has an error of its own, and each edge a common bias."""

import numpy as np

from pickcell.core.arrays import Array
from pickcell.perception.sizing.model import Z_AXIS
from pickcell.perception.sizing.observations import EdgeObservations

_OUTWARD_RESIDUAL_FACTOR = 0.6
"""Print lies only inside the silhouette, and shadows only beside its foot, so an edge further out counts for more."""
_GRADIENT_OFFSET_LEVELS_PER_PX = 0.1
"""Added to a gradient before dividing by it."""

_MIN_SEGMENT_SIGMA_PX = 0.06
_SEGMENT_NOISE_LEVELS_PER_PX = 0.8
"""A segment's sigma is this times its blur, divided by its gradient."""

# The sigma of an edge's bias, for each pixel of its cause.
_BIAS_PER_BLUR = 0.07
_BIAS_PER_WIDTH_DEVIATION = 0.8
_BIAS_PER_CROWDING = 1.2
_BIAS_PER_MEAN_RESIDUAL = 0.8
_BIAS_NOISE_LEVELS_PER_PX = 1.2
"""A faint edge's bias is this times its blur, divided by its gradient."""

# The sigma of a round edge's bias, as a share of its radius.
_SILHOUETTE_ROUNDING_SHARE = 0.06
_INNER_ROUNDING_SHARE = 0.15
_MIN_ROUNDING_RADIUS_M = 0.002


def weights_and_bias_variance(observations: EdgeObservations, residuals: Array, scale_px: float) -> tuple[Array, Array]:
    """Each segment's weight, and the variance of each edge's bias in square pixels.

    Outliers are weighted down by the Geman-McClure kernel with this scale. The bias is large for an edge that is
    blurred, faint, wider than the others, near another, or out of line with the rest.
    """
    above_foot = observations.on_silhouette & (observations.midpoints[:, Z_AXIS] >= 0)
    outside = above_foot[:, None] & (residuals > 0)
    residuals = np.where(outside, _OUTWARD_RESIDUAL_FACTOR * residuals, residuals)
    kernel = 1 / (1 + np.square(residuals / scale_px)) ** 2
    robust_weights = np.where(observations.found, kernel, 0)
    edge_weights = robust_weights.sum(axis=1) + 1e-6

    def mean_along_edge(values: Array) -> Array:
        return (values * robust_weights).sum(axis=1) / edge_weights

    blur = observations.blur
    edge_gradient = mean_along_edge(observations.gradient) + _GRADIENT_OFFSET_LEVELS_PER_PX
    bias_sigmas = (
        _BIAS_PER_BLUR * blur,
        _BIAS_NOISE_LEVELS_PER_PX * blur / edge_gradient,
        _BIAS_PER_WIDTH_DEVIATION * mean_along_edge(observations.width_deviation),
        _BIAS_PER_CROWDING * observations.crowding,
        _BIAS_PER_MEAN_RESIDUAL * mean_along_edge(residuals),
    )
    bias_variance = np.square(bias_sigmas).sum(axis=0)

    segment_gradient = observations.gradient + _GRADIENT_OFFSET_LEVELS_PER_PX
    segment_sigma = _SEGMENT_NOISE_LEVELS_PER_PX * blur[:, None] / segment_gradient
    segment_variance = _MIN_SEGMENT_SIGMA_PX**2 + np.square(segment_sigma)
    return robust_weights / segment_variance, bias_variance


def rounding_variance(observations: EdgeObservations, radius_m: float) -> Array:
    """What round edges add to the variance of each edge's bias, in square pixels."""
    shares = np.where(observations.on_silhouette, _SILHOUETTE_ROUNDING_SHARE, _INNER_ROUNDING_SHARE)
    sigma_m = max(radius_m, _MIN_ROUNDING_RADIUS_M) * shares
    return np.square(sigma_m / observations.metres_per_pixel)
