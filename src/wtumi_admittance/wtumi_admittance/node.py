"""The admittance node. It receives plans and forces, and publishes hand commands and a base velocity."""

import functools
import math
from typing import Any

from geometry_msgs.msg import PoseArray, TwistStamped, WrenchStamped
from trajectory_msgs.msg import JointTrajectory

from wtumi_admittance.plan_follower import PlanFollower
from wtumi_admittance.settings import AdmittanceSettings
from wtumi_core import names
from wtumi_core.defaults import get_default_parameters
from wtumi_core.ros import conversions
from wtumi_core.ros.node import ERROR, OK, QOS_RELIABLE, WARN, NodeDiagnostics, WtumiNode
from wtumi_core.settings import ParameterSpec
from wtumi_core.signals import PLAN_PERIOD_S, ControlStatus

_FALLBACK_PERIOD_S = 0.015  # Slightly longer than the pads' period.
_MIN_FALLBACK_INTERVAL_S = 0.9 * _FALLBACK_PERIOD_S  # Allows for the timer's jitter.


class AdmittanceNode(WtumiNode):
    """Publishes a command as soon as both palms have reported a force. A timer takes over when they do not."""

    def __init__(self, **options: Any) -> None:
        """Create the node. `options` are passed to `rclpy.node.Node`."""
        super().__init__("admittance", **options)
        settings = self.declare_settings(AdmittanceSettings, get_default_parameters("admittance"), self._on_settings)
        self._follower = PlanFollower(settings)
        self._updated_side_indices: set[int] = set()
        self._last_update_time = -math.inf
        self._reported_fault: str | None = None
        self._is_commanding_velocity = False  # Whether the last published velocity came from a plan.
        self._report_fault = self.create_fault_reporter()
        self._command_publisher = self.create_publisher(PoseArray, names.HAND_COMMAND_TOPIC, QOS_RELIABLE)
        for side_index, side in enumerate(names.SIDES):
            self.subscribe(WrenchStamped, names.FORCE_TOPIC.format(side), functools.partial(self._on_force, side_index))
        self.subscribe(JointTrajectory, names.PLAN_TOPIC, self._on_plan)
        self.subscribe_status(self._on_status)
        self.create_periodic_timer(_FALLBACK_PERIOD_S, self._on_fallback_timer)
        # The robot obeys cmd_vel only from a sole publisher, so even a silent publisher would lock others out.
        walk_spec = ParameterSpec("Whether to publish the plans' base velocity")
        if self.declare_value("walk", bool, walk_spec, default=False):
            self._velocity_publisher = self.create_publisher(TwistStamped, names.VELOCITY_TOPIC, QOS_RELIABLE)
            self.create_periodic_timer(PLAN_PERIOD_S, self._publish_velocity)

    def get_diagnostics(self) -> NodeDiagnostics:
        """Report a fault or a stale force, and each palm's correction."""
        follower = self._follower
        values = {
            f"{side}_shift_mm": round(1e3 * controller.translation, 1)
            for side, controller in zip(names.SIDES, follower.admittance_controllers, strict=True)
        }
        if follower.fault:
            return NodeDiagnostics(ERROR, f"holding: {follower.fault}", values)
        contacts = follower.get_contacts(self.now())
        stale_sides = [side for side, contact in zip(names.SIDES, contacts, strict=True) if contact is None]
        if stale_sides:
            message = f"no recent force from {' and '.join(stale_sides)}; that correction fades out"
            return NodeDiagnostics(WARN, message, values)
        return NodeDiagnostics(OK, "running", values)

    def _on_settings(self, settings: AdmittanceSettings) -> None:
        self._follower.settings = settings

    def _on_plan(self, message: JointTrajectory) -> None:
        self._follower.add_plan(self.now(), conversions.from_plan(message))
        self._stop_base_if_run_ended()

    def _on_status(self, status: ControlStatus) -> None:
        self._follower.update_status(status)
        self._stop_base_if_run_ended()

    def _on_force(self, side_index: int, message: WrenchStamped) -> None:
        now = self.now()
        stamp = conversions.get_stamp(message)
        self._follower.update_contact(side_index, stamp, conversions.from_wrench(message))
        self._updated_side_indices.add(side_index)
        if len(self._updated_side_indices) == len(names.SIDES):
            is_recent = abs(now - stamp) <= self._follower.settings.force_timeout
            self._publish_command(now, stamp if is_recent else now)

    def _on_fallback_timer(self) -> None:
        now = self.now()
        if abs(now - self._last_update_time) >= _MIN_FALLBACK_INTERVAL_S:
            self._publish_command(now, stamp=now)

    def _publish_command(self, now: float, stamp: float) -> None:
        """Publish the command for `now` with `stamp`, if there is one, and report a new fault."""
        self._updated_side_indices.clear()
        self._last_update_time = now
        command = self._follower.compute_command(now)
        if command is not None:
            self._command_publisher.publish(conversions.to_hands(conversions.to_stamp(stamp), command))
            self.cycle_statistics.record_cycle(self.now() - stamp)
        self._stop_base_if_run_ended()
        if self._follower.fault != self._reported_fault:
            self._reported_fault = self._follower.fault
            if self._reported_fault:
                self._report_fault(self._reported_fault)

    def _publish_velocity(self) -> None:
        """Publish the planned velocity while following a plan, and a single zero afterward."""
        if self._is_commanding_velocity or self._follower.is_following:
            self._is_commanding_velocity = self._follower.is_following
            stamp = conversions.to_stamp(self.now())
            self._velocity_publisher.publish(conversions.to_velocity(stamp, self._follower.velocity))

    def _stop_base_if_run_ended(self) -> None:
        if self._is_commanding_velocity and not self._follower.is_following:
            self._publish_velocity()
