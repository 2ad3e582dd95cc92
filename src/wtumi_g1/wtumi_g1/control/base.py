"""Reading a real G1's state, and the base class of its two controllers."""

import math
from typing import TYPE_CHECKING

from wtumi_core.signals import Array
from wtumi_g1.driver.arm_driver import ArmDriver
from wtumi_g1.locomotion.velocity_command import VelocityCommandFilter
from wtumi_g1.safety.monitor import REMOTE_EMERGENCY, SafetyMonitor
from wtumi_g1.settings import G1Settings
from wtumi_g1.unitree import network

if TYPE_CHECKING:
    from wtumi_g1.unitree.dds_client import UnitreeClient

_REQUEST_PERIOD_S = 0.25
_MONITOR_PERIOD_S = 0.02  # of reading the replies and the battery, and of the safety checks


class StateReader:
    """Feeds a monitor with the robot's state and its services' replies. It sends only read-only requests.

    Every `now` argument is in seconds on a monotonic clock.

    Attributes:
        client: The connection to the robot.
        monitor: The safety checks, which also keep the latest state.
    """

    def __init__(self, client: "UnitreeClient", monitor: SafetyMonitor) -> None:
        self.client = client
        self.monitor = monitor
        self._last_request_time = -math.inf
        self._last_report_read_time = -math.inf

    def read_state(self, now: float) -> Array | None:
        """Poll the robot at `now`, and return its latest state if that is new and valid, or else None."""
        if now - self._last_request_time >= _REQUEST_PERIOD_S:
            self._last_request_time = now
            self._send_requests(now)
        if now - self._last_report_read_time >= _MONITOR_PERIOD_S:
            self._last_report_read_time = now
            self._read_reports(now)
        state = self.client.read_state()
        if state is not None and self.monitor.update_state(now, state):
            return state
        return None

    def _send_requests(self, now: float) -> None:
        self.client.loco_service.send_request(network.GET_FSM_API_ID)
        self.client.motion_switcher_service.send_request(network.CHECK_MODE_API_ID)
        arm_service = self.monitor.arm_service
        if arm_service and arm_service.is_request_due(now):
            self.client.robot_state_service.send_request(network.SERVICE_LIST_API_ID)
            arm_service.add_request(now)

    def _read_reports(self, now: float) -> None:
        """Pass the services' replies, the battery's charge and other programs' commands to the monitor."""
        client = self.client
        monitor = self.monitor
        for reply in (*client.loco_service.take_replies(), *client.motion_switcher_service.take_replies()):
            monitor.handle_reply(now, reply.api_id, reply.code, reply.data)
        if monitor.arm_service:
            for reply in client.robot_state_service.take_replies():
                monitor.arm_service.add_reply(now, reply.code, reply.data.get("data"))
        battery_percent = client.read_battery_percent()
        if battery_percent is not None:
            monitor.battery.add_report(now, battery_percent)
        if client.detect_competing_publisher():
            monitor.record_competing_publisher(now)


class BaseController(StateReader):
    """Commands the robot, and stops the arms and the walking when an emergency begins.

    The caller alternates between `read_state` and `send_command`.

    Attributes:
        velocity_filter: Receives the base velocity commands.
    """

    def __init__(
        self, client: "UnitreeClient", monitor: SafetyMonitor, settings: G1Settings, timeout: float, driver: ArmDriver
    ) -> None:
        """Create the controller.

        Args:
            client: The connection to the robot, with a command writer.
            monitor: The safety checks.
            settings: The limits of the base velocity.
            timeout: The age at which a velocity command becomes zero, in s.
            driver: The source of the arm commands.
        """
        super().__init__(client, monitor)
        self.velocity_filter = VelocityCommandFilter(settings.max_velocity, timeout)
        self._driver = driver
        self._last_safety_check_time = -math.inf
        self._emergencies: dict[str, str] = {}

    def read_state(self, now: float) -> Array | None:
        """Poll the robot, act on any emergency, and return the latest state if that is new and valid."""
        state = self._poll_robot(now)
        # The remote's stop button does not wait for the next periodic check.
        is_new_stop = self.monitor.is_stop_pressed and REMOTE_EMERGENCY not in self._emergencies
        if is_new_stop or now - self._last_safety_check_time >= _MONITOR_PERIOD_S:
            self._last_safety_check_time = now
            self._enforce_safety(now)
        return state

    def send_command(self, now: float) -> None:
        """Send the motor command for `now`, if there is one."""
        raise NotImplementedError

    def begin_shutdown(self, now: float) -> bool:
        """Begin to shut down at `now`, and return whether the arms are being ramped back to the robot's controller."""
        raise NotImplementedError

    @property
    def _is_walking_allowed(self) -> bool:
        return self._driver.is_active and not self._driver.problem

    @property
    def _is_in_control(self) -> bool:
        """Whether any motor follows this controller, so that an emergency has something to stop."""
        return self._driver.command is not None

    def _poll_robot(self, now: float) -> Array | None:
        """Read the state. A subclass extends this to act on a state before the safety checks do."""
        return super().read_state(now)

    def _enforce_safety(self, now: float) -> None:
        previous_emergencies = self._emergencies
        self._emergencies = self.monitor.find_emergencies(now)
        self._driver.problem = self.monitor.get_problem(now)
        for key, reason in self._emergencies.items():
            # Only the onset of an emergency stops, so that the load can be released while a motor is still hot.
            if key not in previous_emergencies and (self._is_in_control or key == REMOTE_EMERGENCY):
                self._driver.stop(reason)
