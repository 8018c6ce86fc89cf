from setuptools import find_packages, setup

PROGRAMS = ("sync", "detect", "size", "barcode", "classify", "pick", "monitor", "describe")

setup(
    name="pickcell_nodes",
    version="0.1.0",
    packages=find_packages(),
    data_files=[
        ("share/ament_index/resource_index/packages", ["resource/pickcell_nodes"]),
        ("share/pickcell_nodes", ["package.xml"]),
    ],
    entry_points={"console_scripts": [f"{name} = pickcell_nodes.{name}:main" for name in PROGRAMS]},
)
