"""Measures the item, and gives a size only if one body explains all the views."""

from collections import Counter
from dataclasses import replace

import numpy as np

from pickcell.config.rig import Rig
from pickcell.core.codes import Reason
from pickcell.core.errors import RefusalError
from pickcell.core.measurement import Measurement
from pickcell.perception.detection.views import OutlinedView, View, outlined
from pickcell.perception.sizing import seams
from pickcell.perception.sizing.boxes import SURELY_A_BOX, THIN_M, measure_box
from pickcell.perception.sizing.candidates import best_fit
from pickcell.perception.sizing.drift import Drift
from pickcell.perception.sizing.edges import EdgeImage, edge_images
from pickcell.perception.sizing.fit import Fit
from pickcell.perception.sizing.irregular import measure_irregular
from pickcell.perception.sizing.model import cuboid_of
from pickcell.perception.sizing.ratio import by_ratio


class Gauge:
    """Measures one rig's captures in turn, and follows its cameras' drift."""

    def __init__(self, rig: Rig) -> None:
        self._rig, self._drift = rig, Drift(rig.cameras)

    def __call__(self, views: list[View]) -> Measurement:
        """Raises `RefusalError` unless the views show one whole item."""
        shown = outlined(views)
        if part := self._rig.standard_part:
            seams.check_single(shown)
            measurement = by_ratio(part, self._rig, shown)
        else:
            measurement = self._calibrated(shown)
        self._check_range(measurement)
        return measurement

    def _calibrated(self, views: list[OutlinedView]) -> Measurement:
        images, label = edge_images(self._drift.cameras, views), _label(views)
        fit = _possible_box(images, label)
        if fit:
            self._drift.check(fit.images)
            if measurement := measure_box(fit, carton=label == "carton"):
                drift_deg = self._drift.degrees(fit.images)
                self._drift.learn(fit)
                return replace(measurement, drift_deg=drift_deg)
            if cuboid_of(fit.box).height < THIN_M:
                label = "envelope"
        seams.check_single(views, carton=label == "carton")
        measurement = measure_irregular(images, label, fit)
        return replace(measurement, drift_deg=self._drift.degrees(images))

    def _check_range(self, measurement: Measurement) -> None:
        box, limits = measurement.cuboid, self._rig.size_range
        if box.size.max() > limits.longest:
            raise RefusalError(Reason.TOO_LARGE, f"a side is longer than {1000 * limits.longest:g} mm")
        # An item that is just at a limit must not be refused every other time.
        length, _, height = box.size + np.minimum(measurement.sigma, 0.2 * box.size)
        if max(length, height) < limits.least_length:
            raise RefusalError(Reason.TOO_SMALL, f"the item is shorter than {1000 * limits.least_length:g} mm")
        if height < limits.least_height:
            raise RefusalError(Reason.TOO_SMALL, f"the item is lower than {1000 * limits.least_height:g} mm")


def _possible_box(images: list[EdgeImage], label: str | None) -> Fit | None:
    if label == "envelope":
        return None
    fit = best_fit(images)
    if label == "polybag":
        # A bag's welded rim makes a good, thin box.
        return fit if fit.support() >= SURELY_A_BOX and cuboid_of(fit.box).height >= THIN_M else None
    return fit if fit.is_sound() else None


def _label(views: list[OutlinedView]) -> str | None:
    """The class that the views' best detections are surest of."""
    votes = Counter[str]()
    for best in (view.detections[0] for view in views if view.detections):
        votes[best.label] += round(100 * best.score)
    return votes.most_common(1)[0][0] if votes else None
