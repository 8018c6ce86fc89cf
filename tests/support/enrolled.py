"""Writes enrolled products as release 0.1.0 did: photos alone, and with no check."""

from PIL import Image

from pickcell.perception.goods.enrolled import stored_form


def write_product(folder, photos):
    folder.mkdir(parents=True)
    for name, photo in stored_form(photos).items():
        Image.fromarray(photo).save(folder / name, compress_level=1)
