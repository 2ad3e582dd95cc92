"""For colcon. The root pyproject.toml lists the pip dependencies."""

from setuptools import find_packages, setup

setup(
    name="wtumi_correction",
    version="0.2.0",
    packages=find_packages(),
    extras_require={"test": ["pytest"]},
    data_files=[
        ("share/ament_index/resource_index/packages", ["resource/wtumi_correction"]),
        ("share/wtumi_correction", ["package.xml"]),
    ],
)
