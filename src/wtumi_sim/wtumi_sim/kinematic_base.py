"""The planar pose of the robot or person on the floor, and base motion without simulated legs."""

import cmath
import math

import mujoco
import numpy as np

from wtumi_core import names
from wtumi_core.signals import Array

_VELOCITY_TIME_CONSTANT_S = 0.3


class KinematicBase:
    """Tracks the base's pose on the floor, and moves a base without legs at a commanded velocity.

    A base without legs stays at the origin of MuJoCo's world frame while the floor frame moves under it, so its
    acceleration appears as a tilt of gravity. The small inertial forces of turning are neglected.

    Planar positions and directions are complex numbers, x + iy.

    Attributes:
        target_velocity: Forward (m/s), leftward (m/s) and yaw (rad/s) velocity, which the base follows with a
            first-order lag. It must stay zero for a robot with simulated legs.
    """

    def __init__(self, model: mujoco.MjModel, data: mujoco.MjData) -> None:
        self.target_velocity = np.zeros(3)
        self._velocity = np.zeros(3)
        self._world_origin_on_floor = 0j
        self._rotation_world_to_floor = 1 + 0j
        self._gravity = model.opt.gravity
        self._root_body = data.body(model.body(names.BASE_FRAME).rootid[0])

    @property
    def position(self) -> complex:
        """The pelvis's position in the floor frame, in m."""
        return self.transform_world_to_floor(self._root_body.xpos)

    @property
    def heading(self) -> complex:
        """The pelvis's forward direction in the floor frame, as a unit complex number."""
        yaw = math.atan2(self._root_body.xmat[3], self._root_body.xmat[0])
        return self._rotation_world_to_floor * cmath.exp(1j * yaw)

    def transform_world_to_floor(self, point_in_world: Array) -> complex:
        """Return the floor position below the (3,) `point_in_world`."""
        return self._world_origin_on_floor + self._rotation_world_to_floor * complex(*point_in_world[:2])

    def transform_floor_to_world(self, point_on_floor: complex) -> complex:
        """Return the x and y of `point_on_floor` in the world frame."""
        return (point_on_floor - self._world_origin_on_floor) / self._rotation_world_to_floor

    def step(self, dt: float) -> None:
        """Integrate the base's motion over `dt` seconds."""
        if not (self.target_velocity.any() or self._velocity.any()):
            return
        acceleration = (self.target_velocity - self._velocity) / _VELOCITY_TIME_CONSTANT_S
        self._velocity = self._velocity + dt * acceleration
        self._gravity[:2] = -acceleration[:2]
        self._world_origin_on_floor += dt * self._rotation_world_to_floor * complex(*self._velocity[:2])
        self._rotation_world_to_floor *= cmath.exp(1j * dt * self._velocity[2])
