"""Inspects stored captures again, to compare another rig or model with the records."""

import sqlite3
from collections.abc import Iterable, Iterator, Mapping

from pickcell.config.rig import Rig
from pickcell.core.arrays import Image
from pickcell.core.errors import BadInputError
from pickcell.core.photo import Photo
from pickcell.core.record import Json, Record
from pickcell.inspector import Inspector
from pickcell.records.search import Found, photos_of


def replay(
    database: sqlite3.Connection, rows: Iterable[Found], inspector: Inspector, tolerance_mm: float
) -> Iterator[Json]:
    """For each record that has its photos, the fields that differ now, as [before, after]."""
    for found in rows:
        before = found.record
        photos = photos_of(database, found)
        if not photos:
            continue
        try:
            frames = frames_for(inspector.rig, photos)
        except BadInputError as error:
            yield {"id": before.id, "status": error.status, "reason": error.reason, "changes": {}, "record": None}
            continue
        after = Record.of(before.id, inspector.examine(frames))
        changes = _changes(before, after, tolerance_mm)
        yield {
            "id": after.id,
            "status": after.status,
            "reason": after.reason,
            "changes": changes,
            "record": after.as_dict(),
        }


def frames_for(rig: Rig, photos: Mapping[str, Photo]) -> dict[str, Image]:
    """Raises `BadInputError` if the photos were taken by a rig with other cameras."""
    frames = {}
    for camera in rig.cameras:
        if camera not in photos:
            raise BadInputError(f"no photo of the {camera} camera is stored, only of {', '.join(photos)}")
        frames[camera] = photos[camera].pixels()
        rig.check_size(camera, frames[camera], "the stored photo")
    return frames


def _changes(before: Record, after: Record, tolerance_mm: float) -> Json:
    old = _comparable(before)
    new = _comparable(after)
    changes = {key: [old[key], new[key]] for key in old if old[key] != new[key]}
    if before.size_mm and after.size_mm:
        sides = zip(before.size_mm.as_tuple(), after.size_mm.as_tuple(), strict=True)
        if all(abs(old_side - new_side) <= tolerance_mm for old_side, new_side in sides):
            changes.pop("size_mm", None)
    return changes


def _comparable(record: Record) -> Json:
    size = record.size_mm.as_dict() if record.size_mm else None
    return {"status": record.status, "size_mm": size, "goods": record.goods, "barcodes": sorted(record.texts)}
