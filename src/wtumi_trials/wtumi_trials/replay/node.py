"""The replay node, which publishes a recorded episode instead of a planner's plans."""

from pathlib import Path
from typing import Any

from std_msgs.msg import String
from trajectory_msgs.msg import JointTrajectory

from wtumi_core import names
from wtumi_core.ros import conversions
from wtumi_core.ros.node import QOS_LATCHED, QOS_RELIABLE, WtumiNode
from wtumi_core.settings import ParameterSpec
from wtumi_core.signals import ControlStatus
from wtumi_trials.replay.playback import PLAYBACK_PERIOD_S, Playback
from wtumi_trials.replay.trajectory import ReplayTrajectory, select_episode


class ReplayNode(WtumiNode):
    """Publishes an episode's targets and forces as plans, from its beginning at each `start`."""

    def __init__(self, **options: Any) -> None:
        super().__init__("replay", **options)
        bag_path = Path(self.declare_value("source", str, ParameterSpec("The bag to replay")))
        episode_index = self.declare_value(
            "episode", int, ParameterSpec("The episode's index, as `data inspect` lists it", 0, 2**31 - 1), default=0
        )
        uncorrected = self.declare_value(
            "uncorrected", bool, ParameterSpec("Replay a person's measured poses, not their labels"), default=False
        )
        origin = self.declare_value("origin", str, ParameterSpec("The origin that the bag must have"), default="sim")
        speed_factor = self.declare_value(
            "pace", float, ParameterSpec("Fraction of the recorded speed", 0.05, 1), default=1.0
        )
        episode = select_episode(bag_path, episode_index, uncorrected, self.declare_rig().get_setup(origin))
        self._playback = Playback(ReplayTrajectory.from_episode(episode, speed_factor))
        self._plan_publisher = self.create_publisher(JointTrajectory, names.PLAN_TOPIC, QOS_RELIABLE)
        self.subscribe_status(self._on_status)
        self.create_periodic_timer(PLAYBACK_PERIOD_S, self._publish_plan)
        identity = {"task": episode.task, "replay_of": episode.name}
        self.create_publisher(String, names.POLICY_TOPIC, QOS_LATCHED).publish(conversions.to_json(identity))

    def _on_status(self, status: ControlStatus) -> None:
        self._playback.update_status(status)
        self._publish_plan()

    def _publish_plan(self) -> None:
        plan = self._playback.compute_plan(self.now())
        if plan is not None:
            self._plan_publisher.publish(conversions.to_plan(plan))
            self.cycle_statistics.record_cycle()
