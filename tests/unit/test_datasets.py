import json
import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from pickcell.core.errors import ConfigError
from pickcell_train.datasets.dataset import open_dataset, part, read_dataset

BOX = [0.1, 0.2, 0.5, 0.8]


def photo(path, seed=0, size=(200, 100), **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    pixels = np.random.default_rng(seed).integers(0, 200, (6, 6, 3), np.uint8)
    Image.fromarray(pixels).resize(size, Image.BILINEAR).save(path, **options)


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)


def coco(name, bbox, size=(200, 100), **more):
    images = [{"id": 7, "file_name": name, "width": size[0], "height": size[1]}]
    objects = [{"image_id": 7, "category_id": 1, "bbox": bbox} | more]
    return json.dumps({"images": images, "annotations": objects, "categories": [{"id": 1, "name": "Box"}]})


def voc(corners, size=(200, 100), rotation=0):
    box = "<xmin>{}</xmin><ymin>{}</ymin><xmax>{}</xmax><ymax>{}</ymax>".format(*corners)
    sides = "<size><width>{}</width><height>{}</height></size>".format(*size)
    turned = f"<attributes><attribute><name>rotation</name><value>{rotation}</value></attribute></attributes>"
    shown = f"<object><name>box</name><bndbox>{box}</bndbox>{turned if rotation else ''}</object>"
    return f"<annotation><filename>old.jpg</filename>{sides}{shown}</annotation>"


def cvat(shape):
    return (
        f'<annotations><image name="a.jpg" subset="Validation" width="200" height="100">{shape}</image></annotations>'
    )


def label_studio(*values, image="/data/upload/3/0a1b2c3d-a.jpg"):
    results = [{"id": "r", "original_width": 200, "original_height": 100, "value": value} for value in values]
    cancelled = {"result": [], "was_cancelled": True}
    return json.dumps([{"data": {"image": image, "note": "x"}, "annotations": [{"result": results}, cancelled]}])


def only_photo(folder, files):
    photo(folder / "a.jpg")
    for name, text in files.items():
        write(folder / name, text)
    dataset = open_dataset(folder)
    (found,) = dataset.photos
    assert (dataset.problems, found.classes) == ([], ["carton"])
    return found


PERCENT = {"x": 10, "y": 20, "width": 40, "height": 60}
MINIMAL = PERCENT | {"original_width": 200, "original_height": 100, "rectanglelabels": ["Box"]}
ROW = "0 .3 .5 .4 .6"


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
        ("JPEGImages/a.jpg", {"Annotations/a.xml": voc((20, 20, 100, 80)), "ImageSets/Main/Validation.txt": "a\n"}),
        *(
            ("images/x/a.jpg", {"labels/x/a.txt": ROW, name: f"{key}: images/x\ntest:\nnames: [box]\nnc: 1"})
            for name, key in (("dataset.yaml", "validation"), ("data.yaml", "Valid"), ("cartons.yml", "val"))
        ),
        ("val/a.jpg", {"val/a.txt": "1 .3 .5 .4 .6", "data.yaml": "names: [pallet, box]"}),
        ("val/a.jpg", {"val/a.txt": ROW, "val/classes.txt": "box", "train/classes.txt": "pallet\nbox"}),
        (
            "val/images/a.jpg",
            {
                "val/labels/a.txt": ROW,
                "classes.txt": "box",
                "notes.json": '{"categories": []}',
                "config.xml": "<View/>",
            },
        ),
        ("val/a.jpg", {"val/x.json": coco("a.jpg", [20, 20, 80, 60], (None, None), iscrowd=None, attributes=[])}),
        ("val/a.jpg", {"val/x.json": coco("a.jpg", [], segmentation=[[20, 20, 100, 20, 50, 80]])}),
        (
            "val/a.jpg",
            {"val/x.json": coco("a.jpg", [20, 20, 80, 60], iscrowd=1, segmentation={}, attributes={"occluded": False})},
        ),
        (
            "images/a.jpg",
            {"annotations.xml": cvat('<tag label="dock"/><box label="box" xtl="20" ytl="20" xbr="100" ybr="80"/>')},
        ),
        (
            "images/a.jpg",
            {"annotations.xml": cvat('<ellipse label="box" cx="60" cy="50" rx="30" ry="40" rotation="90"/>')},
        ),
        ("images/a.jpg", {"annotations.xml": cvat('<mask label="box" left="20" top="20" width="80" height="60"/>')}),
        ("val/a.jpg", {"project.json": label_studio(PERCENT | {"rectanglelabels": ["Box"]})}),
        ("val/a.jpg", {"project.json": label_studio(PERCENT, PERCENT | {"labels": ["Box"]}, {"choices": ["dark"]})}),
        ("val/a b.jpg", {"project.json": label_studio(PERCENT, image="/data/local-files/?d=dock/a%20b.jpg")}),
        ("val/a.jpg", {"project.json": label_studio({"x": 30, "y": 50, "radiusX": 20, "radiusY": 30})}),
        ("val/a.jpg", {"project.json": json.dumps([{"image": "s3://b/a.jpg?v=1", "label": [MINIMAL], "id": 1}] * 2)}),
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


