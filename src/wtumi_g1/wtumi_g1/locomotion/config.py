"""The legs file, which configures a lower-body policy, and the download of that policy's weights."""

import dataclasses
import hashlib
import http.client
import re
import urllib.request
from pathlib import Path

import numpy as np

from wtumi_core.errors import WtumiError
from wtumi_core.settings import Settings, check_keys, setting
from wtumi_core.signals import Array, JointCommand
from wtumi_core.utils.files import compute_sha256, get_user_directory, write_atomic
from wtumi_core.utils.yaml_files import read_yaml

FORMAT = 1
OBSERVATION_TERMS = (
    "last_action",
    "gyro",
    "gravity",
    "position",
    "speed",
    "velocity",
    "yaw_rate",
    "walking",
    "height",
    "waist_target",
    "arm_target",
    "phase_sin",
    "phase_cos",
)
_MAX_DOWNLOAD_BYTES = 200_000_000
_SOCKET_TIMEOUT_S = 30.0


@dataclasses.dataclass(frozen=True)
class LocomotionPolicyConfig(Settings):
    """The content of a legs file. The keys of its `observation` become `terms`, and their values `scales`."""

    format: int = setting("Version of the file format", FORMAT, FORMAT)
    url: str = setting("URL at which the authors publish the ONNX file")
    sha256: str = setting("SHA-256 of the ONNX file")
    mode_machines: tuple[int, ...] = setting("mode_machine values of the G1 builds that the policy may balance", 0, 255)
    terms: tuple[str, ...] = setting("Terms of one frame of the observation, in order")
    scales: tuple[float, ...] = setting("Scale factor of each term")
    history: int = setting("Number of frames in an observation", 1, 100)
    action_scale: float = setting("Joint offset for an output of 1, rad", 0, 2)
    stance: tuple[float, ...] = setting("Leg and waist positions for an output of 0, rad", -3, 3, length=15)
    kp: tuple[float, ...] = setting("Stiffness of the leg and waist joints, N m/rad", 1, 500, length=15)
    kd: tuple[float, ...] = setting("Damping of the leg and waist joints, N m s/rad", 0.01, 20, length=15)
    height: float = setting("Commanded height of the pelvis, m", 0.3, 0.85)
    gait_period: float = setting("Period of the phase terms, s", 0.2, 3)
    sees_arms: bool = setting("Whether the observation has the arms' values, instead of zeros")
    heading_gain: float = setting("Yaw rate for each radian of heading error, 1/s", 0, 10)
    upright_gain: float = setting("Waist pitch rate for each radian of torso pitch, 1/s", 0, 10)

    @classmethod
    def load(cls, path: Path) -> "LocomotionPolicyConfig":
        """Read the legs file at `path`, or raise a `WtumiError` that names the file and the invalid key."""
        content = read_yaml(path)
        file_keys = [name for name in cls.get_specs() if name not in ("terms", "scales")] + ["observation"]
        required_keys = [key for key in file_keys if key != "mode_machines"]
        try:
            values = check_keys(content, file_keys, required_keys)
            values.setdefault("mode_machines", [])  # such a policy runs in simulation, but on no real robot
            observation = check_keys(values.pop("observation"), OBSERVATION_TERMS, required=[])
            config = cls(**values, terms=tuple(observation), scales=tuple(observation.values()))
            if not re.fullmatch("[0-9a-fA-F]{64}", config.sha256):
                raise WtumiError(f"sha256 is {config.sha256!r}; it must be 64 hexadecimal digits")
        except WtumiError as error:
            raise WtumiError(f"{path}: {error}") from None
        return dataclasses.replace(config, sha256=config.sha256.lower())

    @property
    def cache_path(self) -> Path:
        """The file in which `fetch_weights` stores the weights."""
        return get_user_directory("cache") / "legs" / f"{self.sha256}.onnx"

    def make_joint_command(self, positions: Array | None = None) -> JointCommand:
        """Return the command that holds the legs and the waist at (15,) `positions` (rad), by default the stance."""
        if positions is None:
            positions = np.array(self.stance)
        return JointCommand(positions, kp=np.array(self.kp), kd=np.array(self.kd), torque=np.zeros(len(positions)))

    def find_weights(self, weights_path: Path | None) -> Path:
        """Locate and verify the ONNX file.

        Args:
            weights_path: The user's copy of the file, or None for the one that `fetch_weights` has downloaded.

        Returns:
            The absolute path of the file.

        Raises:
            WtumiError: If the file does not exist, or its hash is not `sha256`.
        """
        path = (weights_path or self.cache_path).absolute()
        if not path.is_file():
            if weights_path:
                raise WtumiError(f"{path} does not exist")
            raise WtumiError("the lower-body policy has not been downloaded; run: wtumi fetch")
        if compute_sha256(path) != self.sha256:
            raise WtumiError(f"{path} is not the policy that the legs file describes: its SHA-256 differs")
        return path

    def fetch_weights(self) -> Path:
        """Download the ONNX file from `url`, unless the cache has it.

        Returns:
            The path of the file in the cache.

        Raises:
            WtumiError: If the download fails, or its hash is not `sha256`. Nothing is stored then.
        """
        if self.cache_path.is_file() and compute_sha256(self.cache_path) == self.sha256:
            return self.cache_path
        try:
            with urllib.request.urlopen(self.url, timeout=_SOCKET_TIMEOUT_S) as response:
                content = response.read(_MAX_DOWNLOAD_BYTES)
        except (OSError, ValueError, http.client.HTTPException) as error:
            raise WtumiError(f"cannot download {self.url} ({error}); get it another way, and give its path") from None
        if hashlib.sha256(content).hexdigest() != self.sha256:
            raise WtumiError(f"{self.url} is not the policy that the legs file describes: its SHA-256 differs")
        write_atomic(self.cache_path, content, replace=True)
        return self.cache_path
