"""Solves the chest calibration from presses of the GripTacs' tips on the chest pad."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pinocchio as pin
from scipy.optimize import least_squares
from scipy.special import log_ndtr

from wtumi_core import geometry, names
from wtumi_core.errors import WtumiError
from wtumi_core.kinematics import get_transform_pad_to_link
from wtumi_core.rig import Pad, Rig
from wtumi_core.signals import Array
from wtumi_xr.human.chest_calibration import FORMAT_VERSION, REFERENCES, ChestCalibration

PRESSES_PER_HAND = 12
_MIN_PRESSES_PER_HAND = 6
_TRACKING_NOISE_M = 0.001
_TAXEL_EDGE_WIDTH_M = 1.5 * _TRACKING_NOISE_M
_MAX_PRESS_TRANSLATION_M = 0.012  # Of a controller from its mean pose during a press.
_MAX_PRESS_ROTATION_RAD = 0.08
_MAX_RESIDUAL_FACTOR = 3.0  # Times what the noise and the taxels' size explain.
_MAX_UNCERTAINTY_MM = 3.6  # With these two and the tracking noise, the palms are accurate to 5 mm.
_MAX_UNCERTAINTY_DEG = 1.2
_MAX_TORSO_TILT_RAD = math.radians(45)
_TYPICAL_PALM_POSITIONS_M = np.array([[0.0, 0.15, 0.25], [0.0, -0.15, 0.25]])  # In the chest pad's frame.

# The 12 parameters are the pad's rotation vector and position in the reference, and each tip in its controller.
_ROTATION = slice(0, 3)
_POSITION = slice(3, 6)
_TIPS = slice(6, 12)


class UnderconstrainedError(WtumiError):
    """The presses do not determine the calibration accurately enough. More presses may."""


class Press(NamedTuple):
    """One tip at rest on the chest pad.

    Attributes:
        side_index: 0 for the left tip, 1 for the right.
        point: (2,) x and y of the contact on the pad, m.
        controller_pose: (7,) pose of the controller in the reference.
        up: (3,) vertical direction in the reference.
    """

    side_index: int
    point: Array
    controller_pose: Array
    up: Array


def compute_mean_press(side_index: int, point: Array, tracked_poses: Array, reference: str) -> Press:
    """Average the samples of one press.

    Args:
        side_index: 0 for the left tip, 1 for the right.
        point: (2,) x and y of the contact on the pad, m.
        tracked_poses: (n, 4, 7) poses of all devices during the press.
        reference: A key of `REFERENCES`.

    Returns:
        The press with the controller's mean pose.

    Raises:
        WtumiError: If the controller moved relative to the reference.
    """
    pose_pairs = geometry.normalize_quaternions(tracked_poses[:, [REFERENCES[reference], side_index]])
    controller_poses = np.array([geometry.compute_relative_pose(*pose_pair) for pose_pair in pose_pairs])
    quaternions = controller_poses[:, 3:]
    quaternions *= np.copysign(1, quaternions @ quaternions[0])[:, None]  # q and -q are the same rotation.
    mean_pose = geometry.normalize_quaternions(controller_poses.mean(axis=0))
    distance, angle = geometry.compute_max_pose_error(
        controller_poses, np.broadcast_to(mean_pose, controller_poses.shape)
    )
    if distance > _MAX_PRESS_TRANSLATION_M or angle > _MAX_PRESS_ROTATION_RAD:
        raise WtumiError(
            f"the hand moved by {1e3 * distance:.0f} mm and {angle:.2f} rad during the press "
            f"(limits {1e3 * _MAX_PRESS_TRANSLATION_M:g} mm and {_MAX_PRESS_ROTATION_RAD:g} rad)"
        )
    up = pin.Quaternion(pose_pairs[0, 0, 3:]).matrix()[2]
    return Press(side_index, point, mean_pose, up)


def solve_chest_calibration(presses: Sequence[Press], rig: Rig, reference: str) -> ChestCalibration:
    """Fit the chest pad's pose and both tips. A point contact gives no rotation, so the wrists' poses must vary.

    A Gaussian least-squares fit is checked first, and then refined with a likelihood that is uniform within a taxel.

    Args:
        presses: The presses of both hands.
        rig: Provides the chest pad.
        reference: The key of `REFERENCES` that the presses were averaged with.

    Returns:
        The calibration.

    Raises:
        UnderconstrainedError: If the presses vary too little.
        WtumiError: If there are too few presses, they disagree, or the pad comes out mirrored or rotated.
    """
    _check_press_counts(presses)
    pad = rig.pads[names.CHEST]
    model = _PressModel(presses)
    half_taxel = np.array([*pad.pitch, 0.0]) / 2  # A press lies anywhere within its taxel, but on the pad's face.
    error_std = np.sqrt(half_taxel**2 / 3 + _TRACKING_NOISE_M**2)

    gaussian_fit = least_squares(
        lambda parameters: (model.compute_errors(parameters) / error_std).ravel(), model.initial_parameters
    )
    uncertainty_mm, uncertainty_deg = _estimate_uncertainty(model, gaussian_fit.x, gaussian_fit.jac)
    _check_uncertainty(uncertainty_mm, uncertainty_deg)
    _check_errors(model.compute_errors(gaussian_fit.x), error_std)

    solution = least_squares(
        lambda parameters: _compute_likelihood_residuals(model.compute_errors(parameters), half_taxel).ravel(),
        gaussian_fit.x,
    ).x
    pad_in_reference = model.get_pad_pose(solution)
    up = np.mean([press.up for press in presses], axis=0)
    _check_pad_orientation(presses, pad, pad_in_reference, up)
    return ChestCalibration(
        format=FORMAT_VERSION,
        reference=reference,
        plate=tuple(pin.SE3ToXYZQUAT(pad_in_reference)),
        tips=tuple(solution[_TIPS]),
        up=tuple(up),
        residual_mm=_compute_rms_mm(model.compute_errors(solution)),
        uncertainty_mm=uncertainty_mm,
        uncertainty_deg=uncertainty_deg,
    )


class _PressModel:
    """Predicts where each press touches the pad. The rotation parameters are relative to a linear initial estimate."""

    def __init__(self, presses: Sequence[Press]) -> None:
        self._side_indices = np.array([press.side_index for press in presses])
        self._points = np.array([[*press.point, 0.0] for press in presses])
        self._positions = np.array([press.controller_pose[:3] for press in presses])
        self._rotations = np.array([pin.Quaternion(press.controller_pose[3:]).matrix() for press in presses])

        # position + rotation tip = x x_axis + y y_axis + origin is linear in the pad's axes and origin, and the tips.
        pad_columns = np.kron(np.column_stack([self._points[:, :2], np.ones(len(presses))]), np.eye(3))
        tip_columns = [
            np.where((self._side_indices == side_index)[:, None, None], -self._rotations, 0.0).reshape(-1, 3)
            for side_index in range(2)
        ]
        solution = np.linalg.lstsq(np.hstack([pad_columns, *tip_columns]), self._positions.ravel(), rcond=None)[0]
        axes, origin_and_tips = np.split(solution, [6])
        u, _, vt = np.linalg.svd(axes.reshape(2, 3), full_matrices=False)
        x_axis, y_axis = u @ vt  # The nearest orthonormal axes.
        self._initial_rotation = np.column_stack([x_axis, y_axis, np.cross(x_axis, y_axis)])
        self.initial_parameters = np.concatenate([np.zeros(3), origin_and_tips])

    def get_pad_pose(self, parameters: Array) -> pin.SE3:
        """Return the pad's pose in the reference."""
        return pin.SE3(self._initial_rotation @ pin.exp3(parameters[_ROTATION]), parameters[_POSITION])

    def compute_errors(self, parameters: Array) -> Array:
        """Return the (n, 3) offset of each tip from its taxel, in the pad's axes, in m."""
        tips_in_controllers = parameters[_TIPS].reshape(2, 3)[self._side_indices]
        tips = self._positions + np.einsum("nij,nj->ni", self._rotations, tips_in_controllers)
        pad_pose = self.get_pad_pose(parameters)
        return np.asarray((tips - pad_pose.translation) @ pad_pose.rotation - self._points)

    def compute_palm_jacobians(self, parameters: Array) -> list[Array]:
        """Return for each press the (3, 12) Jacobian of a typical palm position, with the wrist as in that press."""
        rotation_reference_to_pad = self.get_pad_pose(parameters).rotation.T
        jacobians = []
        for side_index, controller_rotation in zip(self._side_indices, self._rotations, strict=True):
            tip_jacobians = np.zeros((2, 3, 3))
            tip_jacobians[side_index] = rotation_reference_to_pad @ controller_rotation
            rotation_jacobian = pin.skew(_TYPICAL_PALM_POSITIONS_M[side_index])
            jacobians.append(np.hstack([rotation_jacobian, -rotation_reference_to_pad, *tip_jacobians]))
        return jacobians


