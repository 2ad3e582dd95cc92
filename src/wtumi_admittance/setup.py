"""For colcon. The root pyproject.toml lists the pip dependencies."""

from setuptools import setup

setup(
    name="wtumi_admittance",
    version="0.2.0",
    packages=["wtumi_admittance"],
    extras_require={"test": ["pytest"]},
    data_files=[
        ("share/ament_index/resource_index/packages", ["resource/wtumi_admittance"]),
        ("share/wtumi_admittance", ["package.xml"]),
    ],
    entry_points={"console_scripts": ["admittance = wtumi_core.executables:main"]},
)
