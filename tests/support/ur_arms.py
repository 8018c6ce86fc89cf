"""Universal Robots' published Denavit-Hartenberg parameters, as a truth that owes nothing to any URDF."""

import numpy as np
from scipy.spatial.transform import Rotation

# d1, a2, a3, d4, d5 and d6, in metres.
DIMENSIONS = {
    "ur5e": (0.1625, -0.425, -0.3922, 0.1333, 0.0997, 0.0996),
    "ur10": (0.1273, -0.612, -0.5723, 0.163941, 0.1157, 0.0922),
    "ur10e": (0.1807, -0.6127, -0.57155, 0.17415, 0.11985, 0.11655),
    "ur20": (0.2363, -0.862, -0.7287, 0.201, 0.1593, 0.1543),
}
TWISTS = np.radians([90, 0, 0, 90, -90, 0])


def flange_pose(ur_type, joints):
    """In `base`, as the pendant shows it."""
    d1, a2, a3, d4, d5, d6 = DIMENSIONS[ur_type]
    turns = Rotation.from_euler("ZX", np.column_stack([joints, TWISTS])).as_matrix()
    pose = np.eye(4)
    for angle, turn, along, up in zip(joints, turns, (0, a2, a3, 0, 0, 0), (d1, 0, 0, d4, d5, d6), strict=True):
        step = np.eye(4)
        step[:3, :3] = turn
        step[:3, 3] = along * np.cos(angle), along * np.sin(angle), up
        pose = pose @ step
    return pose
