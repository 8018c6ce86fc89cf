import json
import os
import shutil
import subprocess
import sys
from typing import get_args

import numpy as np
import pytest
import torch
from PIL import Image
from torch import nn

from pickcell.core.errors import ConfigError
from pickcell.perception.detection.detector import Detector
from pickcell_train.training import loop
from pickcell_train.training.detection_loss import detection_loss
from pickcell_train.training.detector import SHIPPED_WEIGHTS, Trainable, start_from
from pickcell_train.training.mask_loss import mask_loss
from pickcell_train.training.recipe import Part, Recipe
from pickcell_train.training.tensors import write_tensors

WITHOUT_EXTRAS = """
import sys
sys.modules.update(dict.fromkeys(["torch", "matplotlib", "pycocotools", "drjit", "mitsuba", "transformers"]))
from pickcell_train.cli.main import main
main()
"""
ADDED_MODULES = """
import sys, pickcell.cli.main
before = set(sys.modules)
import pickcell_train.cli.site
print(*set(sys.modules) - before)
"""


def run_without_extras(arguments, folder):
    command = [sys.executable, "-c", WITHOUT_EXTRAS, *arguments.split()]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True)


@pytest.fixture
def discs(tmp_path):
    """A YOLO folder of red discs, which the shipped detector does not know, and a small recipe."""
    (tmp_path / "data").mkdir()
    rng, (ys, xs) = np.random.default_rng(0), np.mgrid[:96, :96]
    for number in range(40):
        image, (x, y, radius) = rng.integers(40, 90, (96, 96, 3), np.uint8), rng.integers((30, 30, 12), (66, 66, 26))
        image[np.hypot(xs + 0.5 - x, ys + 0.5 - y) < radius] = (230, 30, 30)
        Image.fromarray(image).save(tmp_path / "data" / f"{number}.png")
        (tmp_path / "data" / f"{number}.txt").write_text(f"0 {x / 96} {y / 96} {radius / 48} {radius / 48}")
    (tmp_path / "data" / "classes.txt").write_text("Disc")
    (tmp_path / "small.yaml").write_text("{side: 96, batch: 6, boundary_share: 0, mosaic_share: 0}")
    return tmp_path


def test_the_entry_point_adds_only_its_commands_to_the_start_of_pickcell():
    added = subprocess.check_output([sys.executable, "-c", ADDED_MODULES], text=True).split()
    assert [name for name in added if not name.startswith("pickcell_train.cli")] == ["pickcell_train"]


def test_the_help_needs_no_extra(tmp_path):
    done = run_without_extras("--help", tmp_path)
    assert done.returncode == 0
    assert "classifier" in done.stdout


@pytest.mark.parametrize(
    ("arguments", "extras"),
    [
        ("train .", "train"),
        ("lines --out a.onnx", "train"),
        ("trace . . . a", "render"),
        ("outline . a", "train,render"),
    ],
)
def test_a_command_names_the_extras_that_it_lacks(tmp_path, arguments, extras):
    done = run_without_extras(arguments, tmp_path)
    assert done.returncode == 2
    (message,) = done.stderr.splitlines()
    assert message.endswith(f'pip install ".[{extras}]"')