def _estimate_uncertainty(model: _PressModel, parameters: Array, residual_jacobian: Array) -> tuple[float, float]:
    """Return the expected error of a palm's position in mm, and of the pad's orientation in degrees."""
    covariance = np.linalg.inv(residual_jacobian.T @ residual_jacobian + 1e-6 * np.eye(len(parameters)))
    palm_variance = np.mean(
        [np.trace(jacobian @ covariance @ jacobian.T) for jacobian in model.compute_palm_jacobians(parameters)]
    )
    tip_variance = np.trace(covariance[_TIPS, _TIPS]) / 2  # In a task, the wrists rotate far beyond the presses' range.
    rotation_variance = np.trace(covariance[_ROTATION, _ROTATION])
    return 1e3 * math.sqrt(abs(palm_variance + tip_variance)), math.degrees(math.sqrt(abs(rotation_variance)))


def _compute_likelihood_residuals(errors: Array, half_taxel: Array) -> Array:
    """Return residuals whose squares are twice the negative log-likelihood: flat within a taxel, with soft edges."""
    log_likelihoods = log_ndtr((half_taxel - np.abs(errors)) / _TAXEL_EDGE_WIDTH_M)
    return np.where(half_taxel > 0, np.sqrt(-2 * log_likelihoods), errors / _TRACKING_NOISE_M)


