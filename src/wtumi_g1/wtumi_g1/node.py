"""The G1 node, which sends joint and velocity commands to a real robot and publishes its state."""

import functools
import signal
import time
from typing import Any

from geometry_msgs.msg import TwistStamped
from std_msgs.msg import String

from wtumi_core import names
from wtumi_core.defaults import get_default_parameters
from wtumi_core.ros import conversions
from wtumi_core.ros.node import ERROR, OK, QOS_LATCHED, WARN, NodeDiagnostics
from wtumi_core.settings import ParameterSpec
from wtumi_g1.control.arm_sdk import ArmSdkController
from wtumi_g1.control.base import BaseController, StateReader
from wtumi_g1.control.body_command import WholeBodyCommandBuilder
from wtumi_g1.control.command_journal import CommandJournal
from wtumi_g1.control.phase import BodyStatus
from wtumi_g1.control.whole_body import WholeBodyController
from wtumi_g1.driver.base_node import DriverNode
from wtumi_g1.locomotion.node import declare_locomotion_policy
from wtumi_g1.locomotion.velocity_command import REQUEST_DURATION_S
from wtumi_g1.safety.monitor import SafetyMonitor
from wtumi_g1.safety.whole_body_monitor import WholeBodyMonitor
from wtumi_g1.settings import G1Settings
from wtumi_g1.unitree import lowlevel, network

_POLL_PERIOD_S = 0.004
# If no joint command has triggered a motor command for this long, the timer sends one.
_MAX_COMMAND_INTERVAL_S = 1.5 * _POLL_PERIOD_S
_SHUTDOWN_RAMP_TIMEOUT_S = 5.0


