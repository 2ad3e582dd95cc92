"""Serializes a trial function with the files that it reads, for a worker that has another file system."""

import dataclasses
import io
import pickle
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import cloudpickle

from wtumi_core.errors import WtumiError
from wtumi_planner.checkpoint import WEIGHTS_FILE, PolicyCheckpoint
from wtumi_planner.onnx.templates import POLICY_TEMPLATE_FILE
from wtumi_trials.rollout.config import LocomotionConfig

# A function that recreates an object, the object's fields, and the content of its files by name.
_PersistentId = tuple[Callable[[dict[str, Any], Path], object], dict[str, Any], dict[str, bytes]]


def serialize_with_files(value: object) -> bytes:
    """Pickle `value`, including the files of each `PolicyCheckpoint` and `LocomotionConfig` that it references.

    Raises:
        WtumiError: If `value` references an object that cannot be pickled.
    """
    buffer = io.BytesIO()
    try:
        _FileEmbeddingPickler(buffer).dump(value)
    except (pickle.PicklingError, TypeError) as error:
        raise WtumiError(f"cannot send the task to the workers: {error}") from None
    return buffer.getvalue()


def run_serialized_trial(function_payload: bytes, case_payload: bytes) -> bytes:
    """Call `function_payload` with `case_payload`, both from `serialize_with_files`, and return the pickled result.

    The embedded files exist in a temporary directory for the duration of the call.
    """
    with tempfile.TemporaryDirectory(prefix="wtumi-") as directory:
        run_trial = _FileExtractingUnpickler(function_payload, Path(directory)).load()
        case = _FileExtractingUnpickler(case_payload, Path(directory)).load()
        return cloudpickle.dumps(run_trial(case))


class _FileEmbeddingPickler(cloudpickle.Pickler):
    def persistent_id(self, value: object) -> _PersistentId | None:
        if isinstance(value, PolicyCheckpoint):
            files = {WEIGHTS_FILE: value.weights_path.read_bytes()}
            template_path = value.directory / POLICY_TEMPLATE_FILE
            if template_path.is_file():
                files[POLICY_TEMPLATE_FILE] = template_path.read_bytes()
            return _restore_policy, vars(value), files
        if isinstance(value, LocomotionConfig):
            return _restore_locomotion, value._asdict(), {value.weights_path.name: value.weights_path.read_bytes()}
        return None


class _FileExtractingUnpickler(pickle.Unpickler):
    def __init__(self, payload: bytes, parent_directory: Path) -> None:
        super().__init__(io.BytesIO(payload))
        self._parent_directory = parent_directory

    def persistent_load(self, persistent_id: _PersistentId) -> object:
        restore_object, fields, files = persistent_id
        directory = Path(tempfile.mkdtemp(dir=self._parent_directory))
        for name, content in files.items():
            (directory / name).write_bytes(content)
        return restore_object(fields, directory)


def _restore_policy(fields: dict[str, Any], directory: Path) -> PolicyCheckpoint:
    return dataclasses.replace(PolicyCheckpoint(**fields), directory=directory)


def _restore_locomotion(fields: dict[str, Any], directory: Path) -> LocomotionConfig:
    return LocomotionConfig(**fields)._replace(weights_path=directory / fields["weights_path"].name)
