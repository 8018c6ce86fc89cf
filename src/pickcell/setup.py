from setuptools import find_packages, setup

setup(
    name="pickcell",
    version="0.1.0",
    packages=find_packages(),
    data_files=[
        ("share/ament_index/resource_index/packages", ["resource/pickcell"]),
        ("share/pickcell", ["package.xml"]),
    ],
    package_data={"pickcell": ["py.typed", "models/*", "goods/*.yaml"]},
    entry_points={"console_scripts": ["pickcell = pickcell.cli.main:main"]},
)
