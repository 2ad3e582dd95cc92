"""Serializes a rollout as the messages that the live graph would publish."""

import math
from typing import Any, NamedTuple

from builtin_interfaces.msg import Time
from rclpy.serialization import serialize_message

from wtumi_core import names
from wtumi_core.rig import Rig
from wtumi_core.ros import conversions
from wtumi_core.signals import Array, Contact, ControlStatus, State
from wtumi_data.episodes import markers
from wtumi_force.estimator import PadEstimator
from wtumi_sim.simulator import Simulator
from wtumi_sim.truth import Truth
from wtumi_sim.world import World
from wtumi_trials.rollout.callback import RolloutCallback
from wtumi_trials.task import Task

_REPEAT_PERIOD_S = 1.0  # of the session and the baselines


class SerializedMessage(NamedTuple):
    """A message as a bag stores it. `data` is CDR."""

    topic: str
    message_type: str
    receive_time_ns: int
    data: bytes


class RolloutRecorder(RolloutCallback):
    """Records a scripted demonstration from its grasp on.

    Attributes:
        messages: The recording so far.
        has_started: Whether the episode has a start marker.
    """

    def __init__(self, rig: Rig, task: Task, mode: str, time_offset: float) -> None:
        """Record a demonstration of `task` in `mode`, adding `time_offset` (s) to every stamp."""
        self.messages: list[SerializedMessage] = []
        self.has_started = False
        self._rig = rig
        self._task = task
        self._mode = mode
        self._time_offset = time_offset
        self._bag_time = 0.0
        self._is_recording = False
        self._last_repeat_times: dict[str, float] = {}

    def add_marker(self, event: str, **details: Any) -> None:
        """Add an episode marker for `event` at the time of the last message."""
        self._add_message(
            names.EPISODE_TOPIC, conversions.to_json(markers.make_marker(event, self._bag_time, **details))
        )

    def on_status(self, now: float, status: ControlStatus) -> None:
        self._advance_clock(now)
        if status.state == State.GRASPED:
            self._is_recording = True
        elif status.state == State.ACTIVE:
            self.has_started = True
            self.add_marker("start")

    def on_hands(self, now: float, measured: Array, target: Array | None) -> None:
        if not self._is_recording:
            return
        stamp = self._advance_clock(now)
        self._add_hand_poses(names.MEASURED_POSE_TOPIC, stamp, measured)
        if target is not None:
            self._add_hand_poses(names.TARGET_POSE_TOPIC, stamp, target)

    def on_walk(self, now: float, velocity: Array) -> None:
        if self._is_recording:
            self._add_message(names.VELOCITY_TOPIC, conversions.to_velocity(self._advance_clock(now), velocity))

    def on_plate(self, now: float, pose: Array) -> None:
        if self._is_recording:
            message = conversions.to_pose(self._advance_clock(now), pose, names.XR_FRAME)
            self._add_message(names.CHEST_POSE_TOPIC, message)

    def on_pad(self, now: float, name: str, raw: Array, pad: PadEstimator, contact: Contact | None) -> None:
        if not self._is_recording or pad.baseline is None:
            return
        stamp = self._advance_clock(now)
        if self._claim_repeat(name):
            self._add_message(names.BASELINE_TOPIC.format(name), conversions.to_image(stamp, name, pad.baseline))
        self._add_message(names.RAW_TOPIC.format(name), conversions.to_image(stamp, name, raw))
        if contact is not None:
            side = name.removesuffix("_palm")
            self._add_message(names.FORCE_TOPIC.format(side), conversions.to_wrench(stamp, name, contact))

    def on_truth(self, now: float, truth: Truth, world: World) -> None:
        if not self._is_recording:
            return
        stamp = self._advance_clock(now)
        self._add_message(names.GROUND_TRUTH_TOPIC, conversions.to_json(vars(truth)))
        if isinstance(world, Simulator):
            joint_state = conversions.to_joint_state(
                stamp, world.get_joint_positions(), world.get_joint_velocities(), world.get_joint_torques()
            )
            self._add_message(names.JOINT_STATES_TOPIC, joint_state)
        if self._claim_repeat(names.SESSION_TOPIC):
            session = markers.make_session(
                self._mode,
                rig=self._rig,
                origin="sim",
                **self._task.session_metadata,
                operator="scripted",
                seed=truth.seed,
                calibrations={pad: calibration.as_dict() for pad, calibration in world.calibrations.items()},
            )
            self._add_message(names.SESSION_TOPIC, conversions.to_json(session))

    def _add_hand_poses(self, topic_pattern: str, stamp: Time, hand_poses: Array) -> None:
        for side, pose in zip(names.SIDES, hand_poses, strict=True):
            self._add_message(topic_pattern.format(side), conversions.to_pose(stamp, pose))

    def _add_message(self, topic: str, message: Any) -> None:
        message_type = conversions.get_type_name(type(message))
        receive_time_ns = round(self._bag_time * 1e9)
        self.messages.append(SerializedMessage(f"/{topic}", message_type, receive_time_ns, serialize_message(message)))

    def _advance_clock(self, now: float) -> Time:
        self._bag_time = now + self._time_offset
        return conversions.to_stamp(self._bag_time)

    def _claim_repeat(self, key: str) -> bool:
        """Return whether the repeated message `key` is due, and if so restart its period."""
        if self._bag_time - self._last_repeat_times.get(key, -math.inf) < _REPEAT_PERIOD_S:
            return False
        self._last_repeat_times[key] = self._bag_time
        return True
