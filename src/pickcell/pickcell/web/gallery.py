"""The last item's frames, with its record drawn on them."""

from contextlib import suppress
from dataclasses import dataclass

from PIL import Image as PilImage

from pickcell.config.rig import Rig
from pickcell.core.errors import BadInputError, ConfigError
from pickcell.perception.annotate import panel
from pickcell.records.database import reading
from pickcell.records.files import RecordFiles
from pickcell.records.search import Found, last_photographed, photos_of


@dataclass(frozen=True)
class Gallery:
    files: RecordFiles
    rig: Rig

    def last(self) -> Found | None:
        # The pick node may not have made the database yet.
        with suppress(ConfigError), reading(self.files.database) as database:
            return last_photographed(database)
        return None

    def picture(self, found: Found, view: str, close_up_px: tuple[int, int] | None = None) -> PilImage.Image | None:
        pixels = None
        with suppress(ConfigError, BadInputError), reading(self.files.database) as database:
            if photo := photos_of(database, found).get(view):
                pixels = photo.pixels()
        if pixels is None or view not in self.rig.cameras:
            return None
        record = found.record
        if record.hashes.get("rig") != self.rig.digest:
            record = record.updated(size_mm=None, barcodes=[])
        return panel(self.rig, view, pixels, record, close_up_px=close_up_px)
