"""A policy on disk, which is a directory with `policy.json` and `weights.safetensors`. Nothing is pickled."""

import dataclasses
import json
from pathlib import Path
from typing import Any

import pydantic

from wtumi_core.errors import WtumiError
from wtumi_core.rig import Rig, find_first_mismatch
from wtumi_core.settings import Settings, setting
from wtumi_core.utils.files import read_checkpoint_metadata, read_versioned_json
from wtumi_core.validation import validate
from wtumi_planner.config import POSE_SIZE, ModelConfig
from wtumi_planner.migrations import EXPORT_FORMAT, POLICY_FORMAT, migrate_export_metadata, migrate_policy_metadata

METADATA_FILE = "policy.json"
WEIGHTS_FILE = "weights.safetensors"
TRAINING_STATE_FILE = "training_state.safetensors"  # present only while training is unfinished
EXPORT_METADATA_FILE = "meta/wtumi.json"  # in a LeRobot export
BUNDLED_POLICIES_DIRECTORY = Path(__file__).with_name("policies")
_MIN_GRASP_FORCE_N = 2.0  # above the sensor noise
_MAX_GRASP_FORCE_N = 18.0  # within the calibrated range


@dataclasses.dataclass(frozen=True)
class NormalizationStats(Settings):
    """The offsets and scales that normalize the network's inputs and outputs, fitted to the training data."""

    image_scale: tuple[float, ...] = setting("The count that is normalized to 1, for each pad", 1e-9, length=3)
    touch: bool = setting("Whether the network receives the tactile images")
    pose_mean: tuple[float, ...] = setting("Mean of the measured pose vectors", length=POSE_SIZE)
    pose_scale: tuple[float, ...] = setting("Standard deviation of the measured pose vectors", 1e-9, length=POSE_SIZE)
    action_mean: tuple[float, ...] = setting("Mean of the target pose vectors", length=POSE_SIZE)
    action_scale: tuple[float, ...] = setting("Standard deviation of the target pose vectors", 1e-9, length=POSE_SIZE)


@dataclasses.dataclass(frozen=True)
class TaskMetadata(Settings):
    """A policy's task, its sensors and its initial grasp."""

    name: str = setting("The task of the demonstrations")
    pads: tuple[str, ...] = setting("The pads that provide the left, right and chest images", length=3)
    grids: tuple[int, ...] = setting("The number of rows and of columns of each pad", 1, length=6)
    grasp_poses: tuple[float, ...] = setting("The mean of the demonstrations' first targets", length=14)
    grasp_force: float = setting("The median of the demonstrations' first forces, N", 0)
    walks: bool = setting("Whether the policy predicts the base velocity")

    @property
    def prompt(self) -> str:
        """The instruction for a language-conditioned model, both in training and when it is served."""
        return self.name.removesuffix(".py").replace("_", " ").lower() or "manipulate the object"


class _ExportSchema(pydantic.BaseModel):
    """The content of `meta/wtumi.json` at the current format."""

    task: TaskMetadata
    statistics: NormalizationStats
    setup: dict[str, Any]


class _PolicySchema(_ExportSchema):
    """The content of `policy.json` at the current format."""

    model: ModelConfig
    training: dict[str, Any]
    weights_sha256: str


@dataclasses.dataclass(frozen=True)
class PolicyMetadata:
    """What the control stack must know about a policy, whether it runs locally or on a server.

    Attributes:
        directory: The directory from which the policy was loaded.
        task: The task, sensors and initial grasp.
        statistics: The normalization of inputs and outputs.
        setup: The origin, gains, rig and admittance parameters, as far as all demonstrations recorded them.
    """

    directory: Path
    task: TaskMetadata
    statistics: NormalizationStats
    setup: dict[str, Any]

    @property
    def identity(self) -> dict[str, str]:
        """The values that identify the policy in sessions and recordings."""
        raise NotImplementedError

    @property
    def admittance(self) -> dict[str, Any] | None:
        """The admittance parameters of the demonstrations' task, or None if they recorded none."""
        admittance = self.setup.get("admittance")
        return admittance if isinstance(admittance, dict) else None

    def check_robot_compatibility(self, rig: Rig, origin: str) -> None:
        """Raise WtumiError if `rig` or `origin` is known to differ from that of the demonstrations."""
        grids = tuple(size for pad in self.task.pads if pad in rig.pads for size in rig.pads[pad].grid)
        mismatch = find_first_mismatch(rig.get_setup(origin), self.setup)
        if not mismatch:
            mismatch = find_first_mismatch(grids, self.task.grids, f"the grid of {', '.join(self.task.pads)}")
        if mismatch:
            raise WtumiError(f"this robot differs from the one that {self.directory} was trained for: {mismatch}")

    def get_grasp_parameters(self) -> dict[str, Any]:
        """Return the joint controller's parameters that reproduce the demonstrations' initial grasp."""
        return make_grasp_parameters(list(self.task.grasp_poses), self.task.grasp_force)