def test_a_site_trains_exports_and_uses_its_own_detector(cli, discs, monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    run = discs / "run"
    before, after = cli(
        "train", discs / "data", "--recipe", discs / "small.yaml", "--steps", 120, "--out", run, "--json"
    ).rows
    assert after["ap50"] > 0.9
    assert after["ap50_95"] > before["ap50_95"] + 0.2
    assert all((run / name).exists() for name in ("loss.png", "precision_recall.png", "mistakes.jpg", "recipe.yaml"))

    assert cli("export", run).returncode == 0
    model = ("--detector", run / "detector.onnx", "--json")
    assert cli("detect", discs / "data" / "0.png", *model).rows[0]["detections"][0]["label"] == "disc"
    assert cli("evaluate", discs / "data", "--out", run, *model).rows[0]["ap50"] > 0.9


def test_two_processes_under_torchrun_share_one_training(discs):
    torchrun = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node", "2", "--master-addr", "127.0.0.1"]
    torchrun += ["--master-port", str(20000 + os.getpid() % 10000)]
    train = ["-m", "pickcell", "train", "data", "--recipe", "small.yaml", "--steps", "40", "--json"]
    variables = os.environ | {"GLOO_SOCKET_IFNAME": "lo"}
    output = subprocess.check_output([*torchrun, *train], cwd=discs, env=variables, timeout=300)
    before, after = map(json.loads, output.splitlines())
    assert after["ap50_95"] > before["ap50_95"]
    assert Trainable.load(discs / "training").labels == ["disc"]


def test_a_search_writes_a_recipe_and_does_not_repeat_its_trials(cli, discs):
    call = (
        "augment",
        discs / "data",
        "--recipe",
        discs / "small.yaml",
        "--scenario",
        discs / "data",
        "--out",
        discs / "out",
    )
    call += ("--search", "--population", 2, "--generations", 2, "--steps", 2, "--json")
    (best,) = cli(*call).rows
    assert cli(*call).rows == [best]
    assert len((discs / "out" / "trials.jsonl").read_text().splitlines()) == 4
    assert "  data:\n    lightness" in (discs / "out" / "recipe.yaml").read_text()


@pytest.mark.parametrize("part", get_args(Part))
def test_each_part_can_be_switched_off(part):
    def loss(recipe):
        network = start_from("scratch", ["a"], recipe, 0).network
        outputs = network(255 * torch.rand(2, 3, 64, 64))
        value = detection_loss(outputs[:3], [torch.tensor([[8.0, 8, 50, 30, 0]])] * 2, recipe)
        value += sum(mask_loss(logits, torch.ones(2, 6, 32, 32)) for logits in outputs[3:])
        value.backward()
        assert all(parameter.grad is not None for parameter in network.parameters())
        return value.item()

    assert loss(Recipe(without=[part])) != loss(Recipe(without=[]))


def test_fine_tuning_keeps_the_shape_of_earlier_weights_where_the_recipe_names_none(tmp_path):
    path = tmp_path / "w.safetensors"
    start_from("scratch", ["a"], Recipe(width=48, fine_width=24, without=[]), 0).save(path)
    model = start_from(str(path), ["a"], Recipe(fine_width=16), 1)
    assert model.shape == {"width": 48, "fine_width": 16, "without": []}


@pytest.mark.parametrize("key", ["labels", "side", "width", "fine_width", "without"])
def test_weights_whose_metadata_lacks_a_key_are_refused_by_name(tmp_path, key):
    metadata = {"labels": ["a"], "side": 384, "width": 48, "fine_width": 24, "without": []}
    del metadata[key]
    write_tensors(tmp_path / "w.safetensors", {}, metadata)
    with pytest.raises(ConfigError, match=rf"w\.safetensors: its metadata lacks {key}:"):
        Trainable.load(tmp_path / "w.safetensors")


def test_a_checkpoint_is_not_taken_for_weights(tmp_path):
    write_tensors(tmp_path / "checkpoint.safetensors", {}, {"run": "a"})
    with pytest.raises(ConfigError, match="is a checkpoint"):
        Trainable.load(tmp_path / "checkpoint.safetensors")


def test_weights_of_the_first_release_open_whole_and_can_gain_masks(tmp_path):
    first = start_from("scratch", ["carton"], Recipe(without=["attention", "masks"]), 0).network.state_dict()
    facts = {"labels": ["carton"], "side": 480, "width": 64, "fine_width": 32, "without": ["attention"]}
    write_tensors(path := tmp_path / "w.safetensors", first, facts)
    torch.testing.assert_close(start_from(str(path), ["carton"], Recipe(), 1).network.state_dict(), first)
    with_masks = start_from(str(path), ["carton"], Recipe(without=["attention"]), 1).network
    assert with_masks.masks
    torch.testing.assert_close({name: with_masks.state_dict()[name] for name in first}, first)


def test_the_shipped_weights_are_the_shipped_detector(carton):
    image = carton[2]["front"]
    exported, trainable = (
        Detector(model)(image)[0] for model in (SHIPPED_WEIGHTS.with_suffix(".onnx"), Trainable.load(SHIPPED_WEIGHTS))
    )
    assert trainable.box == pytest.approx(exported.box, abs=0.1)


def test_a_pickle_or_a_classifier_is_refused_by_name(tmp_path):
    torch.save({"weights": 1}, tmp_path / "best.pt")
    with pytest.raises(ConfigError, match=r"best\.pt: not a safetensors file"):
        Trainable.load(tmp_path / "best.pt")
    shutil.copy(SHIPPED_WEIGHTS.with_name("classifier.onnx"), tmp_path / "a.onnx")
    with pytest.raises(ConfigError, match=r"a\.onnx: this model is not a detector"):
        Detector(tmp_path / "a.onnx")


def test_an_interrupted_training_resumes_to_the_same_weights(tmp_path):
    def run(checkpoint, fail_at=None, fingerprint="a"):
        torch.manual_seed(0)
        model, calls = nn.Conv2d(3, 1, 1), []

        def criterion(output, _):
            calls.append(1)
            if len(calls) == fail_at:
                raise KeyboardInterrupt
            return (output.float() - 1).square().mean()

        schedule = loop.Schedule(300, 2, 0.01, 1, checkpoint=tmp_path / checkpoint, fingerprint=fingerprint)
        losses = loop.train(model, lambda rng: (rng.integers(0, 9, (2, 2, 3), np.uint8), 0), criterion, schedule)
        return model.weight, losses, len(calls)

    with pytest.raises(KeyboardInterrupt):
        run("cut", fail_at=250)
    with pytest.raises(ConfigError, match="other data or settings"):
        run("cut", fingerprint="b")
    resumed, whole = run("cut"), run("whole")
    assert resumed[2] == 100
    torch.testing.assert_close(resumed[:2], whole[:2])
