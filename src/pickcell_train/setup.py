from setuptools import find_packages, setup

setup(
    name="pickcell_train",
    version="0.1.0",
    packages=find_packages(),
    data_files=[
        ("share/ament_index/resource_index/packages", ["resource/pickcell_train"]),
        ("share/pickcell_train", ["package.xml"]),
    ],
    entry_points={
        "console_scripts": ["pickcell-train = pickcell_train.cli.main:main"],
        "pickcell.commands": ["training = pickcell_train.cli.site:app"],
    },
)
