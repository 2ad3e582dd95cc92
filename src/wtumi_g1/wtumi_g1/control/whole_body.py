"""Control through `rt/lowcmd`, where the robot's own controller is off and this process keeps the robot upright."""

from typing import TYPE_CHECKING

import numpy as np

from wtumi_core.errors import CommandRejectedError, WtumiError
from wtumi_core.signals import Array, JointCommand
from wtumi_g1.control.base import BaseController
from wtumi_g1.control.body_command import WholeBodyCommandBuilder
from wtumi_g1.control.phase import PASSIVE_PHASES, BodyStatus, Phase
from wtumi_g1.driver.arm_driver import ArmDriver
from wtumi_g1.safety.monitor import REMOTE_EMERGENCY
from wtumi_g1.safety.whole_body_monitor import WholeBodyMonitor
from wtumi_g1.settings import G1Settings
from wtumi_g1.unitree import lowlevel

if TYPE_CHECKING:
    from wtumi_g1.unitree.dds_client import UnitreeClient

_OPERATOR_INSTRUCTIONS: dict[str, str] = {
    Phase.OFF: "hoist it, and run: wtumi stand",
    Phase.DAMPING: "hoist it, and run: wtumi stand",
    Phase.RISING: "wait for the stance",
    Phase.STANDING: "lower it, and run: wtumi balance",
    Phase.BALANCING: "to end that, take up the hoist's slack, and run: wtumi damp",
}


