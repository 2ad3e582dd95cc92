"""For colcon. The root pyproject.toml lists the pip dependencies."""

from setuptools import find_packages, setup

setup(
    name="wtumi_data",
    version="0.2.0",
    packages=find_packages(),
    package_data={"wtumi_data": ["reporting/*.jinja"]},
    extras_require={"test": ["pytest"]},
    data_files=[
        ("share/ament_index/resource_index/packages", ["resource/wtumi_data"]),
        ("share/wtumi_data", ["package.xml"]),
    ],
    entry_points={"console_scripts": ["episodes = wtumi_core.executables:main"]},
)
