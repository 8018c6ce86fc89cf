"""The layout of a folder of enrolled goods: `GOODS/PRODUCT/*.png`."""

from pathlib import Path

from pickcell.core.images import images_in


def products_in(folder: Path) -> list[Path]:
    return [product for product in sorted(folder.glob("[!.]*/[!.]*/")) if images_in(product)]


def goods_of(product: Path) -> str:
    return product.parent.name.lower()
