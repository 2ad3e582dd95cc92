"""The trials node, which runs trials in a simulated graph by calling the control services."""

import functools
from typing import Any

from rclpy.task import Future
from std_msgs.msg import String
from std_srvs.srv import Trigger

from wtumi_core import names
from wtumi_core.ros import conversions
from wtumi_core.ros.node import OK, QOS_EVENTS, QOS_LATEST, WARN, NodeDiagnostics, WtumiNode
from wtumi_core.settings import ParameterSpec
from wtumi_core.signals import ControlStatus
from wtumi_sim.truth import Truth
from wtumi_trials.rollout.sequencer import TrialResult, TrialSequencer
from wtumi_trials.task import load_task


class TrialNode(WtumiNode):
    """Acts on each `sim/truth` message, so it does nothing unless the robot is simulated.

    Attributes:
        sequencer: The sequence of services, with the results so far.
    """

    def __init__(self, **options: Any) -> None:
        super().__init__("trials", **options)
        self._task = load_task(
            self.declare_value("task_file", str, ParameterSpec("The task, whose rule judges a trial"), default="ball")
        )
        trial_count = self.declare_value(
            "trials", int, ParameterSpec("Number of trials; 0 only enables the arms", 0, 100_000), default=0
        )
        duration = self.declare_value(
            "duration", float, ParameterSpec("Length of a trial, s", 0, 1e6), default=self._task.duration
        )
        mode = self.declare_value(
            "mode", str, ParameterSpec("In teleop, a failed trial is discarded"), default="teleop"
        )
        self._needs_recorder = self.declare_value(
            "wait_for_recorder", bool, ParameterSpec("Begin only when the markers are being recorded"), default=False
        )
        self.sequencer = TrialSequencer(self._task, trial_count, duration)
        self._is_teleop = mode == "teleop"
        self._status: ControlStatus | None = None
        self._published_result_count = 0
        self._is_planner_ready = False
        self._has_begun = False
        self._rejection_message = ""
        self._service_clients = {
            name: self.create_client(Trigger, name) for name in (*names.CONTROL_SERVICES, *names.EPISODE_SERVICES)
        }
        self._result_publisher = self.create_publisher(String, names.TRIAL_RESULT_TOPIC, QOS_EVENTS)
        self.subscribe_json(names.GROUND_TRUTH_TOPIC, Truth, self._on_truth, QOS_LATEST)
        self.subscribe_json(names.POLICY_TOPIC, dict, self._on_policy)
        self.subscribe_status(self._on_status)

    def get_diagnostics(self) -> NodeDiagnostics:
        """Report the score so far, and what the node waits for."""
        results = self.sequencer.results
        score = f"{sum(result.success for result in results)} of {len(results)} trials succeeded"
        problem = self.sequencer.interruption or self._rejection_message
        if not problem and not self._has_begun:
            problem = "waiting for the other nodes"
        return NodeDiagnostics(WARN, f"{score}; {problem}") if problem else NodeDiagnostics(OK, score)

    def _on_policy(self, _identity: dict[str, Any]) -> None:
        self._is_planner_ready = True

    def _on_status(self, status: ControlStatus) -> None:
        self._status = status

    def _on_truth(self, truth: Truth) -> None:
        self._has_begun = self._has_begun or self._is_graph_ready()
        if not self._has_begun or self._status is None:
            return
        service_name = self.sequencer.get_due_service(self.now(), self._status, truth)
        if service_name is not None:
            future = self._service_clients[service_name].call_async(Trigger.Request())
            future.add_done_callback(functools.partial(self._on_response, service_name))
        for result in self.sequencer.results[self._published_result_count :]:
            self._published_result_count += 1
            self._publish_result(result)

    def _is_graph_ready(self) -> bool:
        if not (self._is_teleop or self._is_planner_ready):
            return False
        if self._needs_recorder and self.count_subscribers(names.EPISODE_TOPIC) == 0:
            return False
        return all(client.service_is_ready() for client in self._service_clients.values())

    def _publish_result(self, result: TrialResult) -> None:
        self._result_publisher.publish(conversions.to_json(vars(result)))
        outcome = "success" if result.success else f"failure ({result.reason})"
        self.get_logger().info(f"seed {result.seed}: {outcome}, {self._task.format_result(vars(result))}")
        if self.sequencer.interruption:
            self.get_logger().warning("the automatic trials have ended; use the control services to continue")
        if result.success:
            self._service_clients[names.SUCCESS_SERVICE].call_async(Trigger.Request())
        elif self.sequencer.episode_failed:
            service_name = names.DISCARD_SERVICE if self._is_teleop else names.FAILURE_SERVICE
            self._service_clients[service_name].call_async(Trigger.Request())

    def _on_response(self, service_name: str, future: Future) -> None:
        response = future.result()
        self._rejection_message = "" if response.success else response.message
        if not response.success:
            self.sequencer.requeue_service(service_name)
