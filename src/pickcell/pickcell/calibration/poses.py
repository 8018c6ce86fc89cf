"""A pose as six numbers: a rotation vector, and then a position."""

import cv2
import numpy as np
import scipy

from pickcell.calibration.boards import Corners
from pickcell.core.arrays import Array
from pickcell.core.camera import Camera

POSE_SIZE = 6
ROTATION = slice(0, 3)
POSITION = slice(3, POSE_SIZE)


def rotation_of(pose: Array) -> "scipy.spatial.transform.Rotation":
    return scipy.spatial.transform.Rotation.from_rotvec(pose[..., ROTATION])


def transformed(pose: Array, points: Array) -> Array:
    return rotation_of(pose).apply(points) + pose[POSITION]


def board_pose(camera: Camera, corners: Corners) -> Array:
    """By PnP, in the frame that the camera's own pose is given in."""
    rays = camera.rays(corners.pixels) @ camera.table_from_camera
    normalised_pixels = rays[:, :2] / rays[:, 2:]
    _, rvec, tvec = cv2.solvePnP(corners.points, normalised_pixels, np.eye(3), None)
    table_from_camera = scipy.spatial.transform.Rotation.from_matrix(camera.table_from_camera)
    camera_from_board = scipy.spatial.transform.Rotation.from_rotvec(rvec.ravel())
    table_from_board = table_from_camera * camera_from_board
    position = camera.table_from_camera @ tvec.ravel() + camera.position
    return np.concatenate([table_from_board.as_rotvec(), position])
