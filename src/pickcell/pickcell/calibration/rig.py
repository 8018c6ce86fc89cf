"""Places calibrated cameras around the table, from photos that show the board in one place to several."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from pickcell.calibration.boards import Board
from pickcell.calibration.bundle_adjustment import Sighting, Solution, bundle_adjust
from pickcell.calibration.folder import EMPTY, STILL, TABLE, cameras_in
from pickcell.calibration.lens import Lens, calibrate_lens, good_error_px
from pickcell.calibration.photos import look_for
from pickcell.calibration.poses import POSE_SIZE, POSITION, board_pose, rotation_of
from pickcell.config.rig import Rig
from pickcell.core.arrays import Array, Image
from pickcell.core.camera import Camera
from pickcell.core.errors import BadInputError, ConfigError
from pickcell.core.images import read_image
from pickcell.perception.capture_files import find_captures, id_and_camera

_FIXED_WHEN_FLAT = [0, 1, 5]
"""Of the pose of a board that lies on the table: its rotation about x and y, and its z."""
_SHARED_PREFIX = "placing "
"""Starts the name of a placing that several cameras share. Any other is named by its photo's path."""
_MIN_SHARED_CAPTURES = 2
# In the rig, a photo may have this many times the error that it had with its lens alone, plus a share of a good error.
_ERROR_GROWTH_RATIO = 1.5
_ERROR_SLACK_SHARE = 0.4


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
    files = _files_by_camera(folder, names)
    empty = {view: photo for view, paths in files.items() if (photo := _empty_view(view, paths))}
    lenses = []
    for view, paths in files.items():
        board_photos = [path for path in paths if path != empty.get(view)]
        lenses.append(calibrate_lens(look_for(board, view, board_photos), model))

    by_lens = [[replace(seen, placing=_placing(seen)) for seen in lens.used] for lens in lenses]
    sightings = [seen for group in by_lens for seen in group]
    flat = sorted({seen.placing for seen in sightings if seen.placing.startswith(_SHARED_PREFIX + TABLE)})
    if not flat:
        raise ConfigError(f"{folder}: no photo named like {TABLE}1_CAMERA.png shows the board, lying flat on the table")
    for view in files:
        _check_shared_captures(view, sightings)

    origin = flat[0]
    cameras, poses = _chain(lenses, sightings, {origin: np.array([0, 0, 0, 0, 0, thickness_m])})
    for placing in flat:
        poses[placing] = _laid_flat(poses[placing], thickness_m)
    fixed = dict.fromkeys(flat, _FIXED_WHEN_FLAT)
    fixed[origin] = list(range(POSE_SIZE))
    solution = bundle_adjust(cameras, poses, sightings, fixed)
    _check_agreement(solution, sightings, lenses)

    try:
        rig = Rig(solution.cameras, {view: read_image(path) for view, path in empty.items()})
        for view, path in empty.items():
            rig.check_size(view, rig.empty[view], path)
            if board.find(rig.empty[view]):
                raise ConfigError(f"{path}: the board is in this photo, which must show the empty table")
        backdrops = {lens.photos.view: _backdrop(lens, rig, origin) for lens in lenses}
    except BadInputError as error:
        raise ConfigError(error.reason) from None
    fits = [Lens(lens.photos, solution, group) for lens, group in zip(lenses, by_lens, strict=True)]
    return Calibration(rig, fits, origin.removeprefix(_SHARED_PREFIX), backdrops)


def _files_by_camera(folder: Path, names: list[str] | None) -> dict[str, list[Path]]:
    files: dict[str, list[Path]] = {view: [] for view in cameras_in(folder, names)}
    for paths in find_captures(folder, files).values():
        for path in paths:
            if named := id_and_camera(path, files):
                _, view = named
                files[view].append(path)
    return files


def _capture(view: str, file_name: str) -> str:
    """The first part of a name `CAPTURE_CAMERA.*`."""
    return Path(file_name).stem[: -len(f"_{view}")].lower()


def _placing(seen: Sighting) -> str:
    """A board in the hand moves between the cameras' exposures, so only those named as resting are shared."""
    capture = _capture(seen.view, seen.source)
    return _SHARED_PREFIX + capture if capture.startswith((TABLE, STILL)) else seen.placing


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


def _check_shared_captures(view: str, sightings: list[Sighting]) -> None:
    seen_by_others = {seen.placing for seen in sightings if seen.view != view}
    shared = [seen for seen in sightings if seen.view == view and seen.placing in seen_by_others]
    if len(shared) < _MIN_SHARED_CAPTURES:
        raise ConfigError(
            f"{view}: at least two {TABLE} or {STILL} captures must show the board to this camera and to another. "
            f"If it sees the table too flatly, prop the board up for it and a neighbour: {STILL}1, {STILL}2…"
        )


def _laid_flat(pose: Array, thickness_m: float) -> Array:
    _, _, yaw = rotation_of(pose).as_euler("xyz")
    x, y, _ = pose[POSITION]
    return np.array([0, 0, yaw, x, y, thickness_m])


def _chain(
    lenses: list[Lens], sightings: list[Sighting], poses: dict[str, Array]
) -> tuple[dict[str, Camera], dict[str, Array]]:
    """The first guess of the extrinsics: a board of known pose places a camera, which places its other boards."""
    cameras: dict[str, Camera] = {}
    # Each pass places at least one more camera, if any can be placed.
    for _ in range(len(lenses)):
        for lens in lenses:
            view = lens.photos.view
            own = [seen for seen in sightings if seen.view == view]
            links = [seen for seen in own if seen.placing in poses]
            if view in cameras or not links:
                continue
            link = max(links, key=lambda seen: len(seen.corners.points))
            cameras[view] = _placed_camera(lens.camera, link, poses[link.placing])
            # Poses that are known already are kept.
            poses = {seen.placing: board_pose(cameras[view], seen.corners) for seen in own} | poses
    if apart := [lens.photos.view for lens in lenses if lens.photos.view not in cameras]:
        raise ConfigError(
            f"{', '.join(apart)}: no {TABLE} or {STILL} capture shows the board both to one of these cameras and to "
            f"one of {', '.join(cameras)}"
        )
    return {lens.photos.view: cameras[lens.photos.view] for lens in lenses}, poses


def _placed_camera(at_origin: Camera, seen: Sighting, board_in_table: Array) -> Camera:
    board_in_camera = board_pose(at_origin, seen.corners)
    table_from_camera = rotation_of(board_in_table) * rotation_of(board_in_camera).inv()
    position = board_in_table[POSITION] - table_from_camera.apply(board_in_camera[POSITION])
    return replace(at_origin, position=position, table_from_camera=table_from_camera.as_matrix())


def _check_agreement(solution: Solution, sightings: list[Sighting], lenses: list[Lens]) -> None:
    alone_px = {seen.source: lens.solution.error_px([seen]) for lens in lenses for seen in lens.used}

    def share_of_allowed_error(seen: Sighting) -> float:
        slack_px = _ERROR_SLACK_SHARE * good_error_px(solution.cameras[seen.view])
        allowed_px = _ERROR_GROWTH_RATIO * alone_px[seen.source] + slack_px
        return solution.error_px([seen]) / allowed_px

    worst = max(sightings, key=share_of_allowed_error)
    if share_of_allowed_error(worst) > 1:
        raise ConfigError(
            f"{worst.source} disagrees with the other photos by {solution.error_px([worst]):.1f} pixels. No camera may "
            f"move; in {TABLE} and {STILL} captures the board must rest, and in {TABLE} captures lie flat on the table"
        )
