"""The base class of every wtumi node, with its QoS profiles and diagnostics."""

import dataclasses
import math
import time
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple, TypeVar

import numpy as np
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from geometry_msgs.msg import TwistStamped
from rclpy.clock import Clock, ClockType
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from std_msgs.msg import String
from std_srvs.srv import Trigger

from wtumi_core import names
from wtumi_core.errors import CommandRejectedError, WtumiError
from wtumi_core.ros import conversions
from wtumi_core.ros.cycle_statistics import CycleStatistics
from wtumi_core.ros.parameters import ParameterizedNode
from wtumi_core.signals import Array, ControlStatus, FaultReport, State
from wtumi_core.validation import create_json_parser

T = TypeVar("T")

# Publishers are reliable, so that recordings are complete. Controllers subscribe to the latest sample only.
QOS_RELIABLE = QoSProfile(depth=50)
QOS_LATEST = QoSProfile(depth=1, reliability=ReliabilityPolicy.BEST_EFFORT)
QOS_LATCHED = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
QOS_EVENTS = QoSProfile(depth=10, durability=DurabilityPolicy.TRANSIENT_LOCAL)

OK = DiagnosticStatus.OK
WARN = DiagnosticStatus.WARN
ERROR = DiagnosticStatus.ERROR

_DIAGNOSTICS_PERIOD_S = 1.0
_MAX_STATUS_AGE_S = 1.0


class NodeDiagnostics(NamedTuple):
    """A node's entry on `/diagnostics`.

    Attributes:
        level: `OK`, `WARN` or `ERROR`.
        message: One line that describes the node's condition.
        values: Key-value pairs to publish in addition to the cycle statistics.
    """

    level: bytes
    message: str
    values: Mapping[str, object] = {}


