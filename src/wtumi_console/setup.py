"""For colcon. The root pyproject.toml lists the pip dependencies."""

from setuptools import find_packages, setup

setup(
    name="wtumi_console",
    version="0.2.0",
    packages=find_packages(),
    extras_require={"test": ["pytest"]},
    data_files=[
        ("share/ament_index/resource_index/packages", ["resource/wtumi_console"]),
        ("share/wtumi_console", ["package.xml"]),
    ],
    entry_points={"console_scripts": ["console = wtumi_core.executables:main"]},
)
