"""Everything that is known about one item, and its form in JSON."""

import math
from collections.abc import Collection
from dataclasses import dataclass, field
from typing import Any

from pickcell.config.sorting import Sorting
from pickcell.core.arrays import Array
from pickcell.core.barcode import Barcode
from pickcell.core.codes import Status
from pickcell.core.errors import RefusalError
from pickcell.core.goods import Goods
from pickcell.core.gs1 import gs1_fields
from pickcell.core.measurement import Measurement
from pickcell.routing.billing import Billing

Json = dict[str, Any]
_SIDES = ("length", "width", "height")
_USUAL_BILLING = Billing()


@dataclass
class Inspection:
    id: str
    measurement: Measurement | None = None
    barcodes: list[Barcode] = field(default_factory=list)
    goods: Goods | None = None
    refusal: RefusalError | None = None
    """That of the first stage that had no result."""
    seconds: dict[str, float] = field(default_factory=dict)
    hashes: dict[str, str] = field(default_factory=dict)
    """Of the rig and the models that the stages worked with."""
    outlines: dict[str, Array] = field(default_factory=dict)
    """The item's, in the pixels of each camera that measures. They are for pictures, and not in the record."""

    @property
    def status(self) -> Status:
        if self.refusal:
            return self.refusal.status
        return Status.IRREGULAR if self.measurement and self.measurement.irregular else Status.OK

    def settle(self, sorting: Sorting, tools: Collection[str] | None = None) -> None:
        """Once all stages have answered: applies the item master, and chooses among the tools by size and mass."""
        if self.goods:
            self.goods = sorting.goods(self.goods.name, self.goods.score, self.barcodes, self.measurement, tools)

    def record(self, billing: Billing = _USUAL_BILLING) -> Json:
        return {
            "id": self.id,
            "status": self.status,
            "reason": self.refusal.reason if self.refusal else None,
            "reason_code": self.refusal.code if self.refusal else None,
            **_size_fields(None if self.refusal else self.measurement, billing),
            "barcodes": [barcode_fields(code) for code in self.barcodes],
            **goods_fields(self.goods),
            "hashes": {name: self.hashes.get(name) for name in ("rig", "detector", "classifier", "barcode")},
            "timing_ms": {stage: round(1000 * seconds, 1) for stage, seconds in self.seconds.items()},
        }


def barcode_fields(code: Barcode) -> Json:
    view = {"view": code.view} if code.view else {}
    polygon = code.polygon.round().astype(int).tolist()
    return {"text": code.text, "format": code.format, **view, "polygon": polygon, "gs1": gs1_fields(code)}


def goods_fields(goods: Goods | None) -> Json:
    if goods is None:
        return dict.fromkeys(("goods", "score", "grasp", "tool", "tool_reason", "mass_g", "mass_source"))
    return {
        "goods": goods.name,
        "score": round(goods.score, 3),
        "grasp": goods.grasp,
        "tool": goods.tool,
        "tool_reason": goods.tool_reason,
        "mass_g": goods.mass_g,
        "mass_source": goods.mass_source,
    }


def _size_fields(measurement: Measurement | None, billing: Billing) -> Json:
    if measurement is None:
        return dict.fromkeys(("size_mm", "sigma_mm", "pose", "volume_cm3", "volumetric_kg", "cup_surface", "drift_deg"))
    box = measurement.cuboid
    yaw = round(math.degrees(box.yaw), 1)
    sides_mm = [round(1000 * side, 1) for side in box.size.tolist()]
    return {
        "size_mm": dict(zip(_SIDES, sides_mm, strict=True)),
        "sigma_mm": {side: round(1000 * value, 2) for side, value in zip(_SIDES, measurement.sigma, strict=True)},
        "pose": {"x_mm": round(1000 * box.x, 1), "y_mm": round(1000 * box.y, 1), "yaw_deg": yaw if yaw > -90 else 90.0},
        "volume_cm3": round(math.prod(sides_mm) / 1000, 1),
        "volumetric_kg": billing.volumetric_kg(sides_mm),
        "cup_surface": _cup_surface(measurement),
        "drift_deg": {camera: round(angle, 2) for camera, angle in measurement.drift_deg.items()},
    }


def _cup_surface(measurement: Measurement) -> Json | None:
    if not measurement.cup_diameter:
        return None
    box = measurement.cuboid
    lengths = {"x_mm": box.x, "y_mm": box.y, "z_mm": box.height, "diameter_mm": measurement.cup_diameter}
    return {name: round(1000 * length, 1) for name, length in lengths.items()}
