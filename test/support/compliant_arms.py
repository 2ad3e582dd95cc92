"""A joint controller in closed loop with massless arms that contact forces deflect."""

import numpy as np

from wtumi_core.kinematics import OPEN_POSTURE, ArmKinematics
from wtumi_core.signals import AUTOMATIC_MOTION_STATES
from wtumi_joint.controller import FULL_CONTROL_STATUS, JointController

DT = 0.004
OBJECT_STIFFNESS_N_M = 330
_OBJECT_HALF_WIDTH_M = 0.11
_LEVEL_QUAT_XYZW = np.array([0, 0, 0, 1.0])


class CompliantArms:
    """Steps the controller every `DT`. Tests replace the attributes to model objects and failures.

    Attributes:
        command: (14,) last commanded joint positions.
        measured_positions: (14,) joint positions of the arms.
        blocked_positions: (14,) joint positions at which the arms are stuck, or None while they are free.
        get_pad_forces: Returns what the two pads read, N.
        get_contact_forces: Returns the true force along each palm's normal, which deflects the arms, N.
        are_sensors_on: Whether joint states and the IMU arrive.
    """

    def __init__(self, rig, settings, initial_positions=OPEN_POSTURE, start_needs_grasp=False):
        self.controller = JointController(rig, settings, start_needs_grasp)
        self.controller.update_robot_status(0.0, FULL_CONTROL_STATUS)
        self.state_machine = self.controller.state_machine
        self.kinematics = ArmKinematics(rig)
        self.now = 100.0
        self.command = initial_positions
        self.measured_positions = initial_positions
        self.blocked_positions = None
        self.are_sensors_on = True
        self._kp = rig.kp
        self._kd = rig.kd
        self.set_constant_forces()
        self.run_for(DT)

    @property
    def status(self):
        return self.state_machine.status

    @property
    def commanded_poses(self):
        return self.kinematics.compute_palm_poses(self.command)

    @property
    def held_target(self):
        return np.array(self.status.target)

    def set_constant_forces(self, pad_forces=(0.0, 0.0), contact_forces=(0.0, 0.0)):
        self.get_pad_forces = lambda: pad_forces
        self.get_contact_forces = lambda: contact_forces

    def place_object(self, pad_gains=(1, 1)):
        """Put a spring between the palms, whose force the pads read with `pad_gains`."""

        def get_contact_forces():
            depth = max(_OBJECT_HALF_WIDTH_M - self.commanded_poses[0, 1], 0)
            return [OBJECT_STIFFNESS_N_M * depth] * 2

        self.get_contact_forces = get_contact_forces
        self.get_pad_forces = lambda: np.multiply(pad_gains, self.get_contact_forces())

    def send_request(self, service):
        self.controller.handle_request(self.now, service)

    def run_services(self, *services):
        """Request each of `services`, and wait until its motion ends."""
        for service in services:
            self.send_request(service)
            self.wait_until_at_rest()

    def wait_until_at_rest(self):
        while self.status.state in AUTOMATIC_MOTION_STATES:
            self.run_for(DT)

    def run_for(self, duration, hand_command=None):
        """Send `hand_command` in every step for `duration` (s), and return the (n, 14) joint commands."""
        commands = []
        for _ in range(round(duration / DT)):
            self.now += DT
            if self.are_sensors_on:
                self.controller.update_joint_positions(self.now, np.r_[np.zeros(15), self.step_dynamics()])
                self.controller.update_imu(self.now, _LEVEL_QUAT_XYZW)
            for side_index, force in enumerate(self.get_pad_forces()):
                self.state_machine.update_pad_force(side_index, self.now, force)
            if hand_command is not None:
                self.state_machine.handle_hand_command(self.now, self.now, hand_command)
            if joint_command := self.controller.step(self.now):
                self.command = joint_command.position
                commands.append(self.command)
        return np.array(commands)

    def step_dynamics(self):
        """Take one implicit Euler step of the arms on their PD gains, and return the joint positions."""
        if self.blocked_positions is not None:
            self.measured_positions = self.blocked_positions
            return self.measured_positions
        torques = np.dot(self.get_contact_forces(), self.kinematics.compute_normal_jacobian(self.measured_positions))
        damping = self._kd / DT
        self.measured_positions = (self._kp * self.command - torques + damping * self.measured_positions) / (
            self._kp + damping
        )
        return self.measured_positions
