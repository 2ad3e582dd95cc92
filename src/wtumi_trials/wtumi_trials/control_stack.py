"""Force estimation, admittance, the joint controller and the driver's limits, connected without ROS.

    tactile frames -> PadGroup -----+-------------------+
                                    v                   v
    plans ---------------------> PlanFollower -> JointController -> ArmDriver -> motor commands
    hand commands ------------------------------------^

Each of these objects holds all the logic of one node, which only converts its messages. Each call between them
here stands for one topic of the live graph.
"""

from collections.abc import Mapping
from typing import Literal, TypeAlias

import numpy as np

from wtumi_admittance.plan_follower import PlanFollower
from wtumi_core import names
from wtumi_core.rig import Rig
from wtumi_core.signals import Array, Contact, ControlStatus, FaultReport, JointCommand, Plan
from wtumi_force.calibration import Calibration
from wtumi_force.estimator import PadEstimator
from wtumi_force.pad_group import PadGroup
from wtumi_g1.driver.arm_driver import ArmDriver
from wtumi_g1.locomotion.velocity_command import VelocityCommandFilter
from wtumi_joint.controller import JointController
from wtumi_trials.control_parameters import ControlParameters

ControlMode: TypeAlias = Literal["teleop", "deploy"]


class ControlStack:
    """The controllers between a source of commands and the motors. All times are in seconds.

    Attributes:
        pads: The logic of the force node.
        follower: The logic of the admittance node.
        controller: The logic of the joint node.
        driver: The logic that the real and the simulated robot's nodes share.
        status: The joint controller's status, as last distributed by `poll_status`.
    """

    def __init__(
        self,
        rig: Rig,
        parameters: ControlParameters,
        calibrations: Mapping[str, Calibration],
        mode: ControlMode,
        arm_positions: Array,
    ) -> None:
        """Create the controllers, with the arms disabled.

        Args:
            rig: The pads and the motor gains.
            parameters: The settings of every controller.
            calibrations: The force calibration of each palm, by pad name.
            mode: In `teleop` the stack follows hand commands. In `deploy` it follows plans, and only from a grasp.
            arm_positions: (14,) joint positions at rest, in rad. The driver holds them with full weight from the
                beginning, so that `enable` does not wait for `ramp_time`.
        """
        estimators = {
            name: PadEstimator(pad, parameters.force, calibrations.get(name)) for name, pad in rig.pads.items()
        }
        self.pads = PadGroup(estimators, parameters.force.timeout)
        self.follower = PlanFollower(parameters.admittance)
        self.controller = JointController(rig, parameters.joint, start_needs_grasp=mode == "deploy")
        self.driver = ArmDriver(rig, parameters.driver, parameters.joint.max_joint_speed)
        self.driver.restore_command(JointCommand(arm_positions, rig.kp, rig.kd, np.zeros(14)), 1.0, False)
        self.status = ControlStatus()
        self._state_machine = self.controller.state_machine
        self._velocity_filter = VelocityCommandFilter(parameters.g1.max_velocity, parameters.driver.timeout)
        self._follows_plans = mode == "deploy"
        self._has_new_input = False

    @property
    def hand_targets(self) -> Array | None:
        """The (2, 7) poses that the joint controller tracks, or None while the arms are disabled."""
        return self._state_machine.target

    @property
    def has_baselines(self) -> bool:
        """Whether every pad has its baseline, without which no motion may begin."""
        return all(estimator.baseline is not None for estimator in self.pads.estimators.values())

    def update_joint_positions(self, now: float, positions: Array) -> Array | None:
        """Take the (29,) measured `positions` in rad, and return the (2, 7) palm poses when they are due."""
        self.driver.update_positions(now, positions[names.ARM_SLICE])
        self._has_new_input = True
        return self.controller.update_joint_positions(now, positions)

    def update_imu(self, now: float, pelvis_quat_xyzw: Array) -> None:
        """Take the pelvis orientation, and pass on the reports that the driver and the pads give at that rate."""
        self.controller.update_imu(now, pelvis_quat_xyzw)
        self.controller.update_robot_status(now, self.driver.get_robot_status(now))
        for reason in self.pads.check_faults(now):
            self._report_fault(now, reason)

    def update_pad(self, now: float, name: str, raw: Array) -> Contact | None:
        """Take the (rows, columns) `raw` counts of pad `name`, and return its contact if it is a calibrated palm."""
        contact = self.pads.update_pad(name, now, raw)
        if contact is not None:
            side_index = names.PALMS.index(name)
            self._state_machine.update_pad_force(side_index, now, contact.force)
            self.follower.update_contact(side_index, now, contact)
        return contact

    def handle_request(self, now: float, service_name: str) -> None:
        """Execute the control service `service_name`, or raise `CommandRejectedError`."""
        self.controller.handle_request(now, service_name)

    def poll_status(self) -> ControlStatus | None:
        """Distribute the joint controller's status to the other controllers, and return it if it has changed."""
        status = self._state_machine.status
        if status is self.status:
            return None
        self.status = status
        self.pads.update_status(status)
        self.follower.update_status(status)
        self.driver.update_status(status, is_recent=True)
        return status

    def send_hand_command(self, now: float, hand_poses: Array, base_velocity: Array) -> None:
        """Command (2, 7) `hand_poses` in `torso_link`, and the (3,) `base_velocity` in m/s and rad/s."""
        self._state_machine.handle_hand_command(now, now, hand_poses)
        self._velocity_filter.set_target_velocity(now, base_velocity)
        self._has_new_input = True

    def add_plan(self, now: float, plan: Plan) -> None:
        """Take a `plan` that arrived at `now`."""
        self.follower.add_plan(now, plan)

    def follow_plan(self, now: float) -> None:
        """In `deploy` mode, send the admittance controller's command. Call this after each tactile frame."""
        if not self._follows_plans:
            return
        hand_poses = self.follower.compute_command(now)
        if hand_poses is not None:
            self.send_hand_command(now, hand_poses, self.follower.velocity)
        elif self.follower.fault and self.follower.is_active:
            self._report_fault(now, self.follower.fault)

    def get_base_velocity(self, now: float) -> Array:
        """Return the bounded (3,) base velocity, which is zero unless the arms follow commands."""
        return self._velocity_filter.get_velocity(now) if self.driver.is_active else np.zeros(3)

    def compute_motor_command(self, now: float) -> JointCommand | None:
        """Return the arms' bounded command after a new joint state or hand command, and otherwise None."""
        if not self._has_new_input:
            return None
        self._has_new_input = False
        joint_command = self.controller.step(now)
        if joint_command is not None:
            self.driver.accept_command(now, joint_command)
        return self.driver.step(now)

    def _report_fault(self, now: float, reason: str) -> None:
        self._state_machine.handle_fault_report(now, FaultReport(reason, allows_release=True))
