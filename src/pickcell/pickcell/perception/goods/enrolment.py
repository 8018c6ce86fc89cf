"""Adds a product to a folder of enrolled goods, unless the cell could not tell it from other items."""

from pathlib import Path

from pickcell.config.enrolled import Size, goods_of, products_in
from pickcell.core.arrays import Image
from pickcell.core.errors import ConfigError
from pickcell.core.progress import progress
from pickcell.perception.goods.enrolled import MOST_PHOTOS, Product, load_product, save_product, stored_form
from pickcell.perception.goods.large_model import LargeModel
from pickcell.perception.goods.likeness import Gallery


def enrol_product(folder: Path, photos: list[Image], sizes: list[Size]) -> Product:
    """`folder` is the product's own. A refusal is a `ConfigError`, and changes nothing."""
    others = [other for other in products_in(folder.parent.parent) if other != folder]
    for other in others:
        if other.name == folder.name:
            raise ConfigError(f"{folder.name} is enrolled as {goods_of(other)}: move or delete {other} first")
    model = LargeModel()
    known = load_product(folder, model)
    new_photos = {name: photo for name, photo in stored_form(photos).items() if name not in known.looks}
    if len(known.looks) + len(new_photos) > MOST_PHOTOS:
        raise ConfigError(f"{folder}: a product may have up to {MOST_PHOTOS} photos")
    new_looks = {name: model.embed(photo) for name, photo in progress(new_photos.items(), "Looking")}
    product = Product(folder, known.looks | new_looks, list(dict.fromkeys(known.sizes + sizes)))
    _check_distinct(product, [load_product(other, model) for other in progress(others, "Comparing")], model)
    save_product(product, new_photos)
    return product


def _check_distinct(product: Product, others: list[Product], model: LargeModel) -> None:
    refused = f"{product.folder.name} was not enrolled"
    if product.looks_like_a_parcel(model) and not product.sizes:
        raise ConfigError(
            f"{refused}: it looks like any parcel, and other parcels would be taken for it. "
            "Give its size with --size or --rig, or list its barcode in the item master."
        )
    if double := Gallery([product, *others], model).double_of(product):
        raise ConfigError(
            f"{refused}: neither its look nor a size tells it from {double.folder.name}, which is {double.goods}. "
            "List their barcodes in the item master."
        )
