"""Held-out errors of a learned correction and of its two baselines, computed from recordings alone."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from wtumi_core.kinematics import ArmKinematics
from wtumi_core.rig import Rig
from wtumi_core.signals import Array
from wtumi_correction import offsets
from wtumi_correction.learning.dataset import CorrectionDataset, Example
from wtumi_correction.learning.network import OffsetNetwork
from wtumi_correction.stiffness import StiffnessModel
from wtumi_joint.ik import InverseKinematics
from wtumi_joint.settings import JointSettings
from wtumi_joint.trajectory_ik import solve_trajectory

_TargetFunction = Callable[[Example], Array]


def compute_normal_stiffness(rig: Rig, joint_settings: JointSettings, hand_poses: Array) -> Array:
    """Compute the Cartesian stiffness of each palm along its normal.

    Args:
        rig: The robot, with its proportional gains.
        joint_settings: The settings of the inverse kinematics.
        hand_poses: (n, 2, 7) palm poses in the torso frame.

    Returns:
        (n, 2) stiffnesses in N/m.
    """
    kinematics = ArmKinematics(rig)
    joint_positions = solve_trajectory(InverseKinematics(rig, joint_settings), hand_poses)
    normal_jacobians = [kinematics.compute_normal_jacobian(q) for q in joint_positions]
    return 1 / (np.square(normal_jacobians) / rig.kp).sum(axis=2)


def evaluate_correction(
    network: OffsetNetwork, dataset: CorrectionDataset, rig: Rig, joint_settings: JointSettings
) -> dict[str, Any]:
    """Compare a trained network with the stiffness model and with the best constant offset.

    Args:
        network: The trained network.
        dataset: The dataset on which it was trained.
        rig: The robot.
        joint_settings: The settings of the inverse kinematics.

    Returns:
        `constant_offset_m`, the mean normal offset of the training examples, and `held_out`, the RMS errors of each
        method. An error is omitted if no example for it was held out.
    """
    normal_offsets = [example.offsets[example.valid_mask][:, 2] for example in dataset.training]
    constant_offset_m = float(np.concatenate(normal_offsets).mean())
    stiffness_model = StiffnessModel(rig, joint_settings)
    methods: dict[str, _TargetFunction] = {
        "learned": lambda example: network.predict_targets(example.arrays, example.inputs)[0],
        "stiffness": lambda example: stiffness_model.compute_targets(example.arrays),
        "constant": lambda example: offsets.compute_constant_targets(
            example.arrays.measured, example.arrays.forces, constant_offset_m
        ),
    }
    stiffnesses = [
        compute_normal_stiffness(rig, joint_settings, offsets.smooth_poses(example.arrays.measured))
        for example in dataset.held_out_teleop
    ]
    held_out = {name: _evaluate_method(method, dataset, stiffnesses) for name, method in methods.items()}
    if dataset.held_out:
        held_out["learned"]["mode_accuracy"] = _compute_mode_accuracy(network, dataset.held_out)
    return {"constant_offset_m": constant_offset_m, "held_out": held_out}


def _evaluate_method(
    compute_targets: _TargetFunction, dataset: CorrectionDataset, stiffnesses: Sequence[Array]
) -> dict[str, float]:
    metrics = {}
    teleop_errors = [_compute_errors(example, compute_targets(example)) for example in dataset.held_out_teleop]
    if dataset.held_out:
        if dataset.held_out is dataset.held_out_teleop:
            held_out_errors = teleop_errors
        else:
            held_out_errors = [_compute_errors(example, compute_targets(example)) for example in dataset.held_out]
        translation_errors = [
            errors[example.valid_mask][:, :3] for errors, example in zip(held_out_errors, dataset.held_out, strict=True)
        ]
        metrics["offset_mm"] = 1e3 * _compute_rms_norm(translation_errors)
    if dataset.held_out_teleop:
        pose_errors = [errors.reshape(-1, 6) for errors in teleop_errors]
        force_errors = [
            (errors[..., 2] * stiffness)[example.valid_mask][:, None]
            for errors, stiffness, example in zip(teleop_errors, stiffnesses, dataset.held_out_teleop, strict=True)
        ]
        metrics["pose_mm"] = 1e3 * _compute_rms_norm([errors[:, :3] for errors in pose_errors])
        metrics["pose_deg"] = float(np.degrees(_compute_rms_norm([errors[:, 3:] for errors in pose_errors])))
        metrics["force_n"] = _compute_rms_norm(force_errors)
    return metrics


def _compute_mode_accuracy(network: OffsetNetwork, examples: Sequence[Example]) -> float:
    is_correct = []
    for example in examples:
        _, predicted_modes = network.predict_targets(example.arrays, example.inputs)
        is_correct.append(predicted_modes == example.inputs.compute_modes())
    return float(np.concatenate(is_correct).mean())


def _compute_errors(example: Example, targets: Array) -> Array:
    """Return (n, 2, 6) errors: the translation in the measured palm's frame, and the rotation from the true target."""
    hand_poses = offsets.smooth_poses(example.arrays.measured)
    true_targets = offsets.apply_offsets(hand_poses, example.offsets)
    translation_errors = (offsets.compute_offsets(hand_poses, targets) - example.offsets)[..., :3]
    rotation_errors = offsets.compute_offsets(true_targets, targets)[..., 3:]
    return np.concatenate([translation_errors, rotation_errors], axis=2)


def _compute_rms_norm(vector_arrays: Sequence[Array]) -> float:
    return float(np.sqrt(np.square(np.concatenate(vector_arrays)).sum(axis=1).mean()))
