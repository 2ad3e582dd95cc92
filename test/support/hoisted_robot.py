"""A mock G1 on a hoist, whole-body control and the joint controller, stepped in lockstep over Cyclone DDS."""

import dataclasses

import numpy as np

from support.mock_hardware import open_lockstep_domain
from wtumi_core import names
from wtumi_core.signals import TRANSIENT_STATES
from wtumi_g1.control.body_command import WholeBodyCommandBuilder
from wtumi_g1.control.phase import Phase
from wtumi_g1.control.whole_body import WholeBodyController
from wtumi_g1.driver.arm_driver import ArmDriver
from wtumi_g1.unitree import idl, lowlevel, network
from wtumi_g1.unitree.dds_client import DdsParticipant, UnitreeClient, take_samples
from wtumi_joint.controller import JointController
from wtumi_sim.mock.g1 import DEBUG_MODE, MockG1, create_passive_simulator
from wtumi_sim.mock.hoist import Hoist
from wtumi_sim.scene import TIMESTEP_S


class HoistedRobot:
    """Runs both ends of the DDS connection on the simulator's clock.

    Attributes:
        modify_state: If set, it is called with each state message before the CRC is computed.
        sent_commands: The commands on `rt/lowcmd` during the last call of `advance`.
        is_joint_node_running: Whether the joint controller is stepped.
        period: The control period, in s.
    """

    def __init__(self, rig, parameters, policy, seed=90_000, **setting_overrides):
        self._rig = rig
        self._parameters = parameters
        self._policy = policy
        self._settings = dataclasses.replace(parameters.g1, **setting_overrides)
        self.modify_state = None
        self.sent_commands = []
        self.is_joint_node_running = True
        self.period = 0.02
        self.simulator = create_passive_simulator(rig, seed, np.array(parameters.g1.rest_posture))
        self._hoist = Hoist(self.simulator)
        with open_lockstep_domain() as domain:
            self.mock = MockG1(self.simulator, domain, free_legs=True)
            self._other_participant = DdsParticipant("lo", domain)
            self.client = UnitreeClient(
                "lo", domain, "sport", sends_commands=True, command_topic=network.BODY_COMMAND_TOPIC
            )
        self._command_reader = self._other_participant.create_reader(network.BODY_COMMAND_TOPIC, idl.LowCmd, depth=16)
        self.mock.faults = DEBUG_MODE
        self._build_unmodified_state = self.mock._make_state_message
        self.mock._make_state_message = self._build_state
        self.restart_controllers()

    @property
    def now(self):
        return self.simulator.time

    @property
    def phase(self):
        return self.controller.status.phase

    @property
    def arm_status(self):
        return self._joint_controller.state_machine.status

    @property
    def is_upright(self):
        torso = self.simulator.data.body("torso_link")
        return torso.xmat[8] > np.cos(0.15) and torso.xpos[2] > -0.1

    def restart_controllers(self):
        driver_settings = dataclasses.replace(self._parameters.driver, ramp_time=0.5)
        self.driver = ArmDriver(self._rig, driver_settings, self._parameters.joint.max_joint_speed)
        builder = WholeBodyCommandBuilder(self._rig, self._settings, driver_settings, self._policy)
        self.controller = WholeBodyController(
            self.client, self._settings, driver_settings.timeout, self.driver, builder
        )
        self._joint_controller = JointController(self._rig, self._parameters.joint)
        self._forwarded_status = None

    def send_request(self, service_name):
        """Call a control service, and advance until its motion has ended."""
        receiver = self.controller if service_name in names.WHOLE_BODY_SERVICES else self._joint_controller
        receiver.handle_request(self.now, service_name)
        self.advance(0.04)
        self.advance(20, until=lambda: self.phase != Phase.RISING and self.arm_status.state not in TRANSIENT_STATES)

    def stand_up(self):
        """Wait until commands are allowed, rise to the stance, and wait until the hoist has lowered the robot."""
        self.advance(1.1)
        self.send_request("stand")
        self.advance(1.2)
        return self

    def start_balancing(self):
        """Stand up, balance, and enable the arms."""
        self.stand_up()
        self.send_request("balance")
        self.send_request("enable")
        return self

    def send_competing_command(self):
        """Publish one command on `rt/lowcmd`, as another program would."""
        self._competing_writer = self._other_participant.create_writer(network.BODY_COMMAND_TOPIC, idl.LowCmd)
        self._competing_writer.write(idl.LowCmd.wrap(lowlevel.make_body_message(lowlevel.DAMPING_COMMAND, 5)))

    def override_replies(self, code, text=""):
        """Make the mock answer every service request with `code` and `text`."""
        self.mock._handle_request = lambda *_: (code, text)

    def restore_replies(self):
        del self.mock._handle_request

    def advance(self, duration, velocity=None, until=lambda: False, is_stalled=False, **faults):
        """Simulate for `duration` (s) or until `until()`, and return the commands that were sent.

        `velocity` is commanded in every period, `is_stalled` skips the controllers, and `faults` persist in the mock.
        """
        self.mock.faults = dataclasses.replace(self.mock.faults, **faults)
        self.sent_commands = []
        for _ in range(round(duration / self.period)):
            if until():
                break
            if velocity:
                self.controller.velocity_filter.set_target_velocity(self.now, np.array(velocity))
            self.mock.exchange_messages()
            if not is_stalled:
                self._step_controllers()
            self.mock.exchange_messages()
            for sample in take_samples(self._command_reader):
                self.sent_commands.append(lowlevel.get_joint_command(sample.value, lowlevel.JOINT_MOTORS))
            self._hoist.update(Phase.OFF if self.mock.faults.hanging else self.phase)
            for _ in range(round(self.period / TIMESTEP_S)):
                self.simulator.step()
        return self.sent_commands

    def _step_controllers(self):
        state = self.controller.read_state(self.now)
        if state is not None:
            positions, _, pelvis_quat_xyzw, _ = lowlevel.get_proprioception(state)
            self.driver.update_positions(self.now, positions[names.ARM_SLICE])
            self._joint_controller.update_joint_positions(self.now, positions)
            self._joint_controller.update_imu(self.now, pelvis_quat_xyzw)
        if self.is_joint_node_running:
            self._step_joint_controller()
        self.controller.send_command(self.now)

    def _step_joint_controller(self):
        now = self.now
        state_machine = self._joint_controller.state_machine
        self._joint_controller.update_robot_status(now, self.driver.get_robot_status(now))
        contacts = self.simulator.get_truth().touches if self.arm_status.gripping else {}
        for side_index, contact in enumerate(map(contacts.get, names.PALMS)):
            state_machine.update_pad_force(side_index, now, contact[2] if contact else 0.0)
        state_machine.handle_hand_command(now, now, np.array(self.arm_status.target))
        command = self._joint_controller.step(now)
        if self.arm_status is not self._forwarded_status:
            self._forwarded_status = self.arm_status
            self.driver.update_status(self.arm_status, is_recent=True)
            self.simulator.update_status(self.arm_status)
        if command:
            self.driver.accept_command(now, command)

    def _build_state(self):
        state = self._build_unmodified_state()
        if self.modify_state:
            self.modify_state(state)
            state["crc"] = lowlevel.compute_crc(state)
        return state
