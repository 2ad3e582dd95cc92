"""The console node. It always runs in a process of its own, so that no browser can delay control."""

import collections
from typing import Any, NamedTuple

import numpy as np
from geometry_msgs.msg import PoseArray, TwistStamped

from wtumi_console.control_client import SAFE_COMMANDS, ControlClient
from wtumi_console.control_panel import ControlPanel
from wtumi_console.mouse_teleop import MouseTeleop
from wtumi_console.scene import Scene
from wtumi_console.server import ConsoleServer
from wtumi_console.tactile_panel import TactilePanel, read_force_sample
from wtumi_console.topic_cache import TopicCache
from wtumi_core import names
from wtumi_core.errors import make_unknown_name_error
from wtumi_core.ros import conversions
from wtumi_core.ros.node import OK, QOS_RELIABLE, NodeDiagnostics, WtumiNode
from wtumi_core.settings import ParameterSpec
from wtumi_data.bag.snapshot import TopicSnapshot
from wtumi_trials.task import load_task


class _RobotProfile(NamedTuple):
    allowed_commands: tuple[str, ...]
    help_text: str


# By the value of the parameter `robot`.
_ROBOT_PROFILES = {
    "sim": _RobotProfile((*SAFE_COMMANDS, "start", "grasp", "release", "reset"), "Simulated. Esc stops too."),
    "none": _RobotProfile((*SAFE_COMMANDS, "start", "reset"), "Human mode. Esc stops too."),
    "g1": _RobotProfile(
        SAFE_COMMANDS, "Esc stops too. This page cannot enable or move the robot, and is no emergency stop."
    ),
}
_TELEOP_HELP_TEXT = " Grasp, Start, and then drag the handles: one is on each palm, and the upper one moves both."
_COMMAND_PERIOD_S = 0.01
_FRAME_PERIOD_S = 0.05
_FORCE_HISTORY_S = 10.0


class ConsoleNode(WtumiNode):
    """Shows a running graph in a browser. With a real robot, it has no publisher or client that could move it."""

    def __init__(self, **options: Any) -> None:
        super().__init__("console", **options)
        robot = self.declare_value("robot", str, ParameterSpec("sim, g1, or none in human mode"), default="g1")
        if robot not in _ROBOT_PROFILES:
            raise make_unknown_name_error("robot", robot, _ROBOT_PROFILES)
        task_file = self.declare_value(
            "task_file", str, ParameterSpec("The simulated task whose object is shown"), default=""
        )
        is_teleop_requested = self.declare_value(
            "drags", bool, ParameterSpec("Whether the mouse teleoperates the simulated robot"), default=False
        )
        node_names = self.declare_value(
            "nodes",
            str,
            ParameterSpec("The nodes whose diagnostics are shown, separated by spaces"),
            default="force joint episodes",
        ).split()
        port = self.declare_value(
            "port",
            int,
            ParameterSpec("The port on 127.0.0.1; if it is in use, the next free one", 0, 65_000),
            default=8080,
        )
        rig = self.declare_rig()
        task = load_task(task_file) if task_file else None
        has_teleop = is_teleop_requested and robot == "sim"
        commands, help_text = _ROBOT_PROFILES[robot]
        if has_teleop:
            help_text += _TELEOP_HELP_TEXT

        self._control_client = ControlClient(self, commands)
        self._topic_cache = TopicCache(self.get_namespace())
        self._server = ConsoleServer(port, f"wtumi {self.get_namespace().strip('/')}")
        self.get_logger().info(f"the console is at {self._server.address}")
        self._control_panel = ControlPanel(self._server.gui, commands, node_names, help_text)
        self._scene = Scene(self._server, rig)
        self._scene.set_object(task.thing if task else None)
        self._tactile_panel = TactilePanel(self._server.gui, rig)
        self._force_history = collections.deque[list[float]](maxlen=round(_FORCE_HISTORY_S / _FRAME_PERIOD_S))
        self._frame_count = 0
        self.create_periodic_timer(_COMMAND_PERIOD_S, self._send_pending_commands, wall_time=True)
        self.create_periodic_timer(_FRAME_PERIOD_S, self._draw_frame, wall_time=True)
        if has_teleop and task:
            self._start_teleop(task.walks)

    def get_diagnostics(self) -> NodeDiagnostics:
        """Report the server's address and the number of connected browsers."""
        return NodeDiagnostics(OK, self._server.address, {"browsers": len(self._server.get_clients())})

    def destroy_node(self) -> None:
        """Stop the server, and then destroy the node."""
        self._server.stop()
        self._topic_cache.close()
        super().destroy_node()

    def _start_teleop(self, is_walking_task: bool) -> None:
        self._teleop = MouseTeleop(self._server, has_velocity_sliders=is_walking_task)
        self._last_teleop_time = self.now()
        self._hand_command_publisher = self.create_publisher(PoseArray, names.HAND_COMMAND_TOPIC, QOS_RELIABLE)
        self._velocity_publisher = None
        if is_walking_task:
            self._velocity_publisher = self.create_publisher(TwistStamped, names.VELOCITY_TOPIC, QOS_RELIABLE)
        self.subscribe_status(self._teleop.update_status)
        self.create_periodic_timer(_COMMAND_PERIOD_S, self._publish_teleop_command)

    def _send_pending_commands(self) -> None:
        pending_commands = self._control_panel.pending_commands
        while not pending_commands.empty():
            self._control_client.send_command(pending_commands.get())

    def _publish_teleop_command(self) -> None:
        now = self.now()
        dt = min(max(now - self._last_teleop_time, 0.0), _FRAME_PERIOD_S)
        self._last_teleop_time = now
        hand_poses = self._teleop.step(dt)
        if hand_poses is None or self.find_duplicate_publisher(names.CONTROL_STATE_TOPIC):
            return
        stamp = conversions.to_stamp(now)
        self._hand_command_publisher.publish(conversions.to_hands(stamp, hand_poses))
        if self._velocity_publisher:
            self._velocity_publisher.publish(conversions.to_velocity(stamp, self._teleop.velocity))

    def _draw_frame(self) -> None:
        now = self.now()
        self._topic_cache.poll_messages(now)
        if not self._server.get_clients():
            self._force_history.clear()
            return
        snapshot = TopicSnapshot(self._topic_cache, now)
        if self._force_history and now <= self._force_history[-1][0] - _FRAME_PERIOD_S:  # the clock was set back
            self._force_history.clear()
        self._force_history.append(read_force_sample(snapshot))
        self._scene.update(snapshot)
        # The panels are updated in alternate frames, at half the rate of the scene.
        self._frame_count += 1
        if self._frame_count % 2 == 1:
            self._tactile_panel.update_heatmaps(snapshot)
        else:
            self._tactile_panel.update_plots(np.array(self._force_history), time_origin=now)
            self._control_panel.update(self._control_client)
        self.cycle_statistics.record_cycle()
