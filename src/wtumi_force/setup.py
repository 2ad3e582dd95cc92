"""For colcon. The root pyproject.toml lists the pip dependencies."""

from setuptools import setup

setup(
    name="wtumi_force",
    version="0.2.0",
    packages=["wtumi_force"],
    extras_require={"test": ["pytest"]},
    data_files=[
        ("share/ament_index/resource_index/packages", ["resource/wtumi_force"]),
        ("share/wtumi_force", ["package.xml"]),
    ],
    entry_points={"console_scripts": ["force = wtumi_core.executables:main"]},
)