class WtumiNode(ParameterizedNode):
    """A node that publishes diagnostics, survives invalid messages, and stops its callbacks on an interrupt.

    Attributes:
        is_interrupted: Once it is true, timers and subscriptions do nothing and services reject every request.
        cycle_statistics: The counters in which a subclass records its main work.
        fatal_error: Once it is set, `spin` raises it.
    """

    def __init__(self, name: str, **options: Any) -> None:
        super().__init__(name, **options)
        self.is_interrupted = False
        self.cycle_statistics = CycleStatistics(self.now())
        self.fatal_error: WtumiError | None = None
        self.__input_error: str | None = None
        self.__last_logged_message = ""
        self.__diagnostics_publisher = self.create_publisher(DiagnosticArray, "/diagnostics", QOS_RELIABLE)
        self.create_periodic_timer(_DIAGNOSTICS_PERIOD_S, self.__publish_diagnostics)

    def now(self) -> float:
        """Return the time of the node's clock, in seconds."""
        return float(self.get_clock().now().nanoseconds * 1e-9)

    def get_diagnostics(self) -> NodeDiagnostics:
        """Return the node's current condition. Subclasses override this."""
        return NodeDiagnostics(OK, "running")

    def on_interrupt(self) -> None:
        """Handle SIGINT or SIGTERM. This is called once, before any node of the process is destroyed."""

    def log_if_changed(self, message: str) -> str:
        """Log `message` unless it equals that of the previous call, and return it."""
        if message != self.__last_logged_message:
            self.__last_logged_message = message
            self.get_logger().info(message)
        return message

    def create_periodic_timer(self, period: float, callback: Callable[[], None], wall_time: bool = False) -> None:
        """Create a timer that is unaffected by changes of the system clock.

        Args:
            period: The period, in s.
            callback: The function to call.
            wall_time: Whether to run on the steady clock even if `use_sim_time` is set.
        """
        uses_sim_time = self.get_parameter("use_sim_time").value and not wall_time
        read_clock = self.now if uses_sim_time else time.monotonic
        last_time = math.inf

        def on_timer() -> None:
            nonlocal last_time
            if self.is_interrupted:
                return
            previous_time = last_time
            last_time = read_clock()
            if last_time == previous_time:  # On simulated time, a busy executor queues the same tick twice.
                return
            self.cycle_statistics.record_timer_interval(last_time - previous_time, period)
            callback()

        self.create_timer(period, on_timer, clock=None if uses_sim_time else Clock(clock_type=ClockType.STEADY_TIME))

    def create_trigger_service(self, service_name: str, action: Callable[[], str]) -> None:
        """Create a `std_srvs/Trigger` service.

        Args:
            service_name: The service's name.
            action: A function that returns the response's message, or raises `CommandRejectedError`.
        """

        def handle_request(_: Trigger.Request, response: Trigger.Response) -> Trigger.Response:
            try:
                if self.is_interrupted:
                    raise CommandRejectedError("the node is shutting down")
                response.message = action()
                response.success = True
            except CommandRejectedError as error:
                response.message = str(error)
            return response

        self.create_service(Trigger, service_name, handle_request)

    def create_fault_reporter(self) -> Callable[[str], None]:
        """Return a function that publishes a fault reason, which makes the arms hold or ends a human episode."""
        publisher = self.create_publisher(String, names.FAULT_TOPIC, QOS_RELIABLE)

        def report_fault(reason: str) -> None:
            publisher.publish(conversions.to_json(FaultReport(reason, allows_release=True)._asdict()))

        return report_fault

    def subscribe(
        self, message_type: type, topic: str, callback: Callable[[Any], None], qos: QoSProfile = QOS_LATEST
    ) -> None:
        """Subscribe to a topic.

        Args:
            message_type: The ROS message class.
            topic: The topic's name.
            callback: Called with each message. If it raises `WtumiError`, the node drops the message, reports the
                error in its log and diagnostics, and keeps running.
            qos: The QoS profile.
        """

        def on_message(message: Any) -> None:
            if self.is_interrupted:
                return
            try:
                callback(message)
            except WtumiError as error:
                self.__input_error = f"{topic}: {error}"
                self.get_logger().error(self.__input_error, throttle_duration_sec=2.0)

        self.create_subscription(message_type, topic, on_message, qos)

    def subscribe_json(
        self, topic: str, schema: type[T], callback: Callable[[T], object], qos: QoSProfile = QOS_LATCHED
    ) -> None:
        """Subscribe to a topic of JSON objects. Invalid messages are handled as in `subscribe`.

        Args:
            topic: The topic's name.
            schema: The class to validate each object against, or `dict`. Unknown keys are ignored.
            callback: Called with each instance of `schema`.
            qos: The QoS profile.
        """
        parse_json = create_json_parser(schema)

        def on_message(message: String) -> None:
            callback(parse_json(message.data))

        self.subscribe(String, topic, on_message, qos)

    def subscribe_status(self, callback: Callable[[ControlStatus], None]) -> None:
        """Call `callback` with each status of the joint controller."""
        is_first_status = True

        def on_status(status: ControlStatus) -> None:
            nonlocal is_first_status
            if is_first_status:
                is_first_status = False
                if status.state == State.ACTIVE:
                    # The motion started before this node did. Its target is stale, and would jerk the arms.
                    status = dataclasses.replace(status, state=State.HOLDING)
            elif self.find_duplicate_publisher(names.CONTROL_STATE_TOPIC):
                self.check_message_age(status.stamp, _MAX_STATUS_AGE_S)
            callback(status)

        self.subscribe_json(names.CONTROL_STATE_TOPIC, ControlStatus, on_status, QOS_EVENTS)

    def subscribe_faults(self, callback: Callable[[FaultReport], None]) -> None:
        """Call `callback` with each message on `control/fault`. No message is dropped, whatever its content."""
        self.subscribe(
            String, names.FAULT_TOPIC, lambda message: callback(FaultReport.parse(message.data)), QOS_RELIABLE
        )

    def check_message_age(self, stamp: float, max_age: float) -> None:
        """Raise `WtumiError` if `stamp` is more than `max_age` seconds from now, as with `ros2 bag play`."""
        offset = stamp - self.now()
        if not abs(offset) <= max_age:  # This form also rejects NaN.
            raise WtumiError(f"ignored a message stamped {offset:+.2f} s from now")

    def find_duplicate_publisher(self, *topics: str) -> str | None:
        """Return a message that names the first of `topics` with more than one publisher, or None."""
        return next((f"two nodes publish {topic}" for topic in topics if self.count_publishers(topic) > 1), None)

    def extract_velocity(self, message: TwistStamped, max_age: float) -> Array:
        """Check a `cmd_vel` message and extract its velocity.

        Args:
            message: The message. A zero stamp means the current time.
            max_age: The largest allowed difference between the stamp and the current time, in s.

        Returns:
            The (3,) forward, lateral and yaw velocity, in m/s and rad/s.

        Raises:
            WtumiError: If the stamp is not current, or if the topic has several publishers.
        """
        self.check_message_age(conversions.get_stamp(message) or self.now(), max_age)
        if conflict := self.find_duplicate_publisher(names.VELOCITY_TOPIC):
            raise WtumiError(conflict)
        return np.array([message.twist.linear.x, message.twist.linear.y, message.twist.angular.z])

    def __publish_diagnostics(self) -> None:
        diagnostics = self.get_diagnostics()
        if self.__input_error:
            diagnostics = diagnostics._replace(level=ERROR, message=self.__input_error)
        self.__input_error = None
        values = {**self.cycle_statistics.finish_interval(self.now()), **diagnostics.values}
        status = DiagnosticStatus(
            level=diagnostics.level,
            name=self.get_fully_qualified_name(),
            message=diagnostics.message,
            hardware_id="wtumi",
            values=[KeyValue(key=key, value=str(value)) for key, value in values.items()],
        )
        message = DiagnosticArray(status=[status])
        message.header.stamp = self.get_clock().now().to_msg()
        self.__diagnostics_publisher.publish(message)
