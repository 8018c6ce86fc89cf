"""Places calibrated cameras around the table, from photos that show the board in one place to several."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import scipy

from pickcell.calibration.adjustment import Sighting, Solution, adjust
from pickcell.calibration.boards import Board
from pickcell.calibration.folder import EMPTY, STILL, TABLE, cameras_in
from pickcell.calibration.lens import Lens, board_pose, calibrate_lens, good_error_px
from pickcell.calibration.photos import look_for
from pickcell.config.rig import Rig
from pickcell.core.arrays import Array, Image
from pickcell.core.camera import Camera
from pickcell.core.errors import BadInputError, ConfigError
from pickcell.core.images import read_image
from pickcell.perception.capture_files import find_captures, id_and_camera

_FLAT = [0, 1, 5]
_SHARED = "placing "


@dataclass(frozen=True)
class Calibration:
    rig: Rig
    lenses: list[Lens]
    origin: str
    """The capture whose board gives the table frame."""
    backdrops: dict[str, Image]
    """A photo of the table from each camera, to draw on."""


def calibrate_rig(
    folder: Path, board: Board, thickness_m: float, model: str, names: list[str] | None = None
) -> Calibration:
    if board.symmetric:
        raise ConfigError(
            "this chessboard looks the same from opposite sides: use ChArUco, or a chessboard with "
            "an odd number of corners one way and an even number the other"
        )
    files: dict[str, list[Path]] = {view: [] for view in cameras_in(folder, names)}
    for path in (path for paths in find_captures(folder, files).values() for path in paths):
        if named := id_and_camera(path, files):
            files[named[1]].append(path)
    empty = {view: photo for view, paths in files.items() if (photo := _empty_view(view, paths))}
    lenses = [
        calibrate_lens(look_for(board, view, [path for path in paths if path != empty.get(view)]), model)
        for view, paths in files.items()
    ]
    used = [[replace(seen, placing=_placing(seen)) for seen in lens.used] for lens in lenses]
    sightings = [seen for group in used for seen in group]
    if not (flat := sorted({seen.placing for seen in sightings if seen.placing.startswith(_SHARED + TABLE)})):
        raise ConfigError(f"{folder}: no photo named like {TABLE}1_CAMERA.png shows the board, lying flat on the table")

    for view in files:
        others = {seen.placing for seen in sightings if seen.view != view}
        if sum(seen.view == view and seen.placing in others for seen in sightings) < 2:
            raise ConfigError(
                f"{view}: at least two {TABLE} or {STILL} captures must show the board to this camera and to another. "
                f"If it sees the table too flatly, prop the board up for it and a neighbour: {STILL}1, {STILL}2…"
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
        backdrops = {lens.photos.view: _backdrop(lens, rig, flat[0]) for lens in lenses}
    except BadInputError as error:
        raise ConfigError(error.reason) from None
    fits = [Lens(lens.photos, solution, group) for lens, group in zip(lenses, used, strict=True)]
    return Calibration(rig, fits, flat[0].removeprefix(_SHARED), backdrops)


def _capture(view: str, file_name: str) -> str:
    return Path(file_name).stem[: -len(view) - 1].lower()


def _placing(seen: Sighting) -> str:
    """A board in the hand moves between the cameras' exposures, so only those named as resting are shared."""
    capture = _capture(seen.view, seen.source)
    return _SHARED + capture if capture.startswith((TABLE, STILL)) else seen.placing


def _empty_view(view: str, paths: list[Path]) -> Path | None:
    found = [path for path in paths if _capture(view, path.name) == EMPTY]
    if len(found) > 1:
        raise ConfigError(f"{' and '.join(map(str, found))}: more than one empty view from the {view} camera")
    return next(iter(found), None)


def _backdrop(lens: Lens, rig: Rig, origin: str) -> Image:
    if lens.photos.view in rig.empty:
        return rig.empty[lens.photos.view]
    shown = next((seen for seen in lens.used if _placing(seen) == origin), lens.used[0])
    return read_image(Path(shown.placing))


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
    if apart := [lens.photos.view for lens in lenses if lens.photos.view not in cameras]:
        raise ConfigError(
            f"{', '.join(apart)}: no {TABLE} or {STILL} capture shows the board both to one of these cameras and to "
            f"one of {', '.join(cameras)}"
        )
    return {lens.photos.view: cameras[lens.photos.view] for lens in lenses}, poses


def _check_agreement(solution: Solution, sightings: list[Sighting], lenses: list[Lens]) -> None:
    alone = {seen.source: lens.solution.error_px([seen]) for lens in lenses for seen in lens.used}

    def excess(seen: Sighting) -> float:
        allowed = 1.5 * alone[seen.source] + 0.4 * good_error_px(solution.cameras[seen.view])
        return solution.error_px([seen]) / allowed

    if excess(worst := max(sightings, key=excess)) > 1:
        raise ConfigError(
            f"{worst.source} disagrees with the other photos by {solution.error_px([worst]):.1f} pixels. No camera may "
            f"move; in {TABLE} and {STILL} captures the board must rest, and in {TABLE} captures lie flat on the table"
        )
