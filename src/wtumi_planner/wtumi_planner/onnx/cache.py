"""Caches the runnable ONNX models of policies.

The key of an entry covers the weights, the template, the conversion code and the ONNX Runtime version, so an entry
is never stale. The conversion libraries are slow to import, so they are imported only on a cache miss.
"""

import hashlib
import platform
import tempfile
from collections.abc import Callable
from pathlib import Path

import onnxruntime
from filelock import FileLock

from wtumi_core.utils.files import compute_sha256, get_user_directory
from wtumi_planner import models
from wtumi_planner.checkpoint import PolicyCheckpoint
from wtumi_planner.onnx.templates import POLICY_TEMPLATE_FILE, find_template, get_template_name

_MANY_FLOW_STEPS = 5  # From this count, the steps save more than `condition` spends to prepare them.


def prepare_onnx_models(policy: PolicyCheckpoint, precision: str = "fp32", flow_steps: int = 1) -> Path:
    """Return the cache directory with the ONNX files of a policy, creating them if necessary.

    Args:
        policy: The policy to run.
        precision: fp32 or int8.
        flow_steps: The number of denoising steps to optimize for. The models are valid for any number.

    Raises:
        WtumiError: If the weights do not match the architecture in `policy.json`.
        ModuleNotFoundError: If the policy has no template, and torch is not installed to export one.
    """
    template_path = find_template(policy) or _export_missing_template(policy)
    has_many_steps = precision == "fp32" and flow_steps >= _MANY_FLOW_STEPS

    def write_models(directory: Path) -> None:
        from wtumi_planner.onnx.weight_loading import write_onnx_models

        write_onnx_models(policy, template_path, directory, precision, has_many_steps)

    variant = f"{precision} {has_many_steps} {platform.machine()} {onnxruntime.__version__}"
    key = f"{compute_sha256(template_path)} {policy.weights_sha256} {variant}"
    return _get_or_create_entry(key, write_models)


def _export_missing_template(policy: PolicyCheckpoint) -> Path:
    """Export a template into the cache, where all policies of the same architecture share it."""

    def write_template(directory: Path) -> None:
        from wtumi_planner.onnx.export import export_template

        (directory / POLICY_TEMPLATE_FILE).write_bytes(export_template(policy.model, policy.task.walks))

    key = f"{get_template_name(policy.model, policy.task.walks)} {_hash_sources(Path(models.__file__).parent)}"
    return _get_or_create_entry(key, write_template) / POLICY_TEMPLATE_FILE


def _hash_sources(package_directory: Path) -> str:
    return " ".join(compute_sha256(path) for path in sorted(package_directory.glob("*.py")))


def _get_or_create_entry(key: str, write_files: Callable[[Path], None]) -> Path:
    """Return the directory of `key`. On a miss, `write_files` fills it, and it appears only when it is complete."""
    digest = hashlib.sha256(f"{key} {_hash_sources(Path(__file__).parent)}".encode()).hexdigest()
    directory = get_user_directory("cache") / "onnx" / digest[:32]
    if directory.is_dir():
        return directory
    directory.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(directory.with_suffix(".lock")):  # Of several concurrent processes, one writes and the others wait.
        if not directory.is_dir():
            with tempfile.TemporaryDirectory(dir=directory.parent) as temporary_directory:
                staging_directory = Path(temporary_directory, "entry")
                staging_directory.mkdir()
                write_files(staging_directory)
                staging_directory.rename(directory)
    return directory
