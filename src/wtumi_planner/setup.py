"""For colcon. The root pyproject.toml lists the pip dependencies."""

from setuptools import find_packages, setup

setup(
    name="wtumi_planner",
    version="0.2.0",
    packages=find_packages(),
    package_data={"wtumi_planner": ["onnx/graphs/*", "policies/*/*"]},
    extras_require={"test": ["pytest"]},
    data_files=[
        ("share/ament_index/resource_index/packages", ["resource/wtumi_planner"]),
        ("share/wtumi_planner", ["package.xml"]),
    ],
    entry_points={"console_scripts": ["planner = wtumi_core.executables:main"]},
)
