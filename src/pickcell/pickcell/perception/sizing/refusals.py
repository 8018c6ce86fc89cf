"""Builds the refusals that name a camera, or the rig, as the cause."""

import numpy as np

from pickcell.core.codes import Reason
from pickcell.core.cuboid import Cuboid
from pickcell.core.errors import RefusalError
from pickcell.perception.sizing.edges import EdgeImage
from pickcell.perception.sizing.model import Z_AXIS

_LEVEL_ELEVATION_SINE = 0.05
"""Below this, a camera is level with a box's top."""
_MIN_CAMERAS_ABOVE_TOP = 2


def out_of_view(image: EdgeImage) -> RefusalError:
    return RefusalError(Reason.OUT_OF_VIEW, f"the item reaches past the edge of the {image.view.name} view")


def no_box_fits(images: list[EdgeImage], box: Cuboid) -> RefusalError:
    """For a carton. If too few cameras see its top, the rig is the likelier cause."""
    top_centre = np.array([box.x, box.y, box.height])
    to_cameras = [image.camera.position - top_centre for image in images]
    elevation_sines = np.array([to_camera[Z_AXIS] / np.linalg.norm(to_camera) for to_camera in to_cameras])
    if np.count_nonzero(elevation_sines > _LEVEL_ELEVATION_SINE) < _MIN_CAMERAS_ABOVE_TOP:
        return RefusalError(Reason.WEAK_GEOMETRY, "no box fits the carton: tilt the side cameras down to see its top")
    return RefusalError(Reason.NOT_A_BOX, "the item looks like a carton, but no single box fits it: is it open?")
