"""Identifies the software that determines a trial's result. This module needs only the standard library."""

import functools
import hashlib
import importlib.metadata
import importlib.util
import platform
from collections.abc import Iterable
from pathlib import Path

_PACKAGES = (
    "wtumi",
    "wtumi_admittance",
    "wtumi_core",
    "wtumi_correction",
    "wtumi_data",
    "wtumi_force",
    "wtumi_g1",
    "wtumi_joint",
    "wtumi_planner",
    "wtumi_sim",
    "wtumi_trials",
)
# Source files and ONNX templates. The content of `config/` and the bundled policies are sent with each batch.
_HASHED_SUFFIXES = (".py", ".zip")
_DISTRIBUTIONS = ("daqp", "example-robot-data", "mujoco", "numpy", "onnx", "onnxruntime", "pin", "scipy")


@functools.cache
def compute_fingerprint() -> dict[str, str]:
    """Return the version of each component by name. It is cached, because imported modules outlive their files.

    The version of wtumi is a digest of its source, because all commits between two releases share a version number.
    """
    return {
        "wtumi source": hash_packages(_PACKAGES),
        "CPU architecture": platform.machine(),
        **{name: _get_distribution_version(name) for name in _DISTRIBUTIONS},
    }


def hash_packages(package_names: Iterable[str]) -> str:
    """Return a short digest of the source of `package_names`, which is independent of the installation's path."""
    digest = hashlib.sha256()
    for package_name in package_names:
        spec = importlib.util.find_spec(package_name)
        if spec is None or spec.origin is None:
            continue
        directory = Path(spec.origin).parent
        for path in sorted(directory.rglob("*")):
            if path.suffix in _HASHED_SUFFIXES and path.is_file():
                digest.update(f"{package_name}/{path.relative_to(directory)}\0".encode())
                digest.update(path.read_bytes())
    return digest.hexdigest()[:12]


def _get_distribution_version(name: str) -> str:
    try:
        return importlib.metadata.version(name)
    except importlib.metadata.PackageNotFoundError:
        return "(not installed)"
