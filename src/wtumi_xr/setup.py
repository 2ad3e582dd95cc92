"""For colcon. The root pyproject.toml lists the pip dependencies."""

from setuptools import find_packages, setup

setup(
    name="wtumi_xr",
    version="0.2.0",
    packages=find_packages(),
    extras_require={"test": ["pytest"]},
    data_files=[
        ("share/ament_index/resource_index/packages", ["resource/wtumi_xr"]),
        ("share/wtumi_xr", ["package.xml"]),
    ],
    entry_points={"console_scripts": ["xr = wtumi_core.executables:main", "human = wtumi_core.executables:main"]},
)
