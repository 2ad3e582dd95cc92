"""The planner node, which subscribes to tactile images and palm poses and publishes plans."""

import collections
import functools
import queue
import threading
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from geometry_msgs.msg import PoseStamped
from sensor_msgs.msg import Image
from std_msgs.msg import String
from trajectory_msgs.msg import JointTrajectory

from wtumi_core import names
from wtumi_core.defaults import get_default_parameters
from wtumi_core.errors import WtumiError
from wtumi_core.ros import conversions
from wtumi_core.ros.node import ERROR, OK, QOS_LATCHED, QOS_RELIABLE, NodeDiagnostics, WtumiNode
from wtumi_core.settings import ParameterSpec
from wtumi_core.signals import PLAN_PERIOD_S, ControlStatus, State
from wtumi_planner.checkpoint import BUNDLED_POLICIES_DIRECTORY, PolicyMetadata, load_policy_metadata
from wtumi_planner.inference.backend import open_backend
from wtumi_planner.inference.observation_buffer import Observation, ObservationBuffer
from wtumi_planner.settings import PlannerSettings

_CLOCK_OFFSET_SAMPLE_COUNT = 100


class _QueuedObservation(NamedTuple):
    observation: Observation
    pose_stamp: float  # of the poses that completed the observation, s


class PlannerNode(WtumiNode):
    """Plans on a separate thread, from the latest observation.

    A slow model plans less often, but still receives every observation.
    """

    def __init__(self, **options: Any) -> None:
        super().__init__("planner", **options)
        policy = self._load_policy()
        settings = self.declare_settings(PlannerSettings, get_default_parameters("planner"))
        self._clock_offsets_s = collections.deque[float](maxlen=_CLOCK_OFFSET_SAMPLE_COUNT)  # arrival minus stamp
        self._backend = open_backend(policy, settings, self._get_robot_time)
        self._policy_identity = policy.identity
        self._report_fault = self.create_fault_reporter()
        self._observation_buffer = ObservationBuffer(policy.task.pads, policy.task.grids)
        self._hand_poses = np.zeros((2, 7))
        self._pose_stamps = [0.0, 0.0]
        self._session_matches_policy = False
        # None ends the planning thread.
        self._input_queue: queue.SimpleQueue[_QueuedObservation | ControlStatus | None] = queue.SimpleQueue()
        self._plan_publisher = self.create_publisher(JointTrajectory, names.PLAN_TOPIC, QOS_RELIABLE)
        self._subscribe_observations(policy.task.pads)
        self.subscribe_status(self._input_queue.put)
        self._planning_thread = threading.Thread(target=self._run_planning_loop, name="planner", daemon=True)
        self._planning_thread.start()
        self._policy_publisher = self.create_publisher(String, names.POLICY_TOPIC, QOS_LATCHED)
        self.subscribe_json(names.SESSION_TOPIC, dict, self._on_session)

    def get_diagnostics(self) -> NodeDiagnostics:
        """Report a dead planning thread or a missing input stream."""
        if not self._planning_thread.is_alive():
            return NodeDiagnostics(ERROR, "the planning thread has died")
        missing_stream = self._observation_buffer.find_missing_stream(self._get_robot_time())
        if missing_stream:
            return NodeDiagnostics(ERROR, f"not planning: no fresh {missing_stream}")
        return NodeDiagnostics(OK, "observing")

    def destroy_node(self) -> None:
        """Stop the planning thread before its publisher is destroyed."""
        self._input_queue.put(None)
        self._planning_thread.join()
        self._backend.close()
        super().destroy_node()

    def _load_policy(self) -> PolicyMetadata:
        directory = self.declare_value(
            "policy",
            str,
            ParameterSpec("Directory of the policy, or of a served model's export"),
            default=str(BUNDLED_POLICIES_DIRECTORY / "ball"),
        )
        server = self.declare_value("server", str, ParameterSpec("Address of the served model, if any"), default="")
        policy = load_policy_metadata(Path(directory), server)
        rig = self.declare_rig()
        origin = self.declare_value("origin", str, ParameterSpec("The origin that the policy must have"), default="sim")
        policy.check_robot_compatibility(rig, origin)
        return policy

    def _subscribe_observations(self, pads: tuple[str, ...]) -> None:
        for pad in pads:
            self.subscribe(Image, names.RAW_TOPIC.format(pad), functools.partial(self._on_tactile_frame, pad))
            self.subscribe(
                Image, names.BASELINE_TOPIC.format(pad), functools.partial(self._on_baseline, pad), QOS_LATCHED
            )
        for side_index, side in enumerate(names.SIDES):
            topic = names.MEASURED_POSE_TOPIC.format(side)
            self.subscribe(PoseStamped, topic, functools.partial(self._on_pose, side_index))

    def _get_robot_time(self) -> float:
        """Return the time on the robot's clock, which differs from this node's on a second machine.

        The pose with the lowest transport delay gives the best estimate of the offset.
        """
        return self.now() - min(self._clock_offsets_s.copy(), default=0.0)

    def _on_session(self, session: dict[str, Any]) -> None:
        # The other nodes have checked the session's policy against the robot, and grasp at its initial poses.
        expected_identity = session.get("policy")
        matched_before = self._session_matches_policy
        self._session_matches_policy = expected_identity == self._policy_identity
        if self._session_matches_policy:
            if not matched_before:
                self._policy_publisher.publish(conversions.to_json(self._policy_identity))
        elif not self.find_duplicate_publisher(names.SESSION_TOPIC):  # A second session may come from a bag.
            self.fatal_error = WtumiError(
                f"the graph was started for policy {expected_identity}, and this planner has {self._policy_identity}"
            )

    def _on_tactile_frame(self, pad: str, message: Image) -> None:
        self._observation_buffer.add_tactile_frame(pad, conversions.get_stamp(message), conversions.from_image(message))

    def _on_baseline(self, pad: str, message: Image) -> None:
        self._observation_buffer.baselines[pad] = conversions.from_image(message)

    def _on_pose(self, side_index: int, message: PoseStamped) -> None:
        stamp = conversions.get_stamp(message)
        self._hand_poses[side_index] = conversions.from_pose(message.pose)
        self._pose_stamps[side_index] = stamp
        if self._pose_stamps[0] == self._pose_stamps[1] and self._session_matches_policy:
            self._clock_offsets_s.append(self.now() - stamp)
            for observation in self._observation_buffer.add_hand_poses(stamp, self._hand_poses.copy()):
                self._input_queue.put(_QueuedObservation(observation, stamp))

    def _run_planning_loop(self) -> None:
        is_active = False
        while (item := self._input_queue.get()) is not None:
            if isinstance(item, ControlStatus):
                self._backend.update_status(item)
                is_active = item.state == State.ACTIVE
                continue
            self._backend.add_observation(item.observation)
            try:
                plan = self._backend.compute_plan() if self._input_queue.empty() else None
            except WtumiError as error:
                self._report_fault(str(error))
                self._backend.update_status(ControlStatus())  # This stops the requests until the next start.
                is_active = False
                continue
            if plan:
                self._plan_publisher.publish(conversions.to_plan(plan))
                self.cycle_statistics.record_cycle(self._get_robot_time() - item.pose_stamp, PLAN_PERIOD_S)
            elif is_active:
                self.cycle_statistics.record_missed_cycle()
