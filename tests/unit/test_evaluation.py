from pathlib import Path

import cv2
import numpy as np
import pytest

from pickcell.perception.detection.detections import Detection
from pickcell_train.datasets.photos import Photo
from pickcell_train.training.evaluation import KINDS, evaluate

BLANK = cv2.imencode(".png", np.zeros((100, 100, 3), np.uint8))[1]


def score(truth, found):
    boxes = np.reshape([box for _, box in truth], (-1, 4)) / 100
    photo = Photo(Path("a"), "val", [name for name, _ in truth], boxes, BLANK, BLANK)
    detections = [Detection(name, 0.9 - 0.01 * rank, box) for rank, (name, box) in enumerate(found)]
    return evaluate(lambda *_: detections, [photo]).figures


def test_each_kind_of_mistake_is_told_apart():
    truth = [("a", (x, 0, x + 10, 10)) for x in (0, 20, 40, 60)]
    found = [("a", (0, 0, 10, 10)), ("a", (1, 0, 10, 10)), ("a", (26, 0, 36, 10)), ("b", (40, 0, 50, 10))]
    figures = score(truth, [*found, ("b", (6, 0, 16, 10)), ("a", (0, 50, 10, 60))])
    assert figures["errors"] == dict.fromkeys(KINDS, 1)
    assert (figures["precision"], figures["recall"], figures["f1"]) == pytest.approx((1 / 6, 1 / 4, 0.2), abs=0.001)


def test_average_precision_of_a_ranking_worked_by_hand():
    truth = [("a", (0, 0, 10, 10)), ("a", (20, 0, 30, 10))]
    figures = score(truth, [truth[0], ("a", (50, 50, 60, 60)), ("a", (20, 0, 30, 7.2))])
    assert figures["ap50"] == pytest.approx((51 + 50 * 2 / 3) / 101, abs=0.001)
    assert figures["ap50_95"] == pytest.approx((51 + 25 * 2 / 3) / 101, abs=0.001)


def test_finding_nothing_scores_zero():
    truth = [("a", (0, 0, 10, 10))]
    figures = score(truth, [])
    assert (figures["ap50"], figures["errors"]["missed"]) == (0, 1)
    assert score(truth, truth)["ap50"] == 1
