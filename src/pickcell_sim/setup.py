from setuptools import find_packages, setup

setup(
    name="pickcell_sim",
    version="0.1.0",
    packages=find_packages(),
    data_files=[
        ("share/ament_index/resource_index/packages", ["resource/pickcell_sim"]),
        ("share/pickcell_sim", ["package.xml"]),
    ],
    entry_points={"console_scripts": ["simulator = pickcell_sim.demo:main"]},
)
