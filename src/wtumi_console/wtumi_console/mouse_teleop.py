"""Teleoperation of the simulated robot with a mouse: one handle for each palm, and one that moves both."""

import functools
import math
import threading
from typing import Any

import numpy as np
import pinocchio as pin
import viser

from wtumi_console.scene import TORSO_NODE, set_node_pose
from wtumi_core import geometry, names
from wtumi_core.signals import Array, ControlStatus, State

_SHARED_HANDLE_INDEX = 2  # after those of the left and the right palm
_SHARED_HANDLE_OFFSET_M = np.array([0, 0, 0.2])  # from the midpoint of the palms, in `torso_link`
_MAX_COORDINATE_M = 0.8  # of a goal in `torso_link`, on each axis
_SMOOTHING_TIME_CONSTANT_S = 0.08  # a browser reports a drag in steps
_MAX_SPEED_M_S = 0.4
_MAX_ANGULAR_SPEED_RAD_S = 2.0
_VELOCITY_SLIDER_LIMITS = {"Forward, m/s": 0.4, "Left, m/s": 0.2, "Turn, rad/s": 0.4}


class MouseTeleop:
    """Turns the drags of three handles in the scene into hand commands.

    As with the headset's clutch, the command starts at the held target, so a palm that is not dragged keeps its grip
    force. Poses are (x, y, z, qx, qy, qz, qw) in `torso_link`.
    """

    def __init__(self, server: viser.ViserServer, has_velocity_sliders: bool) -> None:
        """Add the hidden handles to `server`, and sliders for the base velocity if `has_velocity_sliders`."""
        self._handles = [
            server.scene.add_transform_controls(
                f"{TORSO_NODE}/drag_{name}",
                scale=0.15 if name == "both" else 0.1,
                depth_test=False,
                disable_sliders=True,
                visible=False,
            )
            for name in (*names.SIDES, "both")
        ]
        for index, handle in enumerate(self._handles):
            handle.on_update(functools.partial(self._on_drag, index))
        self._sliders: list[Any] = []
        if has_velocity_sliders:
            self._sliders = [
                server.gui.add_slider(label, min=-limit, max=limit, step=0.02, initial_value=0.0)
                for label, limit in _VELOCITY_SLIDER_LIMITS.items()
            ]
        server.on_client_disconnect(lambda _: self._zero_sliders())
        self._lock = threading.Lock()  # drags arrive on the server's thread
        self._command: Array | None = None
        self._goal_poses = np.zeros((2, 7))
        self._transform_shared_handle_to_torso = pin.SE3.Identity()

    @property
    def velocity(self) -> Array:
        """The sliders' (3,) values: forward and sideways in m/s, and yaw in rad/s. It is empty without sliders."""
        return np.array([slider.value for slider in self._sliders], float)

    def update_status(self, status: ControlStatus) -> None:
        """Zero the velocity, and show the handles at the target of `status` if it is active, or else hide them."""
        with self._lock:
            self._zero_sliders()
            self._command = np.array(status.target) if status.state == State.ACTIVE else None
            for handle in self._handles:
                handle.visible = False
            if self._command is not None:
                self._goal_poses = self._command.copy()
                self._update_handles(dragged_index=None)

    def step(self, dt: float) -> Array | None:
        """Move the command toward the handles for `dt` seconds.

        Returns:
            The (2, 7) poses of the left and the right palm, or None if the robot is not active.
        """
        with self._lock:
            if self._command is not None:
                fraction = -math.expm1(-dt / _SMOOTHING_TIME_CONSTANT_S)
                smoothed_poses = geometry.interpolate_poses(self._command, self._goal_poses, fraction)
                self._command = geometry.step_toward_goal(
                    self._command, smoothed_poses, _MAX_SPEED_M_S * dt, _MAX_ANGULAR_SPEED_RAD_S * dt
                )
            return self._command

    async def _on_drag(self, index: int, event: viser.TransformControlsEvent) -> None:
        quat_xyzw = np.roll(event.target.wxyz, -1)
        pose = np.concatenate([event.target.position, quat_xyzw]).astype(float)
        with self._lock:
            if self._command is None or not geometry.is_valid_pose(pose):
                return
            if event.phase == "update":
                self._move_goal(index, geometry.normalize_quaternions(pose))
            self._goal_poses[:, :3] = self._goal_poses[:, :3].clip(-_MAX_COORDINATE_M, _MAX_COORDINATE_M)
            self._update_handles(dragged_index=None if event.phase == "end" else index)

    def _move_goal(self, handle_index: int, handle_pose: Array) -> None:
        if handle_index != _SHARED_HANDLE_INDEX:
            self._goal_poses[handle_index] = handle_pose
            return
        # Both goals move rigidly with the shared handle.
        old_transform = self._transform_shared_handle_to_torso
        new_transform = pin.XYZQUATToSE3(handle_pose)
        goals = [new_transform * old_transform.actInv(pin.XYZQUATToSE3(pose)) for pose in self._goal_poses]
        self._goal_poses = np.array([pin.SE3ToXYZQUAT(goal) for goal in goals])
        self._transform_shared_handle_to_torso = new_transform

    def _update_handles(self, dragged_index: int | None) -> None:
        """Move every handle to its goal, except the one at `dragged_index`, which the browser is moving."""
        if dragged_index != _SHARED_HANDLE_INDEX:
            midpoint = self._goal_poses[:, :3].mean(axis=0)
            self._transform_shared_handle_to_torso = pin.SE3(np.eye(3), midpoint + _SHARED_HANDLE_OFFSET_M)
        poses = [*self._goal_poses, self._transform_shared_handle_to_torso]
        for index, (handle, pose) in enumerate(zip(self._handles, poses, strict=True)):
            if index != dragged_index:
                set_node_pose(handle, pose)

    def _zero_sliders(self) -> None:
        for slider in self._sliders:
            slider.value = 0.0
