"""The start of a task's motions: the robot's grasp poses, and the poses of a person's forearm pads."""

from typing import Any

import numpy as np
import pinocchio as pin

from wtumi_core import geometry, names
from wtumi_core.errors import WtumiError
from wtumi_core.kinematics import ArmKinematics
from wtumi_core.rig import Rig
from wtumi_core.signals import Array
from wtumi_joint.ik import InverseKinematics
from wtumi_joint.settings import JointSettings
from wtumi_joint.trajectory_ik import solve_trajectory
from wtumi_planner.checkpoint import make_grasp_parameters
from wtumi_planner.config import PAD_CHOICES
from wtumi_sim.task_loader import wrap_task_errors
from wtumi_trials.demonstrators.dynamics import compute_deflected_targets
from wtumi_trials.motion import Goal, Motion
from wtumi_trials.task import Task


def compute_grasp_parameters(task: Task, rig: Rig, settings: JointSettings) -> dict[str, Any]:
    """Compute the joint node's parameters for a grasp at the teleoperator's first poses.

    Args:
        task: The task.
        rig: The robot, its gains and its pads.
        settings: The settings of the inverse kinematics.

    Returns:
        The fields of `JointSettings` to replace. There are none if the task has no `grasp_force`.

    Raises:
        WtumiError: If `rig` lacks a pad that the task needs, or the task's motion raises an exception.
    """
    for pad_name in PAD_CHOICES[task.pads]:
        if pad_name not in rig.pads:
            raise WtumiError(f"the task {task.name} needs the pad {pad_name}, which the rig does not have")
    goals, contact_poses = _compute_initial_goals(task, task.teleoperator, rig)
    if task.grasp_force is None:
        return {}
    grasp_goals = [goal._replace(force=task.grasp_force * goal.rotation[:, 2]) for goal in goals]
    arm_positions = _solve_arm_positions(contact_poses, rig, settings)
    targets = compute_deflected_targets(grasp_goals, ArmKinematics(rig), arm_positions, rig.kp)
    return make_grasp_parameters(targets.ravel().tolist(), task.grasp_force)


def compute_forearm_poses(task: Task, rig: Rig, settings: JointSettings) -> Array | None:
    """Place a person's forearm pads where the robot has them at the first poses of the task's `human` motion.

    Args:
        task: The task.
        rig: The robot and its pads.
        settings: The settings of the inverse kinematics.

    Returns:
        The (2, 7) poses of the forearm pads in their palms' frames, or None if the task does not use those pads.

    Raises:
        WtumiError: If the task's motion raises an exception.
    """
    _, contact_poses = _compute_initial_goals(task, task.human, rig)
    if task.pads != "forearms":
        return None
    kinematics = ArmKinematics(rig)
    palm_poses = kinematics.compute_palm_poses(_solve_arm_positions(contact_poses, rig, settings))
    forearm_poses = []
    for palm_pose, pad_name in zip(palm_poses, names.FOREARMS, strict=True):
        placement = pin.updateFramePlacement(kinematics.model, kinematics.data, kinematics.model.getFrameId(pad_name))
        forearm_poses.append(geometry.compute_relative_pose(palm_pose, pin.SE3ToXYZQUAT(placement)))
    return np.array(forearm_poses)


def _compute_initial_goals(task: Task, motion: Motion, rig: Rig) -> tuple[list[Goal], Array]:
    """Return the first goals of `motion` on the nominal object, and their (2, 7) poses.

    Calling this before a trial also reports a faulty motion with its line in the task file.
    """
    chest_position = np.array(rig.pads[names.CHEST].xyz)
    radius = task.thing.width / 2
    object_position = chest_position + np.array([task.thing.depth or radius, 0, motion.height])
    start_time = 0.0
    grip_scale = 1.0
    with wrap_task_errors(task.path):
        goals = motion.goals(start_time, chest_position, object_position, radius, motion.weight, grip_scale)
        poses = np.reshape([pin.SE3ToXYZQUAT(pin.SE3(goal.rotation, goal.position)) for goal in goals], (2, 7))
    return goals, poses


def _solve_arm_positions(palm_poses: Array, rig: Rig, settings: JointSettings) -> Array:
    return np.asarray(solve_trajectory(InverseKinematics(rig, settings), palm_poses[None])[0])