class WholeBodyController(BaseController):
    """The state machine of whole-body control.

    Only the operator's `stand` and `balance` lead from a passive phase to balancing. The operator's `damp` and the
    monitor lead back to a passive phase at any time. The policy runs in this class, between reading a state and
    sending the command, so that balancing depends on no other node.

    Attributes:
        status: The current phase, and why it was entered. Each change replaces the object.
    """

    monitor: WholeBodyMonitor

    def __init__(
        self,
        client: "UnitreeClient",
        settings: G1Settings,
        timeout: float,
        driver: ArmDriver,
        command_builder: WholeBodyCommandBuilder,
    ) -> None:
        """Create the controller in the phase `OFF`.

        Args:
            client: The connection to the robot, with a writer on `rt/lowcmd`.
            settings: The safety limits.
            timeout: The age at which a state or a velocity command is stale, in s.
            driver: The source of the arm commands.
            command_builder: The source of the other joints' commands.
        """
        monitor = WholeBodyMonitor(settings, timeout, command_builder.mode_machines)
        super().__init__(client, monitor, settings, timeout, driver)
        self.status = BodyStatus()
        self._command_builder = command_builder
        self._last_arm_command: JointCommand | None = None

    def handle_request(self, now: float, service_name: str) -> None:
        """Execute the operator's request `service_name`, which is "stand", "balance" or "damp", at `now`.

        Raises:
            CommandRejectedError: If the request is not safe. Nothing is changed then.
        """
        if reason := self._get_rejection_reason(now, service_name):
            raise CommandRejectedError(f"cannot {service_name}: {reason}")
        assert self.monitor.state is not None
        if service_name == "stand":
            self._command_builder.begin_rising(now, self.monitor.state)
            self.status = BodyStatus(Phase.RISING, service_name)
        elif service_name == "balance":
            self._command_builder.begin_balancing()
            self.status = BodyStatus(Phase.BALANCING, service_name)
        else:
            self._enter_passive_phase(now, Phase.DAMPING, service_name)

    def read_state(self, now: float) -> Array | None:
        """Poll the robot as the base class does, and advance the current phase with a new state."""
        previous_state = self.monitor.state
        was_stale = self.monitor.is_state_stale(now)
        state = super().read_state(now)
        phase = self.status.phase
        if state is None or previous_state is None or phase == Phase.OFF:
            return state
        if was_stale and state["tick"] < previous_state["tick"]:
            self._enter_passive_phase(now, Phase.OFF, "the robot was restarted")
        elif was_stale and phase not in PASSIVE_PHASES:
            # An outage of the robot would have damped already, so it is this process that stalled.
            self._enter_passive_phase(now, Phase.DAMPING, "control stalled")
        elif phase == Phase.RISING:
            if self._command_builder.step_rising(now):
                self.status = BodyStatus(Phase.STANDING, _OPERATOR_INSTRUCTIONS[Phase.STANDING])
        elif phase == Phase.BALANCING:
            self._step_balancing(now, state)
        return state

    def send_command(self, now: float) -> None:
        """Send the command of the current phase, unless the monitor forbids every command."""
        state = self.monitor.state
        if self.status.phase == Phase.OFF or state is None or self.monitor.get_send_block_reason(now):
            return
        if self.status.phase == Phase.DAMPING:
            command = lowlevel.DAMPING_COMMAND
        else:
            arm_command = self._driver.step(now)
            if arm_command is not None:
                self._last_arm_command = arm_command
            command = self._command_builder.build_command(state, self._last_arm_command, self._driver.weight)
        self.client.send_command(lowlevel.make_body_message(command, int(state["mode_machine"])))

    def begin_shutdown(self, now: float) -> bool:
        """Damp the robot. Nothing else can balance it, and with stiff joints it would topple."""
        if self.status.phase not in PASSIVE_PHASES:
            self._enter_passive_phase(now, Phase.DAMPING, "the driver is ending")
        return False

    @property
    def _is_in_control(self) -> bool:
        return self.status.phase not in PASSIVE_PHASES

    def _get_rejection_reason(self, now: float, service_name: str) -> str:
        monitor = self.monitor
        phase = self.status.phase
        if service_name == "damp":
            return monitor.get_send_block_reason(now) if phase in PASSIVE_PHASES else ""
        if problem := monitor.get_problem(now):
            return problem
        required_phases = PASSIVE_PHASES if service_name == "stand" else (Phase.STANDING,)
        if phase not in required_phases:
            return self._describe_phase()
        if self._driver.is_stopped:
            return "the robot is stopped; reset first"
        assert monitor.state is not None
        if service_name == "stand":
            return self._command_builder.get_joint_range_problem(monitor.state)
        if self._driver.is_moving:
            return "the arms are moving; hold first"
        return monitor.get_balance_block_reason()

    def _step_balancing(self, now: float, state: Array) -> None:
        velocity = self.velocity_filter.get_velocity(now)
        if not self._is_walking_allowed:
            velocity = np.zeros(3)
        try:
            if self._command_builder.step_balancing(now, state, velocity):
                self.send_command(now)
        except WtumiError as error:
            self._enter_passive_phase(now, Phase.DAMPING, str(error))

    def _enforce_safety(self, now: float) -> None:
        super()._enforce_safety(now)
        monitor = self.monitor
        phase = self.status.phase
        if phase == Phase.OFF:
            # Select damps in this phase too, since a killed process may have left the joints stiff.
            if monitor.is_stop_pressed and not monitor.get_send_block_reason(now):
                self._enter_passive_phase(now, Phase.DAMPING, self._emergencies[REMOTE_EMERGENCY])
        elif reason := monitor.get_controller_conflict():
            self._enter_passive_phase(now, Phase.OFF, reason)
        elif phase != Phase.DAMPING and (reason := monitor.get_damping_reason(now)):
            self._enter_passive_phase(now, Phase.DAMPING, reason)
        elif phase == Phase.RISING and self._driver.is_stopped:
            self._enter_passive_phase(now, Phase.DAMPING, "stop")
        if self.status.phase not in (Phase.STANDING, Phase.BALANCING) and not self._driver.problem:
            self._driver.problem = self._describe_phase()

    def _enter_passive_phase(self, now: float, phase: Phase, reason: str) -> None:
        self.status = BodyStatus(phase, reason)
        self._driver.stop(reason)
        self._driver.discard_command()
        self.send_command(now)

    def _describe_phase(self) -> str:
        return f"whole-body control is {self.status.phase}; {_OPERATOR_INSTRUCTIONS[self.status.phase]}"
