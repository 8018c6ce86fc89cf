import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from pickcell.datasets.dataset import open_dataset, part
from pickcell.errors import ConfigError

BOX = [0.1, 0.2, 0.5, 0.8]


def photo(path, seed=0, size=(200, 100), **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    pixels = np.random.default_rng(seed).integers(0, 200, (6, 6, 3), np.uint8)
    Image.fromarray(pixels).resize(size, Image.BILINEAR).save(path, **options)


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)


def coco(name, bbox, size=(200, 100)):
    images = [{"id": 7, "file_name": name, "width": size[0], "height": size[1]}]
    objects = [{"image_id": 7, "category_id": 1, "bbox": bbox}]
    return json.dumps({"images": images, "annotations": objects, "categories": [{"id": 1, "name": "Box"}]})


def voc(corners, size=(200, 100)):
    box = "<xmin>{}</xmin><ymin>{}</ymin><xmax>{}</xmax><ymax>{}</ymax>".format(*corners)
    sides = "<size><width>{}</width><height>{}</height></size>".format(*size)
    shown = f"<object><name>box</name><bndbox>{box}</bndbox></object>"
    return f"<annotation><filename>old.jpg</filename>{sides}{shown}</annotation>"


@pytest.mark.parametrize(
    ("image", "files"),
    [
        ("valid/images/a.JPG", {"valid/labels/a.txt": "0 0.3 0.5 0.4 0.6"}),
        ("images/val/a.png", {"labels/val/a.TXT": "\ufeff\r\n0\t0,3\t0,5\t0,4\t0,6\r\n\r\n"}),
        ("val/a.png", {"val/a.txt": "1,0.1,0.2,0.5,0.2,0.3,0.8", "classes.txt": "pallet\ncarton\n"}),
        (
            "valid/images/a.jpg",
            {"valid/labels/a.txt": "0 0.3 0.5 0.4 0.6", "data.yaml": "val: ../valid/images\nnames: ['box']"},
        ),
        (
            "b/images/a.jpg",
            {"b/labels/a.txt": "0 .3 .5 .4 .6", "data.yaml": "path: C:\\old\nval: b\\images\nnames: {0: Box}"},
        ),
        (
            "images/a.jpg",
            {"labels/a.txt": "0 .3 .5 .4 .6", "v.txt": "/old/images/a.jpg", "data.yaml": "val: v.txt\nnames: [box]"},
        ),
        ("valid/a.jpg", {"valid/_annotations.coco.json": coco("a.jpg", [20, 20, 80, 60])}),
        ("val2017/a.jpg", {"annotations/instances_val2017.json": coco("C:\\x\\A.jpg", [40, 40, 160, 120], (400, 200))}),
        ("JPEGImages/a.jpg", {"Annotations/a.xml": voc((20, 20, 100, 80)), "ImageSets/Main/val.txt": "a\n"}),
        ("val/a.jpg", {"val/a.xml": voc(("100.0", 80, 20, 20), (0, 0))}),
    ],
)
def test_every_layout_gives_the_same_box(tmp_path, image, files):
    photo(tmp_path / image)
    write(tmp_path / "__MACOSX" / "._a.jpg", "junk")
    for name, text in files.items():
        write(tmp_path / name, text)
    dataset = open_dataset(tmp_path)
    (found,) = dataset.photos
    assert (dataset.problems, found.split, found.classes) == ([], "val", ["carton"])
    np.testing.assert_allclose(found.boxes, [BOX])


@given(points=st.lists(st.tuples(st.floats(-0.3, 1.3), st.floats(-0.3, 1.3)), min_size=1, max_size=6))
def test_a_polygon_becomes_its_bounds_within_the_image(tmp_path_factory, points):
    folder, points = tmp_path_factory.getbasetemp() / "polygon", [*points, (0.4, 0.4), (0.6, 0.6)]
    photo(folder / "a.png")
    write(folder / "a.txt", "0 0.3 0.5 0.4 0.6\n0 " + " ".join(f"{x} {y}" for x, y in points))
    xs, ys = zip(*points, strict=True)
    bounds = [max(min(xs), 0), max(min(ys), 0), min(max(xs), 1), min(max(ys), 1)]
    np.testing.assert_allclose(open_dataset(folder).photos[0].boxes, [BOX, bounds])