@dataclasses.dataclass(frozen=True)
class PolicyCheckpoint(PolicyMetadata):
    """The metadata of a policy that `wtumi train` wrote. The weights stay on disk.

    Attributes:
        model: The architecture and the inference defaults.
        training: The hyperparameters, final losses and held-out errors, for information only.
        weights_sha256: The hash of the weights file.
    """

    model: ModelConfig
    training: dict[str, Any]
    weights_sha256: str

    @property
    def identity(self) -> dict[str, str]:
        """The task and the hash of the weights."""
        return {"task": self.task.name, "weights_sha256": self.weights_sha256}

    @property
    def weights_path(self) -> Path:
        """The path of the safetensors file."""
        return self.directory / WEIGHTS_FILE

    @classmethod
    def load(cls, directory: Path) -> "PolicyCheckpoint":
        """Read the policy in `directory`, which any release may have written.

        Raises:
            WtumiError: If `policy.json` is missing, invalid or too new, or if the weights do not have its hash.
        """
        path = directory / METADATA_FILE
        with read_checkpoint_metadata(
            path, directory / WEIGHTS_FILE, POLICY_FORMAT, "policy", "wtumi train"
        ) as content:
            metadata = validate(_PolicySchema, migrate_policy_metadata(content), str(path))
        return cls(directory=directory, **dict(metadata))

    def save(self) -> None:
        """Write `policy.json` at the current format."""
        content = {
            "format": POLICY_FORMAT,
            "task": self.task.as_dict(),
            "statistics": self.statistics.as_dict(),
            "setup": self.setup,
            "model": self.model.as_dict(),
            "training": self.training,
            "weights_sha256": self.weights_sha256,
        }
        (self.directory / METADATA_FILE).write_text(json.dumps(content, indent=1) + "\n")


@dataclasses.dataclass(frozen=True)
class RemotePolicyMetadata(PolicyMetadata):
    """The metadata of a model that another project trained on a LeRobot export, and serves.

    Attributes:
        server: The address of the model server.
    """

    server: str

    @property
    def identity(self) -> dict[str, str]:
        """The task and the server."""
        return {"task": self.task.name, "server": self.server}

    @classmethod
    def load(cls, directory: Path, server: str) -> "RemotePolicyMetadata":
        """Read the metadata that `wtumi data export` wrote into `directory`, for the model at `server`.

        Raises:
            WtumiError: If the metadata is missing, invalid or too new.
        """
        path = directory / EXPORT_METADATA_FILE
        older_versions = tuple(range(1, EXPORT_FORMAT))
        with read_versioned_json(path, EXPORT_FORMAT, "wtumi data export", older_versions=older_versions) as content:
            metadata = validate(_ExportSchema, migrate_export_metadata(content))
        return cls(directory=directory, server=server, **dict(metadata))


def load_policy_metadata(directory: Path, server: str = "") -> PolicyMetadata:
    """Load the trained policy in `directory`, or with a `server`, the metadata of the export in `directory`.

    Raises:
        WtumiError: If the directory is not of the type that `server` implies, or if its content is invalid.
    """
    is_export = (directory / EXPORT_METADATA_FILE).exists()
    if server and not is_export:
        raise WtumiError(
            f"a server needs the directory that `wtumi data export` wrote for its model, "
            f"but {directory} has no {EXPORT_METADATA_FILE}"
        )
    if is_export and not server:
        raise WtumiError(f"{directory} is an export; also name the server that runs the model trained on it")
    return RemotePolicyMetadata.load(directory, server) if server else PolicyCheckpoint.load(directory)


def make_grasp_parameters(targets: list[float], force: float) -> dict[str, Any]:
    """Return the joint controller's parameters for a grasp.

    Args:
        targets: The poses of both palms, as 14 values.
        force: The grasp force in N, which is clamped to the range that the pads measure reliably.
    """
    return {"grasp_poses": targets, "grasp_force": min(max(force, _MIN_GRASP_FORCE_N), _MAX_GRASP_FORCE_N)}
