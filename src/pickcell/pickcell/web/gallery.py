"""The last item's frames, with its record drawn on them."""

from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from PIL import Image as PilImage

from pickcell.config.rig import Rig
from pickcell.core.errors import ConfigError
from pickcell.core.record import Json
from pickcell.perception.annotate import panel
from pickcell.records.database import reading
from pickcell.records.search import last_photographed, photos_of


@dataclass(frozen=True)
class Gallery:
    database: Path
    rig: Rig

    def last(self) -> Json | None:
        # The pick node may not have made the database yet.
        with suppress(ConfigError), reading(self.database) as database:
            return last_photographed(database)
        return None

    def picture(self, record: Json, view: str) -> PilImage.Image | None:
        with reading(self.database) as database:
            photo = photos_of(database, record["id"]).get(view)
        if record["hashes"]["rig"] != self.rig.digest:
            record = record | {"size_mm": None, "barcodes": []}
        return panel(self.rig, view, photo.pixels(), record) if photo and view in self.rig.cameras else None
