"""The weight that a carrier charges for a parcel's volume."""

import math
from collections.abc import Iterable
from decimal import Decimal

from pickcell.config.sorting import Billing


def volumetric_kg(billing: Billing, sides_mm: Iterable[float]) -> float:
    cubic_mm = math.prod(_rounded_up(Decimal(str(side)), billing.side_step_mm) for side in sides_mm)
    return float(_rounded_up(cubic_mm / billing.divisor_cm3_per_kg / 1000, billing.weight_step_kg))


def _rounded_up(value: Decimal, step: Decimal) -> Decimal:
    return math.ceil(value / step) * step
