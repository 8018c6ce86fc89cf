"""Places three calibrated cameras around the table, from photos that show the board in one place to several."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import scipy

from pickcell.arrays import Array
from pickcell.calibration.adjustment import Sighting, Solution, adjust
from pickcell.calibration.boards import Board
from pickcell.calibration.lens import Lens, board_pose, calibrate_lens, largest_error_px
from pickcell.calibration.photos import look_for
from pickcell.errors import BadInputError, ConfigError
from pickcell.images import read_image
from pickcell.rig.camera import Camera
from pickcell.rig.captures import find_captures
from pickcell.rig.files import VIEWS, Rig

EMPTY, TABLE, STILL = "empty", "table", "still"
_FLAT = [0, 1, 5]
_SHARED = "placing "


@dataclass(frozen=True)
class Calibration:
    rig: Rig
    lenses: list[Lens]
    origin: str
    """The capture whose board gives the table frame."""


def calibrate_rig(folder: Path, board: Board, thickness_m: float, model: str) -> Calibration:
    if board.symmetric:
        raise ConfigError(
            "this chessboard looks the same from the front and the rear camera: use ChArUco, or a chessboard with "
            "an odd number of corners one way and an even number the other"
        )
    files: dict[str, list[Path]] = {view: [] for view in VIEWS}
    for path in (path for paths in find_captures(folder, VIEWS).values() for path in paths):
        files[path.stem.rpartition("_")[2].lower()].append(path)
    empty = {view: _empty_view(folder, view, paths) for view, paths in files.items()}
    lenses = [
        calibrate_lens(look_for(board, view, [path for path in paths if path != empty[view]]), model)
        for view, paths in files.items()
    ]
    used = [[replace(seen, placing=_placing(seen)) for seen in lens.used] for lens in lenses]
    sightings = [seen for group in used for seen in group]
    if not (flat := sorted({seen.placing for seen in sightings if seen.placing.startswith(_SHARED + TABLE)})):
        raise ConfigError(f"{folder}: no photo named like {TABLE}1_top.png shows the board, lying flat on the table")

    for view in VIEWS:
        others = {seen.placing for seen in sightings if seen.view != view}
        if sum(seen.view == view and seen.placing in others for seen in sightings) < 2:
            raise ConfigError(
                f"{view}: at least two {TABLE} or {STILL} captures must show the board to this camera and to another. "
                f"If it sees the table too flatly, prop the board up for it and the top camera: {STILL}1, {STILL}2…"
            )

    cameras, poses = _chain(lenses, sightings, {flat[0]: np.array([0, 0, 0, 0, 0, thickness_m])})
    for name in flat:
        yaw = scipy.spatial.transform.Rotation.from_rotvec(poses[name][:3]).as_euler("xyz")[2]
        poses[name] = np.array([0, 0, yaw, *poses[name][3:5], thickness_m])
    solution = adjust(cameras, poses, sightings, dict.fromkeys(flat, _FLAT) | {flat[0]: list(range(6))})
    _check_agreement(solution, sightings, lenses)

    try:
        rig = Rig(solution.cameras, {view: read_image(path) for view, path in empty.items()})
        for view, path in empty.items():
            rig.check_size(view, rig.empty[view], path)
            if board.find(rig.empty[view]):
                raise ConfigError(f"{path}: the board is in this photo, which must show the empty table")
    except BadInputError as error:
        raise ConfigError(error.reason) from None
    fits = [Lens(lens.photos, solution, group) for lens, group in zip(lenses, used, strict=True)]
    return Calibration(rig, fits, flat[0].removeprefix(_SHARED))


def _capture(file_name: str) -> str:
    return Path(file_name).stem.rpartition("_")[0].lower()


def _placing(seen: Sighting) -> str:
    """A board in the hand moves between the cameras' exposures, so only those named as resting are shared."""
    return _SHARED + _capture(seen.source) if _capture(seen.source).startswith((TABLE, STILL)) else seen.placing


def _empty_view(folder: Path, view: str, paths: list[Path]) -> Path:
    match [path for path in paths if _capture(path.name) == EMPTY]:
        case [path]:
            return path
    raise ConfigError(f"{folder}: exactly one photo of the empty table must be named like {EMPTY}_{view}.png")


def _chain(
    lenses: list[Lens], sightings: list[Sighting], poses: dict[str, Array]
) -> tuple[dict[str, Camera], dict[str, Array]]:
    """Places each camera by a board whose pose is known, and then the other boards that it saw."""
    cameras: dict[str, Camera] = {}
    for lens in lenses * len(lenses):
        own = [seen for seen in sightings if seen.view == lens.photos.view]
        if lens.photos.view in cameras or not (links := [seen for seen in own if seen.placing in poses]):
            continue
        link = max(links, key=lambda seen: len(seen.corners.points))
        there, from_camera = poses[link.placing], board_pose(lens.camera, link.corners)
        turn = (
            scipy.spatial.transform.Rotation.from_rotvec(there[:3])
            * scipy.spatial.transform.Rotation.from_rotvec(from_camera[:3]).inv()
        )
        camera = replace(
            lens.camera, position=there[3:] - turn.apply(from_camera[3:]), table_from_camera=turn.as_matrix()
        )
        cameras[link.view], poses = camera, {seen.placing: board_pose(camera, seen.corners) for seen in own} | poses
    return {view: cameras[view] for view in VIEWS}, poses


def _check_agreement(solution: Solution, sightings: list[Sighting], lenses: list[Lens]) -> None:
    alone = {seen.source: lens.solution.error_px([seen]) for lens in lenses for seen in lens.used}

    def excess(seen: Sighting) -> float:
        allowed = 1.5 * alone[seen.source] + 0.4 * largest_error_px(solution.cameras[seen.view])
        return solution.error_px([seen]) / allowed

    if excess(worst := max(sightings, key=excess)) > 1:
        raise ConfigError(
            f"{worst.source} disagrees with the other photos by {solution.error_px([worst]):.1f} pixels. No camera may "
            f"move; in {TABLE} and {STILL} captures the board must rest, and in {TABLE} captures lie flat on the table"
        )
