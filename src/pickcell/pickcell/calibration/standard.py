"""Sets up the ratio method from one capture of a standard part in the frame's corner."""

from pathlib import Path

import numpy as np

from pickcell.config.rig import Corner, Face, Rig, StandardPart
from pickcell.core.arrays import Array, Image
from pickcell.core.camera import Camera
from pickcell.core.camera_names import PAPER_CAMERAS
from pickcell.core.errors import ConfigError, RefusalError
from pickcell.core.images import read_image
from pickcell.perception.capture_files import file_of_each, find_captures
from pickcell.perception.detection.detector import Detector
from pickcell.perception.detection.outliner import Outliner
from pickcell.perception.detection.views import OutlinedView
from pickcell.perception.sizing.ratio_face import find_face

_NOMINAL_DISTANCE_M = 1.5
_GLANCE_SIDE = 448
# For each view: the direction from the part to the camera, the image's upward one, and the part's side along that.
_MOUNTS = {"top": ((0, 0, 1), (0, 1, 0), 1), "front": ((0, -1, 0), (0, 0, 1), 2), "rear": ((0, 1, 0), (0, 0, 1), 2)}


def set_up_ratio(folder: Path, size_mm: list[float], corner: Corner) -> Rig:
    """`folder` holds the captures `standard` and `empty`.

    `size_mm` is from left to right, front to rear, and up.
    """
    captures = {name.lower(): files for name, files in find_captures(folder, PAPER_CAMERAS).items()}
    for name in ("empty", "standard"):
        if name not in captures:
            raise ConfigError(f"{folder}: {name}_top, {name}_front and {name}_rear are missing")
    size, faces, cameras, detector = np.divide(size_mm, 1000), {}, {}, Detector()
    try:
        images = _photos(captures["standard"])
        empty = _photos(captures["empty"])
        for view in PAPER_CAMERAS:
            if empty[view].shape != images[view].shape:
                raise ConfigError(f"the two {view} photos differ in size")
            faces[view] = _face(detector, view, images[view], empty[view])
            cameras[view] = _nominal_camera(view, faces[view], images[view], size, corner)
    except RefusalError as refusal:
        raise ConfigError(f"{folder}: {refusal.reason}") from None
    return Rig(cameras, empty, StandardPart(size_mm=size_mm, corner=corner, top=faces["top"], rear=faces["rear"]))


def _photos(files: list[Path]) -> dict[str, Image]:
    return {view: read_image(path) for view, path in file_of_each(PAPER_CAMERAS, files).items()}


def _face(detector: Detector, view: str, image: Image, empty: Image) -> Face:
    """The part is what the middle of the image shows."""
    (height, width), (outward, up, _) = image.shape[:2], _MOUNTS[view]
    middle = np.zeros(3)
    camera = Camera.looking_at(np.array(outward), middle, np.array(up), width=width, height=height, focal_px=width)
    outliner = Outliner(detector, camera, empty, ratio=True)
    glance = outliner.glance(image, _GLANCE_SIDE)
    detections, maps = outliner.outline(image, glance, middle[None])
    if len(maps.outline):
        detections, maps = outliner.outline_again(image, glance, middle[None], maps)
    if not len(maps.outline):
        raise ConfigError(f"the middle of the {view} image is not on the standard part: aim the camera square at it")
    return find_face(OutlinedView.cut_from(view, image, detections, maps), (width, height), empty)


def _nominal_camera(view: str, face: Face, image: Image, size: Array, corner: Corner) -> Camera:
    """Good enough to tell the item from the background. No size is taken from it."""
    (height, width), (left, top, right, bottom), r = image.shape[:2], face.edges, size[0] / face.width
    outward, up, side = np.array(_MOUNTS[view][0]), np.array(_MOUNTS[view][1]), size[_MOUNTS[view][2]]
    # The foot of a side face is lost in the frame or in its shadow.
    if abs(face.height * r / side - 1) > (0.03 if view == "top" else 0.15):
        shown = f"{1000 * size[0]:.0f} x {1000 * face.height * r:.0f} mm"
        raise ConfigError(
            f"the {view} view shows a face of {shown}: check --size-mm, and that the camera is square to it"
        )
    if not (left < width / 2 < right and top < height / 2 < bottom):
        raise ConfigError(f"the middle of the {view} image is not on the standard part: aim the camera square at it")
    across = np.cross(up, outward)
    centre = size / 2 * (-1 if corner == "right" else 1, -1, 1) + outward * size / 2
    aim = centre + r * (width - left - right) / 2 * across + (side / 2 - r * (height / 2 - top)) * up
    turn = np.radians(face.turn_deg)
    position, up = aim + _NOMINAL_DISTANCE_M * outward, np.cos(turn) * up - np.sin(turn) * across
    return Camera.looking_at(position, aim, up, width=width, height=height, focal_px=_NOMINAL_DISTANCE_M / r)
