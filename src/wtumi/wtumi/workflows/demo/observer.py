"""The node that records the demo's trial in memory."""

import functools
import json
import time
from typing import Any

import numpy as np
from rclpy.serialization import deserialize_message

from wtumi.workflows.demo.trace import Snapshot, TrialTrace
from wtumi_console.control_client import ControlClient
from wtumi_core import names
from wtumi_core.errors import WtumiError
from wtumi_core.ros import conversions
from wtumi_core.ros.node import QOS_EVENTS, QOS_LATCHED, QOS_RELIABLE, WtumiNode
from wtumi_core.signals import Array
from wtumi_data.bag.snapshot import MESSAGE_TYPES
from wtumi_sim.truth import Truth

_SNAPSHOT_FRACTIONS = (0, 0.1, 0.2, 0.26, 0.6, 1)  # Of the trial's duration.


class TrialObserver(WtumiNode):
    """Stores the messages of the first trial with their wall-clock arrival times.

    The messages stay serialized until `build_trace`, so the node takes little processor time from the controllers.

    Attributes:
        trial_result: The result of the latest trial, which is empty until the first one ends.
        control_client: The source of the other nodes' diagnostics. It can call no service.
    """

    def __init__(self, namespace: str) -> None:
        super().__init__("demo", namespace=namespace)
        self.trial_result: dict[str, Any] = {}
        self.control_client = ControlClient(self, ())
        self._serialized_messages: dict[str, list[tuple[float, bytes]]] = {}
        for topic, message_type in MESSAGE_TYPES.items():
            if not topic.startswith("hands/"):
                self._serialized_messages[topic] = []
                qos = QOS_LATCHED if topic.endswith("baseline") else QOS_RELIABLE
                self.create_subscription(message_type, topic, functools.partial(self._on_message, topic), qos, raw=True)
        self.subscribe_json(names.TRIAL_RESULT_TOPIC, dict, self.trial_result.update, QOS_EVENTS)

    @property
    def is_console_open(self) -> bool:
        """Whether a browser has the console open."""
        return self.control_client.get_diagnostics("console").values.get("browsers", "0") != "0"

    def build_trace(self) -> TrialTrace:
        """Deserialize the stored messages, or raise a `WtumiError` if the trial ended before the planner ran."""
        plan_messages = self._get_messages(names.PLAN_TOPIC)
        timed_truths = self._get_trial_truths()
        if len(plan_messages) < 2 or len(timed_truths) < 2:
            raise WtumiError(f"the trial ended before the planner ran: {self.trial_result['reason']}")
        start_time, _ = timed_truths[0]
        end_time, _ = timed_truths[-1]
        plan_count = sum(start_time < arrival_time <= end_time for arrival_time, _ in plan_messages)
        plans = [conversions.from_plan(message) for _, message in plan_messages]
        snapshot_indices = [round(fraction * (len(timed_truths) - 1)) for fraction in _SNAPSHOT_FRACTIONS]
        return TrialTrace(
            ground_truths=[truth for _, truth in timed_truths],
            plans=[plan._replace(stamp=plan.stamp - start_time) for plan in plans],
            measured_forces=[self._get_forces(side, start_time) for side in names.SIDES],
            snapshots=[self._build_snapshot(*timed_truths[index]) for index in snapshot_indices],
            planner_rate_hz=plan_count / (end_time - start_time),
        )

    def _on_message(self, topic: str, data: bytes) -> None:
        if not self.trial_result:
            self._serialized_messages[topic].append((time.time(), data))

    def _get_messages(self, topic: str) -> list[tuple[float, Any]]:
        return [
            (arrival_time, deserialize_message(data, MESSAGE_TYPES[topic]))
            for arrival_time, data in self._serialized_messages[topic]
        ]

    def _get_nearest_message(self, topic: str, arrival_time: float) -> Any:
        _, data = min(self._serialized_messages[topic], key=lambda entry: abs(entry[0] - arrival_time))
        return deserialize_message(data, MESSAGE_TYPES[topic])

    def _get_trial_truths(self) -> list[tuple[float, Truth]]:
        """Return the simulator's states after the start of the trial, with their arrival times."""
        timed_truths = [
            (arrival_time, Truth(**json.loads(message.data)))
            for arrival_time, message in self._get_messages(names.GROUND_TRUTH_TOPIC)
        ]
        return [(arrival_time, truth) for arrival_time, truth in timed_truths if truth.elapsed > 0]

    def _get_forces(self, side: str, start_time: float) -> Array:
        """Return (n, 2) of the time since `start_time` and the force on the palm of `side`."""
        readings = [
            (conversions.get_stamp(message) - start_time, message.wrench.force.z)
            for _, message in self._get_messages(names.FORCE_TOPIC.format(side))
        ]
        return np.array([(elapsed_s, force_n) for elapsed_s, force_n in readings if elapsed_s >= 0])

    def _build_snapshot(self, arrival_time: float, truth: Truth) -> Snapshot:
        tactile_counts = {}
        for pad in names.PADS:
            raw_image = self._get_nearest_message(names.RAW_TOPIC.format(pad), arrival_time)
            baseline_image = self._get_nearest_message(names.BASELINE_TOPIC.format(pad), arrival_time)
            tactile_counts[pad] = conversions.from_image(raw_image) - conversions.from_image(baseline_image)
        joint_state = self._get_nearest_message(names.JOINT_STATES_TOPIC, arrival_time)
        return Snapshot(truth, conversions.from_joint_state(joint_state), tactile_counts)
