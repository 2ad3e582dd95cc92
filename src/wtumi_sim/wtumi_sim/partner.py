"""A scripted partner who carries the far end of a load and leads: they pull, push and stop at random.

Planar positions, velocities and forces are complex numbers, x + iy.
"""

import cmath
import math
from typing import NamedTuple

import mujoco
import numpy as np

from wtumi_core.errors import WtumiError
from wtumi_core.signals import Array
from wtumi_sim.conditions import Variation
from wtumi_sim.kinematic_base import KinematicBase
from wtumi_sim.objects import PARKED_POSITION_M

ROUTE_TIME = 20.0  # The duration of every route, in s.
PARTNER_STIFFNESS_N_PER_M = 100.0  # The nominal horizontal stiffness of the partner's arms.

_HORIZONTAL_DAMPING_NS_PER_M = 20.0
_VERTICAL_STIFFNESS_N_PER_M = 600.0
_VERTICAL_DAMPING_NS_PER_M = 40.0
_ARM_MASS_KG = 0.5
_VELOCITY_TIME_CONSTANT_S = 0.4
_MIN_WALKING_SPEED_M_PER_S = 0.02

_MIN_ROUTE_LENGTH_M = 2.8
_WALK_DURATION_RANGE_S = (2.5, 5.0)
_STOP_DURATION_RANGE_S = (1.0, 2.0)
_INITIAL_STOP_DURATION_RANGE_S = (0.5, 1.5)
_STOP_PROBABILITY = 0.6
_MAX_ROUTE_ATTEMPTS = 10_000

_PARTNER_NAME = "partner"  # The name of the hands' body, site and equality constraint.
_GRIP_SITE_NAME = "far_end"


class RouteSegment(NamedTuple):
    """A part of a route with a constant target velocity.

    Attributes:
        end_time: Time since the start of the trial at which the segment ends, in s.
        velocity: The partner's velocity in the carrier's frame, in m/s.
    """

    end_time: float
    velocity: complex


def sample_route(seed: int, variation: Variation) -> list[RouteSegment]:
    """Sample a route that begins at rest, has a pull, a push and a stop, and covers at least 2.8 m.

    Args:
        seed: Seed of the trial.
        variation: The ranges of the partner's speed and direction.

    Returns:
        Consecutive segments that last until `ROUTE_TIME` or longer.

    Raises:
        WtumiError: If `variation.speed` is too low for such a route.
    """
    rng = np.random.default_rng([seed, 6])
    for _ in range(_MAX_ROUTE_ATTEMPTS):
        route, length = _sample_candidate_route(rng, variation)
        directions = {np.sign(segment.velocity.real) for segment in route[1:-1]}
        if length >= _MIN_ROUTE_LENGTH_M and directions == {-1, 0, 1}:
            return route
    raise WtumiError(
        f"speed is {variation.speed} m/s, at which a partner cannot walk {_MIN_ROUTE_LENGTH_M} m in {ROUTE_TIME} s"
    )


def _sample_candidate_route(rng: np.random.Generator, variation: Variation) -> tuple[list[RouteSegment], float]:
    """Return a random route and its length in m."""
    end_time = rng.uniform(*_INITIAL_STOP_DURATION_RANGE_S)
    route = [RouteSegment(end_time, 0j)]
    length = 0.0
    while end_time < ROUTE_TIME:
        if route[-1].velocity and rng.random() < _STOP_PROBABILITY:
            duration = rng.uniform(*_STOP_DURATION_RANGE_S)
            velocity = 0j
        else:
            duration = min(rng.uniform(*_WALK_DURATION_RANGE_S), ROUTE_TIME - end_time)
            speed = rng.uniform(*variation.speed)
            direction_sign = rng.choice([-1, 1])
            angle = math.radians(rng.uniform(-variation.veer, variation.veer))
            velocity = complex(direction_sign * cmath.rect(speed, angle))
            length += duration * speed
        end_time += duration
        route.append(RouteSegment(end_time, velocity))
    return route, length


def add_partner(spec: mujoco.MjSpec, load_body: mujoco.MjsBody, distance: float) -> None:
    """Add a partner's spring-mounted hands to `spec`, to hold `load_body` at `distance` (m) along its x axis."""
    hands = spec.worldbody.add_body(name=_PARTNER_NAME, gravcomp=1, explicitinertial=True, ipos=[0] * 3)
    hands.mass = _ARM_MASS_KG
    hands.inertia = [1e-3] * 3
    stiffnesses = (PARTNER_STIFFNESS_N_PER_M, PARTNER_STIFFNESS_N_PER_M, _VERTICAL_STIFFNESS_N_PER_M)
    dampings = (_HORIZONTAL_DAMPING_NS_PER_M, _HORIZONTAL_DAMPING_NS_PER_M, _VERTICAL_DAMPING_NS_PER_M)
    for axis, stiffness, damping in zip(np.eye(3), stiffnesses, dampings, strict=True):
        joint = hands.add_joint(type=mujoco.mjtJoint.mjJNT_SLIDE, axis=axis, springref=PARKED_POSITION_M @ axis)
        joint.stiffness[0] = stiffness
        joint.damping[0] = damping
    hands.add_site(name=_PARTNER_NAME)
    load_body.add_site(name=_GRIP_SITE_NAME, pos=[distance, 0, 0])
    spec.add_equality(
        name=_PARTNER_NAME,
        type=mujoco.mjtEq.mjEQ_CONNECT,
        objtype=mujoco.mjtObj.mjOBJ_SITE,
        name1=_GRIP_SITE_NAME,
        name2=_PARTNER_NAME,
        active=False,
    )


