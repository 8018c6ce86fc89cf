"""The weight that a carrier charges for a parcel's volume."""

import math
from decimal import Decimal

from pydantic import Field

from pickcell.config.yaml_files import Section


class Billing(Section):
    """Decimals, so that a weight that lies exactly on a step is not rounded up to the next."""

    divisor_cm3_per_kg: Decimal = Field(default=Decimal(5000), ge=1000, le=20_000)
    weight_step_kg: Decimal = Field(default=Decimal("0.5"), ge=Decimal("0.001"), le=10)
    side_step_mm: Decimal = Field(default=Decimal("0.1"), ge=Decimal("0.1"), le=100)

    def volumetric_kg(self, sides_mm: list[float]) -> float:
        cubic_mm = math.prod(_rounded_up(Decimal(str(side)), self.side_step_mm) for side in sides_mm)
        return float(_rounded_up(cubic_mm / self.divisor_cm3_per_kg / 1000, self.weight_step_kg))


def _rounded_up(value: Decimal, step: Decimal) -> Decimal:
    return math.ceil(value / step) * step
