"""Compares the calibration that a camera's driver publishes with the rig's."""

from dataclasses import dataclass

import numpy as np

from pickcell.core.arrays import Array
from pickcell.core.camera import Camera

_MAX_FOCAL_ERROR_SHARE = 0.05
"""A factory's calibration and a site's differ by less, and another lens or sensor mode by more."""
_MAX_CENTRE_ERROR_SHARE = 0.03
"""Of the image's width or height, for the same reason."""
_MIN_FOCAL_IMAGE_WIDTHS = 0.1
_MIDDLE_PX = 0.5
"""A guess puts the principal point at half the size, or half a pixel before it."""
_USB_CAM_EXAMPLE_FOCAL_PX = 438.783367
"""usb_cam's example parameters load this lens for any camera."""


@dataclass(frozen=True, eq=False)
class DriverInfo:
    """A `sensor_msgs/CameraInfo`. As in REP 104, all of it counts pixels of the full sensor."""

    width: int
    height: int
    matrix: Array
    distortion: Array
    binning: tuple[int, int] = (0, 0)
    region: tuple[int, int, int, int] = (0, 0, 0, 0)
    """x, y, width and height. Zeros are the whole sensor."""

    @property
    def is_calibrated(self) -> bool:
        """A driver without a calibration publishes zeros, an ideal lens, or its example's."""
        (fx, _, cx), (_, fy, cy), _ = self.matrix
        if not (np.isfinite(self.matrix).all() and self.width and self.height):
            return False
        if min(fx, fy) < _MIN_FOCAL_IMAGE_WIDTHS * self.width or np.isclose(fx, _USB_CAM_EXAMPLE_FOCAL_PX, rtol=1e-7):
            return False
        is_centred = max(abs(cx - self.width / 2), abs(cy - self.height / 2)) <= _MIDDLE_PX
        return not is_centred or bool(self.distortion.any())

    def mismatch(self, camera: Camera) -> str | None:
        """How it differs from the rig's camera. The distortion is left out, since factories often give none."""
        if not self.is_calibrated:
            return None
        x, y, region_width, region_height = self.region
        binning = np.maximum(self.binning, 1)
        size = np.array([region_width or self.width, region_height or self.height]) // binning
        rig_size = np.array([camera.width, camera.height])
        if (size != rig_size).any():
            return f"is for {size[0]}x{size[1]}{self._readout()}, but the rig for {camera.width}x{camera.height}"
        focal = self.matrix.diagonal()[:2] / binning
        rig_focal = camera.matrix.diagonal()[:2]
        focal_errors = np.abs(focal / rig_focal - 1)
        if focal_errors.max() > _MAX_FOCAL_ERROR_SHARE:
            axis = focal_errors.argmax()
            return f"has a focal length of {focal[axis]:.0f} px{self._readout()}, but the rig {rig_focal[axis]:.0f} px"
        centre = (self.matrix[:2, 2] - (x, y)) / binning
        shift = np.abs(centre - camera.matrix[:2, 2])
        if (shift / rig_size).max() > _MAX_CENTRE_ERROR_SHARE:
            return f"has its principal point {shift.max():.0f} px from the rig's{self._readout()}"
        return None

    def _readout(self) -> str:
        x, y, width, height = self.region
        settings = []
        if max(self.binning) > 1:
            settings.append(f"binning {self.binning[0]}x{self.binning[1]}")
        if any(self.region):
            settings.append(f"a region of {width}x{height} at {x}, {y}")
        return f" (with {' and '.join(settings)})" if settings else ""
