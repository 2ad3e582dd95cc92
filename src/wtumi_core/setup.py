"""For colcon. The root pyproject.toml lists the pip dependencies."""

from setuptools import find_packages, setup

setup(
    name="wtumi_core",
    version="0.2.0",
    packages=find_packages(),
    package_data={"wtumi_core": ["config/*"]},
    extras_require={"test": ["pytest"]},
    data_files=[
        ("share/ament_index/resource_index/packages", ["resource/wtumi_core"]),
        ("share/wtumi_core", ["package.xml"]),
    ],
)