class Partner:
    """Moves the hands that `add_partner` added.

    The partner follows the route whatever the carrier does, so the force on a carrier grows with its position error.

    Attributes:
        offset: The partner's offset from their nominal position, in the carrier's frame, in m.
        force: The partner's force on the load, in the carrier's frame, in N.
        max_offset: Largest magnitude of `offset` in this trial, in m.
        followed_distance: Distance that the carrier has moved in the partner's direction while they walked, in m.
    """

    def __init__(self, model: mujoco.MjModel, data: mujoco.MjData, base: KinematicBase) -> None:
        self._model = model
        self._data = data
        self._base = base
        hands = model.body(_PARTNER_NAME)
        first_joint = hands.jntadr[0]
        first_qpos = model.jnt_qposadr[first_joint]
        self._joint_slice = slice(first_joint, first_joint + 3)
        self._qpos_slice = slice(first_qpos, first_qpos + 3)
        self._dof_slice = slice(hands.dofadr[0], hands.dofadr[0] + 3)
        self._grip_equality_id = model.equality(_PARTNER_NAME).id
        self.release_load()

    def release_load(self) -> None:
        """Detach the hands from the load, and reset the measurements."""
        self.offset = 0j
        self.force = 0j
        self.max_offset = 0.0
        self.followed_distance = 0.0
        self._route: list[RouteSegment] = []
        self._data.eq_active[self._grip_equality_id] = False

    def grasp_load(self, route: list[RouteSegment], stiffness_scale: float, supported_mass: float) -> None:
        """Attach the hands to the load's far end at its current position, and start a route.

        Args:
            route: The route to walk.
            stiffness_scale: Horizontal stiffness of the arms, relative to the nominal value.
            supported_mass: The part of the load's mass that the partner bears, in kg.
        """
        model = self._model
        data = self._data
        grip_position: Array = data.site(_GRIP_SITE_NAME).xpos
        data.qpos[self._qpos_slice] = grip_position
        data.qvel[self._dof_slice] = 0
        data.eq_active[self._grip_equality_id] = True
        vertical_deflection = supported_mass * model.opt.gravity[2] / _VERTICAL_STIFFNESS_N_PER_M
        model.qpos_spring[self._qpos_slice] = grip_position - [0, 0, vertical_deflection]
        self._stiffness = stiffness_scale * PARTNER_STIFFNESS_N_PER_M
        model.jnt_stiffness[self._joint_slice][:2] = self._stiffness

        self._route = route
        self._position_on_floor = self._base.transform_world_to_floor(grip_position)
        self._position_in_world = complex(*grip_position[:2])
        self._velocity_on_floor = 0j
        self._last_carrier_position = self._base.position
        self._nominal_position_in_carrier = (self._position_on_floor - self._base.position) / self._base.heading

    def step(self, elapsed: float, dt: float) -> None:
        """Walk for `dt` seconds, at `elapsed` seconds into the trial, and update the attributes."""
        if not self._route:
            return
        route_velocity = next((segment.velocity for segment in self._route if elapsed < segment.end_time), 0j)
        target_velocity = self._base.heading * route_velocity
        self._velocity_on_floor += dt / _VELOCITY_TIME_CONSTANT_S * (target_velocity - self._velocity_on_floor)
        self._position_on_floor += dt * self._velocity_on_floor
        self._measure_following()
        self._update_springs(dt)

    def _measure_following(self) -> None:
        carrier_position = self._base.position
        speed = abs(self._velocity_on_floor)
        if speed > _MIN_WALKING_SPEED_M_PER_S:
            displacement = carrier_position - self._last_carrier_position
            self.followed_distance += (displacement / self._velocity_on_floor).real * speed
        self._last_carrier_position = carrier_position
        position_in_carrier = (self._position_on_floor - carrier_position) / self._base.heading
        self.offset = position_in_carrier - self._nominal_position_in_carrier
        self.max_offset = max(self.max_offset, abs(self.offset))

    def _update_springs(self, dt: float) -> None:
        base = self._base
        position = base.transform_floor_to_world(self._position_on_floor)
        # The joints damp motion relative to the world, but arms damp only motion relative to the partner's body.
        # Moving the rest position ahead in proportion to the body's velocity cancels the difference.
        damping_time = _HORIZONTAL_DAMPING_NS_PER_M / self._stiffness
        rest_position = position + damping_time * (position - self._position_in_world) / dt
        self._position_in_world = position
        self._model.qpos_spring[self._qpos_slice][:2] = rest_position.real, rest_position.imag

        hand_position = complex(*self._data.qpos[self._qpos_slice][:2])
        hand_velocity = complex(*self._data.qvel[self._dof_slice][:2])
        spring_force = self._stiffness * (rest_position - hand_position)
        force_in_world = spring_force - _HORIZONTAL_DAMPING_NS_PER_M * hand_velocity
        carrier_in_world = base.transform_floor_to_world(base.position)
        heading_in_world = base.transform_floor_to_world(base.position + base.heading) - carrier_in_world
        self.force = force_in_world / heading_in_world
