"""For colcon. The root pyproject.toml lists the pip dependencies."""

from setuptools import find_packages, setup

setup(
    name="wtumi_g1",
    version="0.2.0",
    packages=find_packages(),
    extras_require={"test": ["pytest"]},
    data_files=[
        ("share/ament_index/resource_index/packages", ["resource/wtumi_g1"]),
        ("share/wtumi_g1", ["package.xml"]),
    ],
    entry_points={"console_scripts": ["g1 = wtumi_core.executables:main", "legs = wtumi_core.executables:main"]},
)
