"""Calls the control services without blocking, and tracks the graph's state and diagnostics.

The console and the keyboard commands share this module. It must import neither viser nor MuJoCo, which are optional
and slow to load.
"""

import functools
import time
from collections.abc import Iterable
from typing import NamedTuple

from diagnostic_msgs.msg import DiagnosticArray
from rclpy.task import Future
from std_srvs.srv import Trigger

from wtumi_core import names
from wtumi_core.ros.node import ERROR, QOS_EVENTS, QOS_RELIABLE, WtumiNode
from wtumi_core.signals import ControlStatus

SAFE_COMMANDS = ("stop", "hold", *names.EPISODE_SERVICES)  # these never make a robot move
_DIAGNOSTICS_TIMEOUT_S = 3.0


class DiagnosticReport(NamedTuple):
    """A node's entry on /diagnostics.

    Attributes:
        level: OK, WARN or ERROR of `diagnostic_msgs/DiagnosticStatus`.
        message: The node's description of its condition.
        values: Its statistics, by name.
    """

    level: bytes
    message: str
    values: dict[str, str]


class ControlClient:
    """A client of the control services in one namespace.

    Attributes:
        reply_text: A line for the operator about the last command: its reply, or why it has none.
        is_unconfirmed: Whether the last command was not sent, was rejected, or has no reply yet.
        is_reply_pending: Whether the last command was sent, and has no reply yet.
    """

    def __init__(self, node: WtumiNode, commands: Iterable[str]) -> None:
        """Create the subscriptions on `node`, and a service client for each of `commands`. No other can be sent."""
        self.reply_text = ""
        self.is_unconfirmed = False
        self.is_reply_pending = False
        self._node = node
        self._status = ControlStatus()
        self._command_count = 0
        self._service_clients = {command: node.create_client(Trigger, command) for command in commands}
        self._reports: dict[str, DiagnosticReport] = {}
        self._report_times: dict[str, float] = {}
        node.subscribe(DiagnosticArray, "/diagnostics", self._on_diagnostics, QOS_RELIABLE)
        node.subscribe_json(names.CONTROL_STATE_TOPIC, ControlStatus, self._on_status, QOS_EVENTS)

    @property
    def status(self) -> ControlStatus | None:
        """The safety state, or None if the node that publishes it has no recent diagnostics."""
        if self._has_recent_report("joint") or self._has_recent_report("human"):
            return self._status
        return None

    @property
    def is_recording(self) -> bool:
        """Whether the recorder node or rosbag2's recorder subscribes to the episode markers."""
        subscriptions = self._node.get_subscriptions_info_by_topic(names.EPISODE_TOPIC)
        return any("recorder" in subscription.node_name for subscription in subscriptions)

    @property
    def episode_summary(self) -> str:
        """The episode counts as text, such as "3 episodes, 1 discarded"."""
        counts = self.get_diagnostics("episodes").values
        if "episodes" not in counts:
            return "episodes unknown"
        parts = ["1 episode" if counts["episodes"] == "1" else f"{counts['episodes']} episodes"]
        for outcome in ("discarded", "succeeded", "failed"):
            if counts.get(outcome, "0") != "0":
                parts.append(f"{counts[outcome]} {outcome}")
        return ", ".join(parts)

    def get_diagnostics(self, node_name: str) -> DiagnosticReport:
        """Return the latest report of the node `node_name`, or an error report if it has no recent one."""
        if self._has_recent_report(node_name):
            return self._reports[node_name]
        return DiagnosticReport(ERROR, "no diagnostics", {})

    def send_command(self, command: str) -> Future | None:
        """Call the service `command` without waiting. `reply_text` shows the outcome.

        Returns:
            The future of the reply, or None if the request was not sent.
        """
        self._command_count += 1
        self.is_unconfirmed = True
        self.is_reply_pending = False
        if reason := self._get_send_block_reason(command):
            self.reply_text = reason
            return None
        self.reply_text = f"{command}: no answer yet"
        self.is_reply_pending = True
        future = self._service_clients[command].call_async(Trigger.Request())
        future.add_done_callback(functools.partial(self._on_reply, command, self._command_count))
        return future

    def _get_send_block_reason(self, command: str) -> str:
        if command not in self._service_clients:
            return f"{command} cannot be sent from here"
        if command not in SAFE_COMMANDS and self._node.find_duplicate_publisher(names.CONTROL_STATE_TOPIC):
            return f"{command} was not sent: two graphs share this namespace"
        if not self._service_clients[command].service_is_ready():
            return f"{command} was NOT SENT: no node offers it"
        return ""

    def _has_recent_report(self, node_name: str) -> bool:
        report_time = self._report_times.get(node_name)
        return report_time is not None and time.monotonic() - report_time < _DIAGNOSTICS_TIMEOUT_S

    def _on_status(self, status: ControlStatus) -> None:
        self._status = status

    def _on_reply(self, command: str, command_number: int, future: Future) -> None:
        if command_number != self._command_count:  # a later command has been sent
            return
        response = future.result()
        self.reply_text = f"{command}: {response.message}"
        self.is_unconfirmed = not response.success
        self.is_reply_pending = False

    def _on_diagnostics(self, message: DiagnosticArray) -> None:
        for status in message.status:
            namespace, _, node_name = status.name.rpartition("/")
            if namespace == self._node.get_namespace().rstrip("/"):
                values = {entry.key: entry.value for entry in status.values}
                self._reports[node_name] = DiagnosticReport(status.level, status.message, values)
                self._report_times[node_name] = time.monotonic()
