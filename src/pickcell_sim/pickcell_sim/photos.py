"""Triggers Gazebo's cameras."""

from functools import partial
from pathlib import Path

import numpy as np
from gz.msgs11.boolean_pb2 import Boolean
from gz.msgs11.image_pb2 import Image as GzImage
from PIL import Image as PilImage

from pickcell.core.arrays import Image
from pickcell_sim.cameras import OVERVIEW, rig_cameras
from pickcell_sim.gazebo import Gazebo
from pickcell_sim.world import trigger_topic

_FRAME_PERIOD_S = 0.35
_MOST_FRAMES = 45


class RigCameras:
    def __init__(self, gazebo: Gazebo) -> None:
        self._gazebo, self._frames = gazebo, dict[str, GzImage]()
        self._names = list(rig_cameras())
        self._trigger = gazebo.advertise(Boolean, trigger_topic(self._names[0]))
        for view in self._names:
            gazebo.subscribe(GzImage, f"/{view}", partial(self._frames.__setitem__, view))

    def photograph(self) -> tuple[dict[str, Image], dict[str, int]]:
        """Each camera's frame, and its stamp in nanoseconds."""
        self._frames.clear()
        self._gazebo.wait_until(self._trigger.has_connections, "Gazebo's cameras")
        self._trigger.publish(Boolean(data=True))
        self._gazebo.wait_until(lambda: len(self._frames) == len(self._names), "the cameras' frames")
        stamps = {view: frame.header.stamp for view, frame in self._frames.items()}
        frames = {view: _pixels(self._frames[view]) for view in self._names}
        return frames, {view: stamp.sec * 10**9 + stamp.nsec for view, stamp in stamps.items()}


class Film:
    """The first seconds of sorting, from the overview camera. Rendering slows the simulation, so it is short."""

    def __init__(self, gazebo: Gazebo) -> None:
        self._gazebo, self._frames, self._due_s = gazebo, list[PilImage.Image](), 0.0
        self._trigger = gazebo.advertise(Boolean, trigger_topic(OVERVIEW))
        gazebo.subscribe(GzImage, f"/{OVERVIEW}", lambda frame: self._frames.append(PilImage.fromarray(_pixels(frame))))

    def roll(self) -> None:
        """Takes a frame if one is due."""
        if len(self._frames) < _MOST_FRAMES and self._gazebo.time_s >= self._due_s:
            self._due_s = self._gazebo.time_s + _FRAME_PERIOD_S
            self._trigger.publish(Boolean(data=True))

    def save(self, path: Path) -> None:
        if self._frames:
            palette = self._frames[-1].quantize(method=PilImage.Quantize.MAXCOVERAGE)
            first, *rest = (frame.quantize(palette=palette, dither=PilImage.Dither.NONE) for frame in self._frames)
            first.save(path, save_all=True, append_images=rest, duration=500 * _FRAME_PERIOD_S, loop=0)


def _pixels(frame: GzImage) -> Image:
    return np.frombuffer(frame.data, np.uint8).reshape(frame.height, frame.width, 3)
