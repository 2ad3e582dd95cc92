"""The chest calibration of human mode, its file, and the palm poses that it gives."""

import dataclasses
import json
from pathlib import Path
from typing import Self

import numpy as np
import pinocchio as pin

from wtumi_core import geometry, names
from wtumi_core.errors import WtumiError, make_unknown_name_error
from wtumi_core.kinematics import get_transform_pad_to_link
from wtumi_core.rig import GripTac, Rig
from wtumi_core.settings import Settings, setting
from wtumi_core.signals import Array
from wtumi_core.utils.files import read_versioned_json, write_atomic
from wtumi_xr.pico.sample import HEAD, LEFT, RIGHT, TRACKER

FORMAT_VERSION = 1
# The device index of each reference: the headset on the plate, a tracker on the plate, or the headset on the head.
REFERENCES = {"plate": HEAD, "tracker": TRACKER, "head": HEAD}


@dataclasses.dataclass(frozen=True)
class ChestCalibration(Settings):
    """The content of `chest.json`: the chest pad's pose in the reference device, and each tip in its controller."""

    format: int = setting("Version of this format", FORMAT_VERSION, FORMAT_VERSION)
    reference: str = setting("The device that tracks the plate: plate, tracker or head")
    plate: tuple[float, ...] = setting("The chest pad's pose in the reference, x y z qx qy qz qw", -2, 2, length=7)
    tips: tuple[float, ...] = setting("The left and the right tip in its controller, m", -1, 1, length=6)
    up: tuple[float, ...] = setting("The vertical direction in the reference during the presses", -1, 1, length=3)
    residual_mm: float = setting("RMS distance of the presses from their taxels", 0)
    uncertainty_mm: float = setting("Expected error of a palm's position", 0)
    uncertainty_deg: float = setting("Expected error of the plate's orientation", 0)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.reference not in REFERENCES:
            raise make_unknown_name_error("reference", self.reference, REFERENCES)
        if not geometry.is_valid_pose(np.array(self.plate)):
            raise WtumiError(f"plate contains {list(self.plate[3:])}, which is not a unit quaternion")

    @classmethod
    def load(cls, path: Path) -> Self:
        """Read and validate the file at `path`, or raise WtumiError with the command that creates it."""
        with read_versioned_json(path, FORMAT_VERSION, "wtumi calibrate chest") as content:
            return cls.parse(content, "chest calibration")

    def save(self, path: Path, replace: bool) -> None:
        """Write the file at `path`. An existing file is an error unless `replace` is set."""
        write_atomic(path, json.dumps(self.as_dict(), indent=1) + "\n", replace)


def get_griptacs(rig: Rig) -> tuple[GripTac, ...]:
    """Return the left and the right GripTac of `rig`, or raise WtumiError if it has none."""
    if not rig.griptacs:
        raise WtumiError("the rig file has no griptacs section; copy that of config/rig.yaml")
    return rig.griptacs


def compute_flat_palm_error(rig: Rig, side_index: int, palm_pose: Array) -> tuple[float, Array]:
    """Test a GripTac's `palm_rpy` with a palm that lies flat on the chest pad.

    Args:
        rig: The chest pad and the GripTacs.
        side_index: 0 for the left palm, 1 for the right.
        palm_pose: The palm's (7,) tracked pose in `torso_link`.

    Returns:
        The angle by which the tracked palm is not flat, and the (3,) `palm_rpy` that would make it flat, in rad.
    """
    chest_normal = get_transform_pad_to_link(rig.pads[names.CHEST]).rotation[:, 2]
    true_normal_in_palm = -chest_normal @ pin.XYZQUATToSE3(palm_pose).rotation
    correction = pin.Quaternion.FromTwoVectors(np.array([0.0, 0.0, 1.0]), true_normal_in_palm).matrix()
    corrected_rotation = pin.rpy.rpyToMatrix(np.array(get_griptacs(rig)[side_index].palm_rpy)) @ correction
    return float(np.arccos(np.clip(true_normal_in_palm[2], -1, 1))), pin.rpy.matrixToRpy(corrected_rotation)


class PalmLocator:
    """Computes palm poses in `torso_link`. All poses come from one sample, so the headset's origin cancels.

    Attributes:
        reference_index: The index of the device that tracks the chest plate.
    """

    def __init__(self, rig: Rig, calibration: ChestCalibration) -> None:
        """Combine the chest pad and the GripTacs of `rig` with their `calibration`."""
        self.reference_index = REFERENCES[calibration.reference]
        pad_in_reference = pin.XYZQUATToSE3(geometry.normalize_quaternions(np.array(calibration.plate)))
        self._reference_in_torso = get_transform_pad_to_link(rig.pads[names.CHEST]) * pad_in_reference.inverse()
        self._palms_in_controllers = []
        for griptac, tip_in_controller in zip(get_griptacs(rig), np.reshape(calibration.tips, (2, 3)), strict=True):
            rotation = pin.rpy.rpyToMatrix(np.array(griptac.palm_rpy))
            self._palms_in_controllers.append(pin.SE3(rotation, tip_in_controller - rotation @ griptac.tip_xyz))

    def compute_torso_pose(self, tracked_poses: Array) -> Array:
        """Return the (7,) pose of `torso_link` from the headset's origin, for a sample's (4, 7) `tracked_poses`."""
        reference = pin.XYZQUATToSE3(geometry.normalize_quaternions(tracked_poses[self.reference_index]))
        return np.asarray(pin.SE3ToXYZQUAT(reference * self._reference_in_torso.inverse()))

    def compute_palm_poses(self, tracked_poses: Array) -> Array:
        """Return the (2, 7) palm poses in `torso_link`, for a sample's (4, 7) `tracked_poses`."""
        device_poses = geometry.normalize_quaternions(tracked_poses[[LEFT, RIGHT, self.reference_index]])
        *controllers, reference = map(pin.XYZQUATToSE3, device_poses)
        origin_in_torso = self._reference_in_torso * reference.inverse()
        return np.array(
            [
                pin.SE3ToXYZQUAT(origin_in_torso * controller * palm_in_controller)
                for controller, palm_in_controller in zip(controllers, self._palms_in_controllers, strict=True)
            ]
        )