@pytest.mark.parametrize(
    ("tail", "shape"),
    [
        ("7", None),
        ("0.93", None),
        ("0.93 7", None),
        (".1 .2 2 .5 .2 2 .5 .8 2 .1 .8 2", None),
        (".1 .2 2 .5 .2 1 0 0 0 7", None),
        (".1 .2 1 .5 .2 1 .5 .8 1 0 0 0", None),
        ("0 0 0 0 0 0", None),
        (".1 .2 .5 .2 .5 .8 .1 .8", None),
        (".3 .3 .31 .4", [2, 2]),
        (".3 .3 .9 .31 .4 .8 0.93 7", [2, 3]),
    ],
)
def test_keypoints_a_confidence_and_a_track_are_no_polygon(tmp_path, tail, shape):
    described = {"data.yaml": f"train: .\nnames: [box]\nkpt_shape: {shape}"} if shape else {}
    found = only_photo(tmp_path, {"a.txt": f"{ROW} {tail}"} | described)
    np.testing.assert_allclose(found.boxes, [BOX])
    assert not found.outlines


@pytest.mark.parametrize(
    "files",
    [
        {"a.txt": "0 .1 .2 .5 .2 .5 .5 .25 .8"},
        {"a.txt": "0 .1 .2 .5 .2 .5 .5 .25 .8 12"},
        {"x.json": coco("a.jpg", [20, 20, 80, 60], segmentation=[[20, 20, 100, 20, 100, 50, 50, 80]])},
        {"x.xml": cvat('<polygon label="box" points="20,20;100,20;100,50;50,80"/>')},
        {"x.json": label_studio({"points": [[10, 20], [50, 20], [50, 50], [25, 80]], "polygonlabels": ["box"]})},
    ],
)
def test_a_polygon_is_kept_as_the_outline(tmp_path, files):
    found = only_photo(tmp_path, files)
    np.testing.assert_allclose(found.boxes, [BOX])
    np.testing.assert_allclose(found.outlines[0], [[0.1, 0.2], [0.5, 0.2], [0.5, 0.5], [0.25, 0.8]])


def test_a_polygon_whose_numbers_could_be_read_in_threes_stays_one(tmp_path):
    found = only_photo(tmp_path, {"a.txt": "0 .44 .28 .6 .32 .7 .13 .49 .13 .44 .28"})
    np.testing.assert_allclose(found.boxes, [[0.44, 0.13, 0.7, 0.32]])


