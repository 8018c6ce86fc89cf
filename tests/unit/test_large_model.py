import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from pickcell.core.errors import ConfigError
from pickcell.perception.goods.siglip import files
from pickcell.perception.goods.siglip.encoders import ImageEncoder, TextEncoder

ROOT = Path(__file__).parents[2]
# The answers of the publisher's weights in the library transformers 5.27, at full precision.
REFERENCE = np.load(Path(__file__).with_name("stored") / "siglip2.npz")


@pytest.fixture
def without_texts(tmp_path):
    for name in (files.TEXT_TOWER, files.TOKENIZER, files.VOCABULARY):
        (tmp_path / name).symlink_to(files.fetched() / name)
    return tmp_path


@pytest.fixture
def offline(monkeypatch, tmp_path):
    """A computer that has no model, and may not fetch it."""
    monkeypatch.setenv("PICKCELL_MODELS", str(tmp_path / "models"))
    monkeypatch.setenv("HF_HUB_CACHE", str(tmp_path / "hub"))
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    Image.fromarray(REFERENCE["photo"]).save(tmp_path / "product.png")
    return tmp_path


def test_the_image_tower_agrees_with_the_publishers():
    assert ImageEncoder(files.fetched())(REFERENCE["photo"]) @ REFERENCE["image"] > 0.98


def test_the_text_tower_agrees_with_the_publishers_in_any_case_and_script(without_texts):
    embed = TextEncoder(without_texts)
    for text, reference in zip(["A photo of a CAR tyre.", "crème fraîche, 冷冻食品"], REFERENCE["texts"], strict=True):
        assert embed(text) @ reference > 0.995


def test_a_text_is_embedded_once_and_again_if_its_file_is_damaged(without_texts):
    first = TextEncoder(without_texts)("word " * 100)
    (kept,) = (without_texts / "texts").iterdir()
    kept.write_bytes(kept.read_bytes()[:500])
    assert (TextEncoder(without_texts)("word " * 100) == first).all()
    (without_texts / files.VOCABULARY).unlink()
    assert (TextEncoder(without_texts)("word " * 100) == first).all()
    with pytest.raises(ConfigError, match="damaged"):
        TextEncoder(without_texts)("another")


def test_a_missing_model_is_an_error_and_no_answer(cli, offline):
    done = cli("classify", offline / "product.png", "--json")
    assert (done.returncode, done.rows) == (2, [])
    assert "pickcell fetch --into" in done.stderr


def test_parcels_need_no_large_model(cli, offline):
    site = ROOT / "examples/site"
    (offline / "hub.yaml").write_text("parcels_only: true")
    (row,) = cli("classify", offline / "product.png", "--sorting", offline / "hub.yaml", "--json").rows
    assert row["goods"] == "unknown"
    cartons = shutil.copytree(site / "images", offline / "cartons", ignore=shutil.ignore_patterns("d_*"))
    done = cli("inspect", "--rig", site / "rig.yaml", cartons, "--json")
    assert (done.returncode, [row["goods"] for row in done.rows]) == (0, ["carton"] * 3)


def test_a_copied_model_works_without_internet_or_torch(tmp_path):
    folder = files.fetched()
    Image.fromarray(REFERENCE["photo"]).save(tmp_path / "product.png")
    shutil.copytree(folder, tmp_path / folder.name, copy_function=os.symlink)
    program = "import sys; sys.modules.update(torch=None, huggingface_hub=None); import pickcell.__main__"
    command = [sys.executable, "-c", program, "classify", tmp_path / "product.png"]
    assert "laundry" in subprocess.check_output(command, env=os.environ | {"PICKCELL_MODELS": tmp_path}, text=True)
