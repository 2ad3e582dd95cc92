"""The optional dependencies, and the error for a missing one. This module needs only the standard library."""

import importlib.util

from wtumi_core.errors import WtumiError

_SIM_MODULES = ("mujoco", "gymnasium", "loky", "trimesh", "fast_simplification")
# The top-level modules that each extra of pyproject.toml installs. An extra is listed after those that it includes.
MODULES_BY_EXTRA = {
    "sim": _SIM_MODULES,
    "video": ("av", *_SIM_MODULES),
    "train": ("torch", "accelerate", "dtaidistance", "tensorboard", "onnxscript"),
    "export": ("pyarrow",),
    "console": ("viser", *_SIM_MODULES),
    "cluster": ("distributed", *_SIM_MODULES),
    "pico": ("xrobotoolkit_sdk", "grpc"),
    "g1": ("cyclonedds",),
    "bench": ("mink", "pink"),
}
MISSING_ROS_MESSAGE = "this needs ROS 2; source your installation, or install wtumi[standalone]"


def require_extras(*extras: str) -> None:
    """Check that every module of `extras` is installed, without importing any.

    Args:
        *extras: Keys of `MODULES_BY_EXTRA`.

    Raises:
        WtumiError: A module is missing. The message gives one command that installs all the incomplete extras.
    """
    missing_module_by_extra: dict[str, str] = {}
    for extra in extras:
        for module_name in MODULES_BY_EXTRA[extra]:
            if not _is_installed(module_name):
                missing_module_by_extra.setdefault(extra, module_name)
    if missing_module_by_extra:
        raise WtumiError(_format_install_hint(missing_module_by_extra))


def require_module(module_name: str) -> None:
    """Check that `module_name` is installed, for a function that needs only this one module of an extra.

    Raises:
        WtumiError: The module is missing.
    """
    if not _is_installed(module_name):
        raise WtumiError(describe_missing_extra(module_name) or f"the module {module_name} is not installed")


def require_ros() -> None:
    """Raise `WtumiError` unless rclpy is installed."""
    if not _is_installed("rclpy"):
        raise WtumiError(MISSING_ROS_MESSAGE)


def describe_missing_extra(module_name: str) -> str | None:
    """Return one line that says how to install `module_name`, or None if no extra provides it."""
    top_level_name = module_name.partition(".")[0]
    for extra, module_names in MODULES_BY_EXTRA.items():
        if top_level_name in module_names:
            return _format_install_hint({extra: top_level_name})
    return None


def _is_installed(module_name: str) -> bool:
    return importlib.util.find_spec(module_name) is not None


def _format_install_hint(missing_module_by_extra: dict[str, str]) -> str:
    module_names = " and ".join(dict.fromkeys(missing_module_by_extra.values()))
    make_targets = " ".join(missing_module_by_extra)
    pip_extras = ",".join(missing_module_by_extra)
    return f"this needs {module_names}; in the clone, run `make {make_targets}` or `pip install '.[{pip_extras}]'`"
