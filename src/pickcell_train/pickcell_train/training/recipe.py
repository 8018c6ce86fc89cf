"""The settings of a detector's training. A YAML file may change any of them."""

from typing import Annotated, Literal

from pydantic import Field

from pickcell.config.yaml_files import Name, Section
from pickcell_train.training.scenarios import SCENARIOS, Scenario

Part = Literal["attention", "sppf", "screening", "transposed", "ghost", "decoupled", "ciou", "dfl", "masks"]
_Share = Annotated[float, Field(ge=0, le=1)]


class Recipe(Section):
    steps: int = Field(default=1000, ge=1)
    batch: int = Field(default=16, ge=2, le=1024)
    side: int = Field(default=320, ge=64, le=1280, multiple_of=32)
    rate: float = Field(default=1e-3, gt=0, le=0.1)
    weight_decay: _Share = 0.05
    box_weight: float = Field(default=7.5, gt=0)
    mask_weight: float = Field(default=8, gt=0)
    outline_boxes: bool = True
    width: int = Field(default=64, ge=16, le=256, multiple_of=8)
    fine_width: int = Field(default=32, ge=16, le=256, multiple_of=8)
    without: list[Part] = Field(default=["attention", "transposed"])

    extra_share: Annotated[float, Field(ge=0, lt=1)] = 0.25
    mosaic_share: _Share = 0.3
    boundary_share: _Share = 0.05
    scenario_share: _Share = 0.2
    scenarios: dict[Name, Scenario] = Field(default_factory=lambda: SCENARIOS, min_length=1)
    disturbed_share: _Share = 1
    translate: _Share = 0.06
    rotate_deg: float = Field(default=2, ge=0, le=45)
    shear_deg: float = Field(default=2, ge=0, le=30)

    @property
    def run_side(self) -> int:
        """The longer side of a photo when the model runs: the middle of the sizes that it is trained on."""
        return 32 * round(1.1 * self.side / 32)