class G1Node(DriverNode):
    """Reads the robot's latest state at 250 Hz, and forwards each joint command as it arrives.

    It uses an `ArmSdkController`, or a `WholeBodyController` if the parameter `whole_body` is set. With the
    parameter `shadow`, it has no controller and no writer to the motors.
    """

    def __init__(self, **options: Any) -> None:
        super().__init__("g1", **options)
        self.reject_sim_time()
        settings = self.declare_settings(G1Settings, get_default_parameters("g1"))
        interface = self.declare_value(
            "interface", str, ParameterSpec("The network interface that the robot is connected to"), default=""
        )
        domain = self.declare_value(
            "domain",
            int,
            ParameterSpec("The robot's DDS domain", 0, 232),
            default=network.get_default_domain(interface),
        )
        is_shadow = self.declare_value(
            "shadow", bool, ParameterSpec("Read the robot's state, but send no command"), default=False
        )
        is_whole_body = self.declare_value(
            "whole_body", bool, ParameterSpec("Command every motor, with the robot's own controller off"), default=False
        )
        network.check_library()
        network.check_interface(interface)
        from wtumi_g1.unitree.dds_client import UnitreeClient  # imports Cyclone DDS, which was checked just above

        # Whole-body control writes no entry, but needs the journal's lock too.
        self._journal = None if is_shadow else CommandJournal(interface, domain)
        if is_whole_body:
            monitor: SafetyMonitor = WholeBodyMonitor(settings, self.timeout, policy_mode_machines=None)
        else:
            monitor = SafetyMonitor(settings, self.timeout)
        client = UnitreeClient(
            interface, domain, settings.loco_service, sends_commands=not is_shadow, command_topic=monitor.command_topic
        )

        self._controller: BaseController | None = None
        self._published_body_status: BodyStatus | None = None
        if self._journal and is_whole_body:
            policy = declare_locomotion_policy(self)
            command_builder = WholeBodyCommandBuilder(self.rig, settings, self.driver.settings, policy)
            self._controller = WholeBodyController(client, settings, self.timeout, self.driver, command_builder)
            self._create_whole_body_interfaces(self._controller)
            _redirect_terminal_signals()
        elif self._journal:
            self._controller = ArmSdkController(client, settings, self.timeout, self.rig, self.driver, self._journal)
        self._state_reader = self._controller or StateReader(client, monitor)
        self._last_send_time = 0.0
        self.subscribe(TwistStamped, names.VELOCITY_TOPIC, self._on_velocity)
        self.create_periodic_timer(_POLL_PERIOD_S, self._on_timer)

    def get_steady_time(self) -> float:
        """Return the time of the monotonic clock."""
        return time.monotonic()

    def send_command(self) -> None:
        """Send the controller's next command."""
        if self._controller:
            self._last_send_time = self.get_steady_time()
            self._controller.send_command(self._last_send_time)

    def get_diagnostics(self) -> NodeDiagnostics:
        """Report the robot's problem or warnings, its highest winding temperature, and its battery's charge."""
        monitor = self._state_reader.monitor
        values: dict[str, object] = {"weight": round(self.driver.weight, 2), "fsm": monitor.fsm_state}
        if monitor.state is not None:
            values["hottest_winding_c"] = monitor.state["motor_state"]["temperature"][:, 1].max()
        if monitor.battery.percent is not None:
            values["battery_percent"] = monitor.battery.percent
        if problem := monitor.get_problem(self.get_steady_time()):
            return NodeDiagnostics(ERROR, self.log_if_changed(problem), values)
        is_walking = bool(self._controller and self._controller.velocity_filter.target_velocity.any())
        if warnings := monitor.get_warnings(is_walking):
            return NodeDiagnostics(WARN, self.log_if_changed("; ".join(warnings)), values)
        return NodeDiagnostics(OK, self.log_if_changed("connected"), values)

    def destroy_node(self) -> None:
        """Leave the robot in a safe state, and then destroy the node."""
        if self._controller and self._journal:
            self._run_shutdown(self._controller)
            self._journal.close()
        super().destroy_node()

    def _run_shutdown(self, controller: BaseController) -> None:
        """Run the control loop until the last velocity request has expired and any ramp of the arms has ended."""
        start_time = self.get_steady_time()
        is_ramping_down = controller.begin_shutdown(start_time)
        self._publish_body_status()
        while True:
            elapsed = self.get_steady_time() - start_time
            is_ramp_pending = is_ramping_down and self.driver.command is not None and elapsed < _SHUTDOWN_RAMP_TIMEOUT_S
            if elapsed >= REQUEST_DURATION_S and not is_ramp_pending:
                break
            state = controller.read_state(self.get_steady_time())
            if state is not None:
                self.driver.update_positions(self.get_steady_time(), lowlevel.get_positions(state)[names.ARM_SLICE])
            self.send_command()
            time.sleep(_POLL_PERIOD_S)
        if self.driver.command is not None:
            self.get_logger().warning("the arms keep their last command; start again, then enable and release")

    def _create_whole_body_interfaces(self, controller: WholeBodyController) -> None:
        """Create the publisher of the phase, and the services `stand`, `balance` and `damp`."""

        def handle_request(service_name: str) -> str:
            controller.handle_request(self.get_steady_time(), service_name)
            self._publish_body_status()
            return str(controller.status.phase)

        self._body_status_publisher = self.create_publisher(String, names.BODY_STATE_TOPIC, QOS_LATCHED)
        for service_name in names.WHOLE_BODY_SERVICES:
            self.create_trigger_service(service_name, functools.partial(handle_request, service_name))

    def _publish_body_status(self) -> None:
        """Publish and log the phase of whole-body control, if it has changed."""
        if not isinstance(self._controller, WholeBodyController):
            return
        status = self._controller.status
        if status is not self._published_body_status:
            self._published_body_status = status
            self._body_status_publisher.publish(conversions.to_json(vars(status)))
            self.get_logger().info(f"{status.phase}: {status.reason}")

    def _on_timer(self) -> None:
        state = self._state_reader.read_state(self.get_steady_time())
        if state is not None:
            stamp = conversions.to_stamp(self.now())
            self.publish_state(stamp, *lowlevel.get_proprioception(state), lowlevel.get_torques(state))
        if self.get_steady_time() - self._last_send_time >= _MAX_COMMAND_INTERVAL_S:
            self.send_command()
        self._publish_body_status()

    def _on_velocity(self, message: TwistStamped) -> None:
        if self._controller:
            now = self.get_steady_time()
            self._controller.velocity_filter.set_target_velocity(now, self.extract_velocity(message, self.timeout))


def _redirect_terminal_signals() -> None:
    """Turn SIGHUP and SIGQUIT into an orderly shutdown, and ignore SIGTSTP.

    A closed terminal, Ctrl-backslash or Ctrl-Z would otherwise end or suspend the process with the motors stiff.
    """
    for signal_number in (signal.SIGHUP, signal.SIGQUIT):
        signal.signal(signal_number, lambda *_: signal.raise_signal(signal.SIGTERM))
    signal.signal(signal.SIGTSTP, signal.SIG_IGN)
