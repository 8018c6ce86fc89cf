import runpy
from pathlib import Path

from setuptools import find_packages, setup

STAGES = runpy.run_path(str(Path(__file__).resolve().parents[1] / "pickcell/pickcell/core/stages.py"))["STAGES"]
MODULES = dict.fromkeys(STAGES, "stage")
MODULES |= {name: name for name in ("sync", "detect", "pick", "guard", "monitor", "mock_hardware", "describe")}

setup(
    name="pickcell_nodes",
    version="0.1.0",
    packages=find_packages(),
    data_files=[
        ("share/ament_index/resource_index/packages", ["resource/pickcell_nodes"]),
        ("share/pickcell_nodes", ["package.xml"]),
    ],
    entry_points={"console_scripts": [f"{name} = pickcell_nodes.{module}:main" for name, module in MODULES.items()]},
)