@pytest.mark.parametrize("orientation", [5, 6, 7, 8])
def test_labels_made_without_exif_rotation_still_fit(tmp_path, orientation):
    pixels, exif = np.zeros((100, 200), np.uint8), Image.Exif()
    pixels[10:40, 20:100], exif[0x0112] = 255, orientation
    Image.fromarray(pixels).save(tmp_path / "a.png", exif=exif)
    write(tmp_path / "a.xml", voc((20, 10, 100, 40)))
    (found,) = open_dataset(tmp_path).photos
    ys, xs = np.nonzero(found.pixels()[..., 0] > 127)
    np.testing.assert_allclose(found.boxes * (100, 200, 100, 200), [[xs.min(), ys.min(), xs.max() + 1, ys.max() + 1]])


def test_bad_files_are_named_and_the_rest_is_kept(tmp_path):
    rows = {
        "good": "0 .3 .5 .4 .6",
        "empty": "",
        "cut": "",
        "pixels": "\n0 30 50 40 60",
        "short": "0 .3 .5",
        "words": "a b",
    }
    for name, text in rows.items():
        write(tmp_path / f"{name}.txt", text)
    for name in [*rows, "unlabelled"]:
        photo(tmp_path / f"{name}.jpg")
    (tmp_path / "cut.jpg").write_bytes((tmp_path / "cut.jpg").read_bytes()[:900])
    dataset = open_dataset(tmp_path)
    assert {found.path.stem: len(found.boxes) for found in dataset.photos} == {"good": 1, "empty": 0, "unlabelled": 0}
    causes = [
        "cut.jpg: image file is truncated",
        "pixels.txt: line 2: the positions",
        "short.txt: line 1",
        "words.txt: line 1",
    ]
    assert all(cause in problem for cause, problem in zip(causes, dataset.problems, strict=True))


def test_unlabelled_folders_are_not_taken_for_backgrounds(tmp_path):
    for name in ("train/images/a.jpg", "test/images/b.jpg", "previews/c.jpg"):
        photo(tmp_path / name)
    write(tmp_path / "train/labels/a.txt", "0 .3 .5 .4 .6")
    dataset = open_dataset(tmp_path)
    assert [found.path.name for found in dataset.photos] == ["a.jpg"]
    assert ["test/images: no image here has a label file" in problem for problem in dataset.problems] == [True]


def test_a_folder_without_usable_labels_is_an_error(tmp_path):
    photo(tmp_path / "a.jpg")
    write(tmp_path / "a.xml", voc((1, 1, 9, 9), (100, 100)))
    with pytest.raises(ConfigError, match=r"a\.jpg: the image is 200x100, but its labels are for 100x100"):
        open_dataset(tmp_path)


def test_copies_across_the_split_are_taken_out_of_training(tmp_path):
    seeds = {"valid/x.rf.1": 1, "valid/y": 2, "train/x.rf.2": 3, "train/renamed": 2, "train/own": 4}
    for name, seed in seeds.items():
        photo(tmp_path / f"{name}.jpg", seed, (300, 150) if "train" in name else (200, 100))
        write(tmp_path / f"{name}.txt", "0 .3 .5 .4 .6")
    parts = part(open_dataset(tmp_path))
    assert [found.path.stem for found in parts.train] == ["own"]
    assert {(a.path.stem, b.path.stem) for a, b in parts.leaks} == {("x.rf.2", "x.rf.1"), ("renamed", "y")}


def test_an_automatic_split_keeps_a_video_on_one_side(tmp_path):
    for number in range(40):
        photo(path := tmp_path / f"clip{number % 10}_mp4-{number}_jpg.rf.0.jpg", number)
        write(path.with_suffix(".txt"), "0 .3 .5 .4 .6")
    parts = part(open_dataset(tmp_path))
    assert len(parts.val) == 8
    assert not {found.path.name[:5] for found in parts.train} & {found.path.name[:5] for found in parts.val}
