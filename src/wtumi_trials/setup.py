"""For colcon. The root pyproject.toml lists the pip dependencies."""

from setuptools import find_packages, setup

setup(
    name="wtumi_trials",
    version="0.2.0",
    packages=find_packages(),
    extras_require={"test": ["pytest"]},
    data_files=[
        ("share/ament_index/resource_index/packages", ["resource/wtumi_trials"]),
        ("share/wtumi_trials", ["package.xml"]),
    ],
    entry_points={
        "console_scripts": [
            "operator = wtumi_core.executables:main",
            "replay = wtumi_core.executables:main",
            "trials = wtumi_core.executables:main",
        ]
    },
)
