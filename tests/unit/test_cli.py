import hashlib
import shutil
import subprocess
import sys

import cv2
import numpy as np
import pytest
import zxingcpp
from PIL import Image

from pickcell.perception.model import SHIPPED


def test_inspect_gives_the_whole_record(cli, site):
    done = cli("inspect", "--rig", site / "rig/rig.yaml", site / "images", "--json")
    (record,) = done.rows
    assert done.returncode == 0
    assert (record["id"], record["status"], record["reason"]) == ("a", "ok", None)
    assert record["size_mm"] == pytest.approx({"length": 300, "width": 200, "height": 150}, abs=1)
    assert record["pose"] == pytest.approx({"x_mm": 20, "y_mm": -30, "yaw_deg": 34.4}, abs=1)
    assert all(0 < sigma < 2 for sigma in record["sigma_mm"].values())
    assert (record["goods"], record["tool"], record["grasp"]) == ("carton", "telescopic_splint", "clamp")
    assert record["timing_ms"]["total"] > 0
    assert (record["volume_cm3"], record["volumetric_kg"]) == (pytest.approx(9000, rel=0.01), 2)
    assert hashlib.sha256((SHIPPED / "detector.onnx").read_bytes()).hexdigest()[:16] == record["hashes"]["detector"]


@pytest.mark.parametrize(("size", "status"), [("150 X 300,0 x 200", 0), ("300x200x154", 2)])
def test_check_passes_a_rig_only_if_it_measures_the_reference_box(cli, site, size, status):
    done = cli("check", "--rig", site / "rig/rig.yaml", site / "images", "--size-mm", size, "--json")
    assert (done.returncode, done.rows[0]["passed"]) == (status, not status)


def test_bad_captures_are_named_and_the_good_one_is_still_reported(cli, site):
    images = site / "images"
    for name in ("cut", "lone", "small", "twice"):
        for view in ("top", "front", "rear"):
            shutil.copy(images / f"a_{view}.png", images / f"{name}_{view}.png")
    (images / "a_top.png").rename(images / "a_TOP.PNG")
    (images / "cut_top.png").write_bytes((images / "cut_top.png").read_bytes()[:9000])
    (images / "lone_rear.png").unlink()
    Image.new("RGB", (64, 48)).save(images / "small_front.png")
    Image.new("RGB", (64, 48)).save(images / "twice_top.jpg")

    done = cli("inspect", "--rig", site / "rig/rig.yaml", images, "--json")
    assert done.returncode == 1
    assert [row["status"] for row in done.rows] == ["ok"] + ["bad_input"] * 4
    causes = ["cut_top.png: image file is truncated", "lone_rear.png: the rear image is missing"]
    causes += ["small_front.png: the image is 64x48", "twice_top.png: more than one"]
    for row, cause in zip(done.rows[1:], causes, strict=True):
        assert cause in row["reason"]
        assert row.keys() == done.rows[0].keys()


def test_a_wrong_call_exits_with_2(cli, site):
    no_rig = cli("inspect", "--rig", site / "gone.yaml", site / "images")
    assert (no_rig.returncode, no_rig.stdout) == (2, "")
    assert "gone.yaml: No such file" in no_rig.stderr
    no_capture = cli("inspect", "--rig", site / "rig/rig.yaml", site / "rig")
    assert (no_capture.returncode, "no images named" in no_capture.stderr) == (2, True)
    bad_score = cli("detect", "--min-score", 7, site / "images")
    assert (bad_score.returncode, "Invalid value" in bad_score.stderr) == (2, True)


def test_detect_gives_the_cartons_box_in_pixels(cli, site, carton):
    box, rig, images = carton
    Image.fromarray(cv2.resize(images["front"], None, fx=2, fy=2)).save(site / "large.jpg")
    (row,) = cli("detect", "--min-score", 0.5, site / "large.jpg", "--json").rows
    corners = 2 * rig.cameras["front"].project(box.corners())
    assert row["detections"][0]["label"] == "carton"
    assert row["detections"][0]["box"] == pytest.approx([*corners.min(axis=0), *corners.max(axis=0)], abs=16)
    true, mask = cv2.convexHull(corners.astype(np.float32)), np.array(row["detections"][0]["mask"], np.float32)
    assert max(abs(cv2.pointPolygonTest(true, point, True)) for point in mask.tolist()) < 16
    assert cv2.contourArea(mask) == pytest.approx(cv2.contourArea(true), rel=0.1)


def test_inspect_draws_measured_and_refused_captures(cli, site, carton):
    for view, image in carton[1].empty.items():
        Image.fromarray(image).save(site / "images" / f"b_{view}.png")
    done = cli("inspect", "--rig", site / "rig/rig.yaml", site / "images", "--pictures", site / "drawn", "--json")
    assert [row["reason_code"] for row in done.rows] == [None, "no_item"]
    green = [
        cv2.inRange(cv2.imread(str(site / "drawn" / f"{name}.jpg")), (60, 220, 0), (160, 255, 70)) for name in "ab"
    ]
    assert [np.count_nonzero(lines) > 500 for lines in green] == [True, False]
    assert (
        cli("inspect", "--rig", site / "rig/rig.yaml", site / "images", "--pictures", site / "images").returncode == 2
    )


@pytest.mark.parametrize("command", ["detect", "barcode", "classify"])
def test_an_unreadable_image_exits_with_1_and_a_tiny_one_is_examined(cli, tmp_path, command):
    Image.new("RGB", (1, 300)).save(tmp_path / "thin.png")
    done = cli(command, tmp_path / "gone.jpg", tmp_path, "--json")
    assert done.returncode == 1
    assert [row["status"] for row in done.rows] == ["bad_input", "ok"]
    assert "gone.jpg: No such file" in done.rows[0]["reason"]


def test_classify_follows_the_sorting_file_and_admits_doubt(cli, site, carton, cell_file):
    box, rig, images = carton
    corners = rig.cameras["front"].project(box.corners())
    Image.fromarray(images["front"]).crop((*corners.min(axis=0) - 8, *corners.max(axis=0) + 8)).save(site / "1.png")
    Image.fromarray(np.random.default_rng(0).integers(0, 256, (99, 99, 3), np.uint8)).save(site / "2.png")
    rows = cli("classify", site, "--sorting", cell_file.with_name("suction_sorting.yaml"), "--json").rows
    assert [row["goods"] for row in rows] == ["carton", "unknown"]
    assert (rows[0]["tool"], rows[0]["grasp"]) == ("soft_suction", "suction")


def test_barcode_text_stays_text_in_the_table(cli, tmp_path):
    code = zxingcpp.create_barcode("[/bold]\x1b[2J", zxingcpp.BarcodeFormat.QRCode)
    Image.fromarray(np.asarray(zxingcpp.write_barcode_to_image(code, scale=5))).save(tmp_path / "a.png")
    assert r"[/bold]\x1b[2J" in cli("barcode", tmp_path).stdout


def test_the_library_imports_neither_ros_nor_torch():
    script = "import sys, pickcell.cli.main, pickcell.manipulation.executor; print(*sys.modules)"
    loaded = set(subprocess.check_output([sys.executable, "-c", script], text=True).split())
    assert "onnxruntime" in loaded
    assert not loaded & {"rclpy", "torch", "gz", "pickcell_msgs", "pickcell_nodes", "pickcell_sim"}
