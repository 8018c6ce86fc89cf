"""Makes the driver that the cell file chooses."""

from pkgutil import resolve_name
from typing import Any

from pydantic import ValidationError
from rclpy.node import Node

from pickcell.config.cell import Cell
from pickcell.config.yaml_files import Section, explain
from pickcell.core.errors import ConfigError
from pickcell.devices.drivers import driver_of


def make_device(kind: str, node: Node, cell: Cell) -> Any:
    """A driver is made from the node and the cell. One with a `Settings` schema also gets its keys of the cell file."""
    driver, settings = load_driver(kind, cell)
    return driver(node, cell) if type(settings) is Section else driver(node, cell, settings)


def load_driver(kind: str, cell: Cell) -> tuple[Any, Section]:
    device = cell.device(kind)
    where = f"{cell.path}: devices.{kind}"
    try:
        driver = resolve_name(driver_of(cell, kind))
    except ModuleNotFoundError as error:
        raise ConfigError(f"{where}: {device.type} needs the package {error.name}, which is not installed") from None
    schema = getattr(driver, "Settings", Section)
    try:
        settings = schema.model_validate(device.model_extra, context={"file": cell.path})
    except ValidationError as error:
        raise ConfigError(f"{where}: {explain(error)}") from None
    return driver, settings
