"""Plain parcels on Gazebo's belt, which the network first takes for the table under their labels or tape."""

from pathlib import Path

import numpy as np
import pytest

from pickcell.config.rig_file import load_rig
from pickcell.core.codes import Reason
from pickcell.perception.detection import passes
from pickcell.perception.detection.photometry import with_full_contrast
from tests.support.sizes import LIMITS_MM, Sizer, captures_of, errors_mm

SITE = Path(__file__).parent / "stored" / "belt_parcels"
RIG = load_rig(SITE / "rig" / "rig.yaml")
CAPTURES = {truth["id"]: (truth, images) for truth, images in captures_of(SITE, RIG)}


@pytest.mark.parametrize("name", CAPTURES)
def test_a_third_pass_measures_a_parcel_whose_outlines_disagreed(name):
    truth, images = CAPTURES[name]
    assert errors_mm(truth, Sizer(RIG)(images).measurement).max() < LIMITS_MM.get(truth["scene"], 6)


@pytest.mark.parametrize("name", CAPTURES)
def test_outlines_that_disagree_give_no_size(name, monkeypatch):
    """Without the third pass, the top view outlines only a part of the carton, and a box fits that part."""
    _, images = CAPTURES[name]
    monkeypatch.setattr(passes.Passes, "redrawn_if_inconsistent", lambda _, images, views, footprint: views)
    assert Sizer(RIG)(images).refusal.code is Reason.VIEWS_DISAGREE


def test_full_contrast_is_the_same_at_any_exposure():
    ramp = np.tile(np.arange(20, 120, dtype=np.uint8)[:, None], (40, 1, 3))
    np.testing.assert_allclose(with_full_contrast(2 * ramp), with_full_contrast(ramp).astype(int), atol=1)


def test_full_contrast_does_not_blow_up_the_noise_of_a_plain_picture():
    plain = np.random.default_rng(0).integers(100, 104, (40, 40, 3), np.uint8)
    assert np.ptp(with_full_contrast(plain)) < 30
