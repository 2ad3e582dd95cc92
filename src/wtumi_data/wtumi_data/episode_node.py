"""The `episodes` node, which publishes the session and the markers that divide a recording into episodes."""

import functools
import json
from typing import Any

from std_msgs.msg import String

from wtumi_core import names
from wtumi_core.errors import CommandRejectedError
from wtumi_core.ros import conversions
from wtumi_core.ros.node import OK, QOS_EVENTS, QOS_LATCHED, NodeDiagnostics, WtumiNode
from wtumi_core.settings import ParameterSpec
from wtumi_core.signals import ControlStatus
from wtumi_data.episodes import markers

_SESSION_PERIOD_S = 1.0


class EpisodeNode(WtumiNode):
    """Publishes a start marker when the controller becomes active, and a stop marker when it leaves that state."""

    def __init__(self, **options: Any) -> None:
        super().__init__("episodes", **options)
        self._session = self._declare_session()
        self._tracker = markers.EpisodeTracker()
        self._session_publisher = self.create_publisher(String, names.SESSION_TOPIC, QOS_LATCHED)
        self._marker_publisher = self.create_publisher(String, names.EPISODE_TOPIC, QOS_EVENTS)
        self._verdict_publisher = self.create_publisher(String, names.VERDICT_TOPIC, QOS_EVENTS)
        for palm in names.PALMS:
            self.subscribe_json(
                names.CALIBRATION_TOPIC.format(palm), dict, functools.partial(self._on_calibration, palm)
            )
        self.subscribe_json(names.POLICY_TOPIC, dict, self._on_policy)
        self.subscribe_status(self._on_status)
        self.create_trigger_service(names.DISCARD_SERVICE, self._discard_episode)
        for service_name in (names.SUCCESS_SERVICE, names.FAILURE_SERVICE):
            self.create_trigger_service(service_name, functools.partial(self._judge_episode, service_name))
        self.create_periodic_timer(_SESSION_PERIOD_S, self._publish_session)
        self._publish_session()

    def get_diagnostics(self) -> NodeDiagnostics:
        """Report whether an episode is running, and the episode counts."""
        message = "in an episode" if self._tracker.is_running else "between episodes"
        return NodeDiagnostics(OK, message, self._tracker.get_counts())

    def _declare_session(self) -> dict[str, Any]:
        """Declare the node's parameters, and return the session that they describe."""

        def declare(name: str, description: str, default: str | bool = "") -> Any:
            return self.declare_value(name, type(default), ParameterSpec(description), default=default)

        fields = {
            "mode": declare("mode", "Mode written into the session", default="teleop"),
            "task": declare("task", "Task written into the session"),
            "origin": declare("origin", "sim, stand-in or real; empty if unknown"),
            "operator": declare("operator", "Source of the teleoperation commands, if any"),
        }
        admittance_json = declare("task_admittance", "The task's admittance parameters, as JSON")
        if admittance_json:
            fields["admittance"] = json.loads(admittance_json)
        fields["shadow"] = declare("shadow", "Whether the policy runs without commanding the robot", default=False)
        fields["walks"] = declare("walks", "Whether walking is part of the task", default=False)
        pads = declare("pads", "The pads that the task uses: palms or forearms; empty if unknown")
        if pads:
            fields["pads"] = pads
        session = markers.make_session(rig=self.declare_rig(), calibrations={}, **fields)
        policy_json = declare("policy", "The policy that the planner must run, as JSON")
        if policy_json:
            session["policy"] = json.loads(policy_json)
        return session

    def _publish_session(self) -> None:
        self._session_publisher.publish(conversions.to_json(self._session))

    def _on_calibration(self, palm: str, calibration: dict[str, Any]) -> None:
        self._session["calibrations"][palm] = calibration

    def _on_policy(self, policy: dict[str, Any]) -> None:
        self._session.setdefault("policy", policy)

    def _on_status(self, status: ControlStatus) -> None:
        marker = self._tracker.update_status(status)
        if marker:
            self._marker_publisher.publish(conversions.to_json(marker))

    def _discard_episode(self) -> str:
        description = self._describe_latest_episode("discard")
        self._marker_publisher.publish(conversions.to_json(self._tracker.discard_episode(self.now())))
        return f"discarded {description}"

    def _judge_episode(self, service_name: str) -> str:
        description = self._describe_latest_episode("judge")
        verdict = self._tracker.record_verdict(success=service_name == names.SUCCESS_SERVICE)
        self._verdict_publisher.publish(conversions.to_json(verdict))
        return f"{description} is a {service_name}"

    def _describe_latest_episode(self, action: str) -> str:
        """Return the latest episode's name for a service response, or reject `action` if there is no episode."""
        if not self._tracker.episode_count:
            raise CommandRejectedError(f"there is no episode to {action} yet")
        return "the running episode" if self._tracker.is_running else "the last episode"
