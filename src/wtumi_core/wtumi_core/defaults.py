"""Paths of the files in `config/`, which hold every default value."""

import functools
from pathlib import Path
from typing import Any

CONFIG_DIRECTORY = Path(__file__).with_name("config")
RIG_FILE = CONFIG_DIRECTORY / "rig.yaml"
LEGS_FILE = CONFIG_DIRECTORY / "legs.yaml"
PARAMETER_FILE = CONFIG_DIRECTORY / "parameters.yaml"


def get_default_parameters(section: str) -> dict[str, Any]:
    """Return the values of one `section` of `config/parameters.yaml`, such as "joint"."""
    return dict(_read_parameter_file()[f"/**/{section}"]["ros__parameters"])


@functools.cache
def _read_parameter_file() -> dict[str, Any]:
    from wtumi_core.utils.yaml_files import read_yaml  # `wtumi stop` needs only the paths, and PyYAML loads slowly.

    return read_yaml(PARAMETER_FILE)
