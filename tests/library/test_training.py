import numpy as np
import pytest
import torch
from torch import nn

from pickcell.detection.detector import Detector
from pickcell.training import loop
from pickcell.training.augment import reframe
from pickcell.training.detection_loss import detection_loss, iou
from pickcell.training.eodnet import Decoded, EODNet
from pickcell.training.export import export


@pytest.mark.filterwarnings("ignore::FutureWarning")
def test_eodnet_learns_a_box_and_finds_it_after_export(tmp_path):
    images, boxes = np.full((2, 64, 64, 3), 60, np.uint8), [(8, 12, 40, 50), (30, 20, 60, 44)]
    for image, (x0, y0, x1, y1) in zip(images, boxes, strict=True):
        image[y0:y1, x0:x1] = (200, 150, 90)
    truth = [torch.tensor([[*box, 0.0]]) for box in boxes]
    torch.manual_seed(0)
    torch.set_num_threads(1)
    model = EODNet()

    def loss(_):
        return detection_loss(loop.predict(model, list(images) * 2), truth * 2)

    loop.train(model, loss, steps=260, rate=4e-3, seed=0, checkpoint=tmp_path / "a.pt")
    export(Decoded(model), tmp_path / "a.onnx", labels=["thing"], side=64, any_shape=True)
    for image, box in zip(images, boxes, strict=True):
        best = Detector(tmp_path / "a.onnx")(image, 0.05)[0]
        assert best.label == "thing"
        assert iou(torch.tensor(best.box), torch.tensor(box)) > 0.7


def test_an_interrupted_training_resumes_to_the_same_weights(tmp_path):
    def run(checkpoint, fail_at=None):
        torch.manual_seed(0)
        model, calls = nn.Linear(3, 1), []

        def loss(rng):
            calls.append(1)
            if len(calls) == fail_at:
                raise KeyboardInterrupt
            return (model(torch.tensor(rng.random(3), dtype=torch.float)) - 1).square().sum()

        loop.train(model, loss, steps=300, rate=0.01, seed=1, checkpoint=tmp_path / checkpoint)
        return model.weight, len(calls)

    with pytest.raises(KeyboardInterrupt):
        run("cut.pt", fail_at=250)
    (resumed, steps), (whole, _) = run("cut.pt"), run("whole.pt")
    assert steps == 100
    torch.testing.assert_close(resumed, whole)


@pytest.mark.parametrize("seed", range(8))
def test_a_box_follows_its_pixels_through_reframing(seed):
    image = np.zeros((300, 400, 3), np.uint8)
    image[90:210, 100:260] = 255
    labels = np.array([[0.25, 0.3, 0.65, 0.7, 0]])
    window, (box,) = reframe(np.random.default_rng(seed), image, labels, (200, 200), 120 + 25 * seed)
    ys, xs = np.nonzero(window[..., 0] > 127)
    assert box[:4] == pytest.approx([xs.min(), ys.min(), xs.max() + 1, ys.max() + 1], abs=1.5)