@given(st.sampled_from(["coco", "voc", "cvat", "label studio"]), st.floats(1, 359), st.floats(5, 60), st.floats(5, 60))
def test_a_turned_box_has_its_true_corners(tmp_path_factory, tool, degrees, width, height):
    # With y running down, multiplying by a positive angle turns clockwise.
    turn = complex(math.cos(math.radians(degrees)), math.sin(math.radians(degrees)))
    corners = [100 + 50j + turn * complex(x * width, y * height) / 2 for x, y in ((-1, -1), (1, -1), (1, 1), (-1, 1))]
    x0, y0, x1, y1 = 100 - width / 2, 50 - height / 2, 100 + width / 2, 50 + height / 2
    from_corner = {"x": corners[0].real / 2, "y": corners[0].imag, "width": width / 2, "height": height}
    files = {
        "coco": {"x.json": coco("a.jpg", [x0, y0, width, height], attributes={"rotation": degrees})},
        "voc": {"a.xml": voc((x0, y0, x1, y1), rotation=degrees)},
        "cvat": {"x.xml": cvat(f'<box label="box" xtl="{x0}" ytl="{y0}" xbr="{x1}" ybr="{y1}" rotation="{degrees}"/>')},
        "label studio": {"x.json": label_studio(from_corner | {"rotation": degrees})},
    }
    found = only_photo(tmp_path_factory.getbasetemp() / tool, files[tool])
    shares = np.array([(corner.real / 200, corner.imag / 100) for corner in corners])
    np.testing.assert_allclose(found.outlines[0], shares, atol=1e-6)
    np.testing.assert_allclose(found.boxes, [[*shares.min(axis=0), *shares.max(axis=0)]], atol=1e-6)


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({"labels/a.txt": f"{ROW} .3 .4 1 .31 .5 1"}, "may be a polygon, or a box with keypoints"),
        ({"labels/a.txt": f"{ROW} .9 1"}, "may be a triangle"),
        ({"labels/a.txt": f"{ROW} 33.5"}, "expected a class number"),
        ({"labels/a.txt": f"{ROW} .3 .4 2", "data.yaml": "names: [box]\nkpt_shape: [4, 3]"}, "kpt_shape asks for"),
        ({"labels/a.txt": ROW, "data.yaml": "train: images\neval: images\nnames: [box]"}, "'eval' is no split"),
        ({"labels/a.txt": ROW, "labels/b.txt": ROW}, "b.txt: no image has this name"),
        ({"x.json": coco("a.jpg", [0.1, 0.2, 0.4, 0.6])}, "must be in pixels"),
        ({"x.json": coco("a.jpg", [20, 20, 80, 60, 45])}, "a bbox is not"),
        ({"x.json": coco("a.jpg", [20, 20, 80, 60], image_id=8)}, "that it does not list, such as id 8"),
        ({"x.json": coco("a.jpg", [20, 20, 80, 60])[:100]}, "x.json: Invalid JSON"),
        ({"x.xml": cvat('<cuboid label="box"/>')}, "a cuboid is no box"),
        ({"x.xml": "<annotations><track/></annotations>"}, "CVAT for images"),
        ({"x.json": label_studio({"rle": [0], "brushlabels": ["box"]})}, "brush masks"),
        ({"x.json": label_studio(PERCENT).replace('"result"', '"was_cancelled": true, "result"')}, "nobody has"),
    ],
)
def test_what_cannot_be_read_for_sure_is_a_problem(tmp_path, files, cause):
    photo(tmp_path / "images/a.jpg")
    for name, text in files.items():
        write(tmp_path / name, text)
    (problem,) = read_dataset(tmp_path).problems
    assert cause in problem


def test_the_command_gives_a_line_for_each_photo(cli, tmp_path):
    for name, row in (("train/a", ROW), ("val/b", "0 30 50 40 60")):
        photo(tmp_path / f"{name}.jpg")
        write(tmp_path / f"{name}.txt", row)
    done = cli("dataset", "--json", tmp_path)
    assert [(row["image"], row["split"], row["boxes"], len(row["problems"])) for row in done.rows] == [
        (str(tmp_path / "train/a.jpg"), "train", [BOX], 0),
        (str(tmp_path / "val/b.jpg"), "val", [], 1),
    ]
    assert (done.returncode, "b.txt: line 1: the positions" in done.stderr) == (1, True)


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
    assert (len(parts.train), len(parts.val)) == (32, 8)
    assert not {found.path.name[:5] for found in parts.train} & {found.path.name[:5] for found in parts.val}
