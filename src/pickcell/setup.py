from setuptools import find_packages, setup

setup(
    name="pickcell",
    version="0.1.0",
    packages=find_packages(),
    data_files=[
        ("share/ament_index/resource_index/packages", ["resource/pickcell"]),
        ("share/pickcell", ["package.xml"]),
    ],
    # Every file beside the code, as in the wheel: models, tools and the operator page.
    package_data={"pickcell": ["**/*"]},
    exclude_package_data={"pickcell": ["*.pyc"]},
    entry_points={"console_scripts": ["pickcell = pickcell.cli.main:main"]},
)
