"""The operator node, which runs the scripted teleoperator."""

from typing import Any

from geometry_msgs.msg import PoseArray, TwistStamped
from sensor_msgs.msg import JointState

from wtumi_core import names
from wtumi_core.ros import conversions
from wtumi_core.ros.node import QOS_LATEST, QOS_RELIABLE, WtumiNode
from wtumi_core.settings import ParameterSpec
from wtumi_sim.truth import Truth
from wtumi_trials.demonstrators.teleoperator import ScriptedTeleoperator
from wtumi_trials.task import load_task

_COMMAND_PERIOD_S = 0.01


class OperatorNode(WtumiNode):
    """Publishes hand commands at 100 Hz, and `cmd_vel` in a task that walks, as the xr node does for a headset."""

    def __init__(self, **options: Any) -> None:
        super().__init__("operator", **options)
        task = load_task(self.declare_value("task_file", str, ParameterSpec("The task to demonstrate"), default="ball"))
        self._teleoperator = ScriptedTeleoperator(self.declare_rig(), task)
        self._joint_state: JointState | None = None
        self._command_publisher = self.create_publisher(PoseArray, names.HAND_COMMAND_TOPIC, QOS_RELIABLE)
        self._velocity_publisher = None
        if task.walks:
            self._velocity_publisher = self.create_publisher(TwistStamped, names.VELOCITY_TOPIC, QOS_RELIABLE)
        self.subscribe(JointState, names.JOINT_STATES_TOPIC, self._on_joint_state)
        self.subscribe_json(names.GROUND_TRUTH_TOPIC, Truth, self._on_truth, QOS_LATEST)
        self.subscribe_status(self._teleoperator.update_status)
        self.create_periodic_timer(_COMMAND_PERIOD_S, self._publish_command)

    def _on_joint_state(self, message: JointState) -> None:
        self._joint_state = message

    def _on_truth(self, truth: Truth) -> None:
        if self._joint_state is not None:
            self._teleoperator.update_observation(truth, conversions.from_joint_state(self._joint_state))

    def _publish_command(self) -> None:
        now = self.now()
        hand_poses = self._teleoperator.compute_command(now)
        if hand_poses is None:
            return
        stamp = conversions.to_stamp(now)
        self._command_publisher.publish(conversions.to_hands(stamp, hand_poses))
        if self._velocity_publisher:
            self._velocity_publisher.publish(conversions.to_velocity(stamp, self._teleoperator.velocity))
        self.cycle_statistics.record_cycle()
