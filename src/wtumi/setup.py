"""For colcon. The root pyproject.toml lists the pip dependencies."""

from pathlib import Path

from setuptools import find_packages, setup

setup(
    name="wtumi",
    version="0.2.0",
    packages=find_packages(),
    package_data={"wtumi": ["py.typed"]},
    extras_require={"test": ["pytest"]},
    data_files=[
        ("share/ament_index/resource_index/packages", ["resource/wtumi"]),
        ("share/wtumi", ["package.xml"]),
        ("share/wtumi/launch", [str(path) for path in Path("launch").glob("*.launch.py")]),
        ("share/wtumi/config", [str(path) for path in Path("config").iterdir()]),
    ],
    entry_points={
        "console_scripts": [
            "wtumi = wtumi_core.executables:main",
            "describe = wtumi_core.executables:main",
        ]
    },
)
