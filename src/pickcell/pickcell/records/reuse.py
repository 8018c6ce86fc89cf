"""Uses stored captures again: to compare another rig or model with the records, and as a data set."""

import hashlib
import re
import sqlite3
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

from PIL import Image as PilImage

from pickcell.config.rig import Rig
from pickcell.core.arrays import Image
from pickcell.core.codes import Status
from pickcell.core.errors import BadInputError, RefusalError
from pickcell.core.goods import UNKNOWN
from pickcell.core.photo import Photo
from pickcell.core.record import Json
from pickcell.inspector import Inspector
from pickcell.perception.detection.detector import Detector
from pickcell.perception.detection.finder import ItemFinder
from pickcell.perception.detection.views import outlined
from pickcell.records.search import photos_of
from pickcell.routing.billing import Billing

_SURE_SCORE = 0.8


def replay(
    database: sqlite3.Connection,
    records: Iterable[Json],
    rig: Rig,
    inspect: Inspector,
    billing: Billing,
    tolerance_mm: float,
) -> Iterator[Json]:
    """For each record, the fields that differ now, as [before, after]."""
    for before in records:
        if not (photos := photos_of(database, before["id"])):
            continue
        try:
            after = inspect(before["id"], _of_rig(rig, _decoded(photos))).record(billing)
        except RefusalError as error:
            yield {"id": before["id"], "status": error.status, "reason": error.reason, "changes": {}, "record": None}
            continue
        old, new = (_comparable(record) for record in (before, after))
        changes = {key: [old[key], new[key]] for key in old if old[key] != new[key]}
        sides = zip(*((record["size_mm"] or {}).values() for record in (before, after)), strict=False)
        if before["size_mm"] and after["size_mm"] and all(abs(a - b) <= tolerance_mm for a, b in sides):
            changes.pop("size_mm", None)
        yield {key: after[key] for key in ("id", "status", "reason")} | {"changes": changes, "record": after}


def is_doubtful(record: Json) -> bool:
    unsure = record["goods"] == UNKNOWN or (record["goods"] and record["score"] < _SURE_SCORE)
    return bool(unsure or record["outcome"] == "rejected" or record["status"] in (Status.UNRELIABLE, Status.SEVERAL))


def write_data_set(database: sqlite3.Connection, records: Iterable[Json], rig: Rig, out: Path) -> int:
    """YOLO's layout with the detector's own outlines, and close-ups by item. Returns the number of items."""
    find, written = ItemFinder(rig, detector := Detector()), 0
    for folder in ("images", "labels"):
        (out / folder).mkdir(parents=True, exist_ok=True)
    (out / "classes.txt").write_text("\n".join(detector.labels) + "\n")
    for record in records:
        if not (photos := photos_of(database, record["id"])):
            continue
        name, images, written = _file_name(record["id"]), _decoded(photos), written + 1
        for view, photo in photos.items():
            (out / "images" / f"{name}_{view}.{photo.format}").write_bytes(photo.data)
            rows, size = [], images[view].shape[1::-1]
            for found, polygon in detector.outlined(images[view]):
                points = " ".join(f"{share:.5f}" for share in (polygon / size).ravel())
                rows.append(f"{detector.labels.index(found.label)} {points}\n")
            (out / "labels" / f"{name}_{view}.txt").write_text("".join(rows))
        try:
            views = find(_of_rig(rig, images))
        except RefusalError:
            continue
        (close := out / "close_ups" / name).mkdir(parents=True, exist_ok=True)
        for seen in outlined(views):
            PilImage.fromarray(seen.close_up()).save(close / f"{seen.name}.jpg", quality=95)
    return written


def _decoded(photos: Mapping[str, Photo]) -> dict[str, Image]:
    return {view: photo.pixels() for view, photo in photos.items()}


def _of_rig(rig: Rig, images: Mapping[str, Image]) -> dict[str, Image]:
    """The stored photos may have been taken by another rig."""
    for camera in rig.cameras:
        if camera not in images:
            raise BadInputError(f"no photo of the {camera} camera is stored, only of {', '.join(images)}")
        rig.check_size(camera, images[camera], "the stored photo")
    return {camera: images[camera] for camera in rig.cameras}


def _comparable(record: Json) -> Json:
    texts = sorted(code["text"] for code in record["barcodes"] if code["text"] is not None)
    return {key: record[key] for key in ("status", "size_mm", "goods")} | {"barcodes": texts}


def _file_name(item_id: str) -> str:
    """An id may come from the site."""
    plain = re.sub(r"[^a-z0-9-]", "-", item_id)
    return plain if plain == item_id else f"{plain}-{hashlib.sha256(item_id.encode()).hexdigest()[:8]}"
