"""The layout of a folder of enrolled goods: `GOODS/PRODUCT/*.png`, and `sizes.yaml` if the product was measured."""

from pathlib import Path

from pydantic import PositiveFloat

from pickcell.config.yaml_files import Section, read_yaml
from pickcell.core.images import images_in
from pickcell.core.measurement import Measurement

SIZES_FILE = "sizes.yaml"
_BOX_TOLERANCE_MM = 6
_BOX_TOLERANCE_SHARE = 0.03
_IRREGULAR_TOLERANCE_MM = 25
_IRREGULAR_TOLERANCE_SHARE = 0.3
"""A bag's size depends on how it lies."""


class Size(Section):
    sides_mm: tuple[PositiveFloat, PositiveFloat, PositiveFloat]
    irregular: bool = False

    @classmethod
    def of(cls, measurement: Measurement) -> "Size":
        length, width, height = (1000 * measurement.cuboid.size).round(1).tolist()
        return cls(sides_mm=(length, width, height), irregular=measurement.irregular)

    def agrees_with(self, other: "Size") -> bool:
        """Whichever face each lies on."""
        if self.irregular or other.irregular:
            least_mm, share = _IRREGULAR_TOLERANCE_MM, _IRREGULAR_TOLERANCE_SHARE
        else:
            least_mm, share = _BOX_TOLERANCE_MM, _BOX_TOLERANCE_SHARE
        pairs = zip(sorted(self.sides_mm), sorted(other.sides_mm), strict=True)
        return all(abs(one - two) <= max(least_mm, share * max(one, two)) for one, two in pairs)


class _Sizes(Section):
    sizes: list[Size]


def products_in(folder: Path) -> list[Path]:
    return [product for product in sorted(folder.glob("[!.]*/[!.]*/")) if images_in(product)]


def goods_of(product: Path) -> str:
    return product.parent.name.lower()


def sizes_of(product: Path) -> list[Size]:
    path = product / SIZES_FILE
    return read_yaml(path, _Sizes).sizes if path.exists() else []
