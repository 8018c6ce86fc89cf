"""Measures a recorded motion."""

import numpy as np

WINDOW_S = 0.1
_STEP_S = 0.01


def peak_accelerations(times, positions):
    """Of each joint, from the second differences of its positions over `WINDOW_S`, wherever that window lies."""
    moments = np.arange(times[0], times[-1], _STEP_S)
    even = np.column_stack([np.interp(moments, times, joint) for joint in np.transpose(positions)])
    steps = round(WINDOW_S / _STEP_S)
    return np.abs(even[2 * steps :] - 2 * even[steps:-steps] + even[: -2 * steps]).max(axis=0) / WINDOW_S**2
