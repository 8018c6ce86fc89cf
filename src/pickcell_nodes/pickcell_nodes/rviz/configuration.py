"""Fits the shipped RViz configuration to a site."""

import numpy as np
import yaml

from pickcell.config.cell import Cell
from pickcell.config.rig import Rig
from pickcell.core.record import Json
from pickcell_nodes import topics
from pickcell_nodes.description import root_of, shipped_config
from pickcell_nodes.robot import read_urdf
from pickcell_nodes.rviz.camera_sheet import Grid
from pickcell_nodes.rviz.docks import Column, window_state
from pickcell_nodes.rviz.scene import obstacles_in_view
from pickcell_nodes.rviz.state_card import CARD_PX

_BARS_PX = 90
"""The height of the window's menu, tool bar and status bar."""
_TITLE_PX = 30
"""The height of a panel's title, with some to spare."""
_DISTANCE_PER_SIZE = 1.25
"""From this many times its diagonal away, the cell fills RViz's view."""


def configuration(cell: Cell, rig: Rig) -> str:
    """With the URDF's root as the fixed frame, the whole cell in view, and the rig's cameras."""
    config = yaml.safe_load(shipped_config("cell.rviz").read_text())
    manager = config["Visualization Manager"]
    manager["Global Options"]["Fixed Frame"] = root_of(read_urdf(cell.robot.urdf))
    manager["Views"]["Current"] |= _view(cell, rig)
    frames = next(display for display in manager["Displays"] if display["Name"] == "Camera frames")
    axes = frames["Displays"][0]
    frames["Displays"] = [axes | {"Name": name, "Reference Frame": topics.optical_frame(name)} for name in rig.cameras]
    window = config["Window Geometry"]
    window["QMainWindow State"] = _docks(rig, window["Width"], window["Height"])
    return yaml.safe_dump(config, sort_keys=False)


def _view(cell: Cell, rig: Rig) -> Json:
    blocks = [*obstacles_in_view(cell), *(bin.block for bin in cell.bins.values())]
    points = [block.centre + side * block.extent / 2 for block in blocks for side in (-1, 1)]
    points += [camera.position for camera in rig.cameras.values()]
    least, most = np.min(points, axis=0), np.max(points, axis=0)
    middle = ((least + most) / 2).round(2).tolist()
    distance = _DISTANCE_PER_SIZE * float(np.linalg.norm(most - least))
    return {"Distance": round(distance, 2), "Focal Point": dict(zip("XYZ", middle, strict=True))}


def _docks(rig: Rig, width_px: int, height_px: int) -> str:
    """Each picture's panel is exactly as wide as the picture, since RViz scales without smoothing."""
    column_px = height_px - _BARS_PX
    card_width_px, card_height_px = CARD_PX
    state_px = card_height_px + _TITLE_PX
    left = Column(card_width_px, {"State": state_px, "Displays": column_px - state_px})
    sheet_width_px, _ = Grid.of(rig).size_px
    right = Column(sheet_width_px, {"Cameras": column_px})
    return window_state(left, right, width_px - left.width_px - right.width_px)
