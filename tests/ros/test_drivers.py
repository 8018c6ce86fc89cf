"""The table of drivers."""

import pytest

from pickcell.config.cell import load_cell
from pickcell.config.yaml_files import Section
from pickcell.core.errors import ConfigError
from pickcell.devices.drivers import DRIVERS
from pickcell_nodes.devices.factory import make_device
from tests.support.stand import write_cell


class SerialGripper:
    class Settings(Section):
        port: str
        baud: int = 9600

    def __init__(self, _node, _cell, settings):
        self.settings = settings


@pytest.fixture
def make(tmp_path, monkeypatch):
    monkeypatch.setitem(DRIVERS["gripper"], "serial", f"{__name__}:SerialGripper")
    monkeypatch.setitem(DRIVERS["gripper"], "absent", "no_such_package.gripper:Gripper")

    def make(gripper):
        cell = load_cell(write_cell(tmp_path, "cell.yaml", ur={}, devices={"gripper": gripper}))
        assert cell.device("arm").type == "ur"
        return make_device("gripper", None, cell)

    return make


def test_a_new_driver_needs_only_its_class_and_a_row_in_the_table(make):
    gripper = make({"Type": "Serial", "Port": "COM1", "baud": 300})
    assert gripper.settings == SerialGripper.Settings(port="COM1", baud=300)


@pytest.mark.parametrize(
    ("gripper", "cause"),
    [
        ({"type": "spoon"}, "no such gripper: 'spoon'; choose from topics, ur"),
        ({"type": "serial"}, "port is missing"),
        ({"type": "topics", "port": "COM1"}, "port is not a known key"),
        ({"type": "absent"}, "needs the package no_such_package"),
    ],
)
def test_a_wrong_device_is_named_with_its_file(make, gripper, cause):
    with pytest.raises(ConfigError, match=rf"cell\.yaml: devices\.gripper.*{cause}"):
        make(gripper)
