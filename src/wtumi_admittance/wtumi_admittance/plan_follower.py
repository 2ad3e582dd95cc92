"""Follows a stream of plans in time, and adds the admittance correction."""

import math

import numpy as np

from wtumi_admittance.controller import AdmittanceController
from wtumi_admittance.deadband import apply_deadband
from wtumi_admittance.settings import AdmittanceSettings
from wtumi_admittance.timeline import Timeline
from wtumi_core import geometry
from wtumi_core.signals import Array, Contact, ControlStatus, Plan, State, was_active_at

_MAX_STEP_DURATION_S = 0.05
_ROTATION_PER_TRANSLATION_RAD_M = 20.0  # At this ratio, the edge of a rotating palm moves at max_plan_speed.
_MAX_CLOCK_OFFSET_S = 0.1  # A plan's observation may be stamped this far in the future.


class PlanFollower:
    """Turns plans and force readings into hand commands while the joint controller is active.

    After a stale or invalid plan it gives no command until the next `start`. The joint controller then keeps its
    last target, and with it the grip. All times are in seconds.

    Attributes:
        settings: The gains and bounds. They may be replaced at any time.
        fault: The reason why it stopped commanding, or None.
        reference_forces: (2,) planned normal forces at the last command in N, or NaN where the plan has none.
        admittance_controllers: The controllers of the left and the right palm.
    """

    def __init__(self, settings: AdmittanceSettings) -> None:
        """Create an inactive follower with the given `settings`."""
        self.settings = settings
        self.fault: str | None = None
        self.reference_forces = np.zeros(2)
        self.admittance_controllers = (AdmittanceController(), AdmittanceController())
        self._stamped_contacts: list[tuple[float, Contact | None]] = [(-math.inf, None), (-math.inf, None)]
        self._status = ControlStatus()
        self._timeline = Timeline(
            times=np.empty(0), poses=np.empty((0, 2, 7)), forces=np.empty((0, 2)), velocities=np.empty((0, 3))
        )
        self._last_plan_stamp = -math.inf
        self._last_command_time = -math.inf
        self._velocity = np.zeros(3)

    @property
    def is_active(self) -> bool:
        """Whether the joint controller follows hand commands."""
        return self._status.state == State.ACTIVE

    @property
    def is_following(self) -> bool:
        """Whether it is active, has no fault, and has received a plan since `start`."""
        return self.is_active and not self.fault and len(self._timeline.times) >= 2

    @property
    def velocity(self) -> Array:
        """The base's (3,) forward, sideways and yaw velocity at the last command, or zero unless it is following."""
        return self._velocity if self.is_following else np.zeros(3)

    def update_status(self, status: ControlStatus) -> None:
        """Store the joint controller's `status`. Each run begins at the held target, without a correction."""
        if status.state == State.ACTIVE and status != self._status:
            self._start_run(status)
        self._status = status

    def update_contact(self, side_index: int, stamp: float, contact: Contact) -> None:
        """Store the latest `contact` of palm `side_index` (0 left, 1 right), measured at `stamp`.

        A contact that is not finite, or has a negative force, is stored as None.
        """
        is_valid = math.isfinite(contact.force + sum(contact.centroid)) and contact.force >= 0
        self._stamped_contacts[side_index] = (stamp, contact if is_valid else None)

    def get_contacts(self, now: float) -> list[Contact | None]:
        """Return each palm's contact, or None where it is invalid or more than `force_timeout` from `now`."""
        timeout = self.settings.force_timeout
        return [contact if abs(now - stamp) <= timeout else None for stamp, contact in self._stamped_contacts]

    def add_plan(self, now: float, plan: Plan) -> None:
        """Splice `plan`, which arrived at `now`, into the timeline. An invalid or discontinuous plan sets `fault`."""
        if not self.is_active or self.fault:
            return
        self.fault = _find_plan_error(now, plan)
        if self.fault:
            return
        # A plan that was observed before this start continues an earlier run, and not the held target.
        if not (was_active_at(self._status, plan.stamp) and plan.stamp > self._last_plan_stamp):
            return
        if not self.is_following:  # The arms have kept their target until the observation of this first plan.
            self._timeline = self._timeline._replace(times=np.maximum(self._timeline.times, plan.stamp))
        self._timeline = self._timeline.splice(now, Timeline.from_plan(plan))
        self._last_plan_stamp = plan.stamp
        self.fault = self._find_discontinuity()

    def compute_command(self, now: float) -> Array | None:
        """Advance to `now`, and return the (2, 7) hand command in `torso_link`, or None if the arms must hold."""
        if not self.is_following:
            return None
        if now > self._timeline.times[-1]:
            self.fault = "plans stopped arriving"
            return None
        planned_poses, self.reference_forces, planned_velocity = self._timeline.interpolate(now)
        self._velocity = apply_deadband(self.settings, planned_velocity, self._velocity)
        dt = min(max(now - self._last_command_time, 0.0), _MAX_STEP_DURATION_S)
        self._last_command_time = now

        reference_forces = self.reference_forces.tolist()
        contacts = self.get_contacts(now)
        command = []
        for side_index, controller in enumerate(self.admittance_controllers):
            controller.update(self.settings, dt, reference_forces[side_index], contacts[side_index])
            command.append(controller.apply_correction(planned_poses[side_index]))
        return np.array(command)

    def _start_run(self, status: ControlStatus) -> None:
        self.fault = None
        self.admittance_controllers = (AdmittanceController(), AdmittanceController())
        measured_forces = np.array([contact.force if contact else 0.0 for _, contact in self._stamped_contacts])
        self._timeline = Timeline.from_step(status.stamp, np.array(status.target), measured_forces, np.zeros(3))
        self._last_plan_stamp = -math.inf
        self._last_command_time = status.stamp
        self._velocity = np.zeros(3)

    def _find_discontinuity(self) -> str | None:
        """Describe a motion in the timeline that is faster than `max_plan_speed` allows, if there is one."""
        speed, angular_speed = self._timeline.compute_max_speeds()
        max_speed = self.settings.max_plan_speed
        max_angular_speed = _ROTATION_PER_TRANSLATION_RAD_M * max_speed
        if speed > max_speed:
            return f"a plan jumps, at {speed:.1f} m/s (max_plan_speed is {max_speed:g} m/s)"
        if angular_speed > max_angular_speed:
            return f"a plan jumps, at {angular_speed:.0f} rad/s (max_plan_speed allows {max_angular_speed:g} rad/s)"
        return None


def _find_plan_error(now: float, plan: Plan) -> str | None:
    """Describe why `plan` cannot be followed from `now` on, or return None if it can."""
    is_finite = all(values is None or np.isfinite(values).all() for values in (plan.forces, plan.velocities))
    if not (len(plan.poses) and geometry.is_valid_pose(plan.poses).all() and is_finite):
        return "a plan is malformed or not finite"
    if plan.stamp > now + _MAX_CLOCK_OFFSET_S:
        return f"a plan is stamped {plan.stamp - now:.2f} s in the future (limit {_MAX_CLOCK_OFFSET_S:g} s)"
    if plan.times[-1] < now:
        return f"a plan arrived {now - plan.stamp:.2f} s after its observation, past its last step"
    return None