def _compute_rms_mm(errors: Array) -> float:
    return 1e3 * math.sqrt(np.square(errors).sum(axis=1).mean())


def _check_press_counts(presses: Sequence[Press]) -> None:
    side_indices = [press.side_index for press in presses]
    for side_index, side in enumerate(names.SIDES):
        count = side_indices.count(side_index)
        if count < _MIN_PRESSES_PER_HAND:
            raise WtumiError(f"each hand needs {_MIN_PRESSES_PER_HAND} presses or more, but the {side} has {count}")


def _check_uncertainty(uncertainty_mm: float, uncertainty_deg: float) -> None:
    if uncertainty_deg > _MAX_UNCERTAINTY_DEG:
        hint = "spread them over the whole pad"
    elif uncertainty_mm > _MAX_UNCERTAINTY_MM:
        hint = "lean the wrists further"
    else:
        return
    raise UnderconstrainedError(
        f"these presses leave an uncertainty of {min(uncertainty_mm, 999):.1f} mm and {min(uncertainty_deg, 180):.1f} "
        f"degrees (limits {_MAX_UNCERTAINTY_MM:g} mm and {_MAX_UNCERTAINTY_DEG:g} degrees); {hint}"
    )


def _check_errors(errors: Array, error_std: Array) -> None:
    rms_errors = np.sqrt(np.square(errors).mean(axis=0))
    if (rms_errors > _MAX_RESIDUAL_FACTOR * error_std).any():
        raise WtumiError(
            f"the presses disagree by {_compute_rms_mm(errors):.0f} mm; use the hand that is asked for, and check that "
            "the reference cannot move against the plate, and the chest's pitch in the rig"
        )


def _check_pad_orientation(presses: Sequence[Press], pad: Pad, pad_in_reference: pin.SE3, up: Array) -> None:
    """Check that the controllers were in front of the pad, and that the torso was upright."""
    is_in_front = np.mean([pad_in_reference.actInv(press.controller_pose[:3])[2] for press in presses]) > 0
    up_in_torso = get_transform_pad_to_link(pad).rotation @ pad_in_reference.rotation.T @ up
    is_upright = up_in_torso[2] > math.cos(_MAX_TORSO_TILT_RAD)
    if not (is_in_front and is_upright):
        raise WtumiError(
            "the chest pad comes out mirrored or turned; stand upright, and run: wtumi calibrate pads --replace"
        )
