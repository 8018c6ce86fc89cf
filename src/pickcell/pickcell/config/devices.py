"""The cell file's sections on the cameras, the arm and the gripper."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from pickcell.config.yaml_files import LOWER_CASE, Name, Section

_Pin = Annotated[int, Field(ge=0, le=17)]
_RosName = Annotated[str, Field(pattern=r"^/?[A-Za-z]\w*(/[A-Za-z]\w*)*$")]


class Cameras(Section):
    mode: Annotated[Literal["triggered", "on_request", "free_running"], LOWER_CASE] = "triggered"
    compressed: bool = False
    within_ms: Annotated[float, Field(ge=1, le=500)] | None = None

    @property
    def within_s(self) -> float:
        """How far apart the stamps of one capture's frames may be."""
        return (self.within_ms or (120 if self.mode == "free_running" else 20)) / 1000


class UrChanger(Section):
    unlock_output: _Pin
    locked_input: _Pin
    id_inputs: Annotated[list[_Pin], Field(min_length=1)]
    """The bits of the tool's number, the lowest first."""
    ids: dict[Name, Annotated[int, Field(ge=1)]]

    @model_validator(mode="after")
    def _tells_tools_apart(self) -> Self:
        if len(set(self.ids.values())) < len(self.ids) or max(self.ids.values(), default=0) >> len(self.id_inputs):
            raise ValueError(f"ids must differ from each other, and be less than {1 << len(self.id_inputs)}")
        return self


class Ur(Section):
    """The stock Universal Robots driver, with the tools on its I/O."""

    controller: _RosName = "scaled_joint_trajectory_controller"
    io: _RosName = "io_and_status_controller"
    joint_states: _RosName = "joint_states"
    grip_output: _Pin
    holding_input: _Pin
    opening_output: Annotated[int, Field(ge=0, le=1)] | None = None
    changer: UrChanger | None = None

    @model_validator(mode="after")
    def _uses_each_pin_once(self) -> Self:
        if changer := self.changer:
            inputs = [self.holding_input, changer.locked_input, *changer.id_inputs]
            if changer.unlock_output == self.grip_output or len(set(inputs)) < len(inputs):
                raise ValueError("a pin is used twice")
        return self
