"""The simulator node. It has the hardware's topics, plus `sim/truth` and, with simulated time, `/clock`."""

from pathlib import Path
from typing import Any

import numpy as np
from geometry_msgs.msg import TwistStamped
from rosgraph_msgs.msg import Clock as ClockMessage
from sensor_msgs.msg import Image, JointState
from std_msgs.msg import String

from wtumi_core import names
from wtumi_core.defaults import get_default_parameters
from wtumi_core.ros import conversions
from wtumi_core.ros.node import OK, QOS_LATCHED, QOS_RELIABLE, WARN, NodeDiagnostics
from wtumi_core.settings import ParameterSpec
from wtumi_core.signals import Array, ControlStatus
from wtumi_g1.driver.base_node import DriverNode
from wtumi_g1.locomotion.config import LocomotionPolicyConfig
from wtumi_g1.locomotion.velocity_command import VelocityCommandFilter
from wtumi_sim.real_time import MAX_CATCH_UP_STEPS, RealTimeStepper
from wtumi_sim.rigid import BALL
from wtumi_sim.simulator import Simulator
from wtumi_sim.task_loader import run_task_file
from wtumi_sim.world import SLOW_PERIOD_STEPS

_LEGS_FILE_SPEC = ParameterSpec("Configuration file of the locomotion policy; empty fixes the pelvis")
_TASK_FILE_SPEC = ParameterSpec("Task file with the object to simulate; empty selects the ball")
_SEED_SPEC = ParameterSpec("Seed of the sensors and the first object", 0, 2**31 - 1)
_HARD_SPEC = ParameterSpec("Sample objects and disturbances from the task's hard ranges")
_MAX_VELOCITY_SPEC = ParameterSpec("Limits of cmd_vel: forward and sideways in m/s, yaw in rad/s")
_SPEED_SPEC = ParameterSpec("Simulated seconds per second of wall time", 0.01, 10)


class SimNode(DriverNode):
    """The simulated robot, behind the same driver as the real one."""

    def __init__(self, **options: Any) -> None:
        super().__init__("sim", **options)
        legs_file = self.declare_value("legs_file", str, _LEGS_FILE_SPEC, default="")
        task_file = self.declare_value("task_file", str, _TASK_FILE_SPEC, default="")
        seed = self.declare_value("seed", int, _SEED_SPEC, default=0)
        hard = self.declare_value("hard", bool, _HARD_SPEC, default=False)
        speed = self.declare_value("speed", float, _SPEED_SPEC, default=1.0)
        max_velocity = self.declare_value(
            "max_velocity", tuple[float, ...], _MAX_VELOCITY_SPEC, default=get_default_parameters("g1")["max_velocity"]
        )

        object_spec = run_task_file(Path(task_file)).thing if task_file else BALL
        stance = LocomotionPolicyConfig.load(Path(legs_file)).make_joint_command() if legs_file else None
        self._simulator = Simulator(self.rig, seed, hard, stance=stance, object_spec=object_spec)
        self._velocity_filter = VelocityCommandFilter(max_velocity, self.timeout)
        if legs_file:
            self.subscribe(JointState, names.LEG_COMMAND_TOPIC, self._on_leg_command)
        elif object_spec.partner:
            self.subscribe(TwistStamped, names.VELOCITY_TOPIC, self._on_velocity_command)

        self._clock_publisher = None
        max_catch_up_steps = MAX_CATCH_UP_STEPS
        if self.get_parameter("use_sim_time").value:
            self._clock_publisher = self.create_publisher(ClockMessage, "/clock", QOS_RELIABLE)
            # On simulated time every node waits for the clock, so an overloaded machine only slows the run down.
            max_catch_up_steps = SLOW_PERIOD_STEPS
        self._stepper = RealTimeStepper(self._simulator, speed, max_catch_up_steps)

        self._truth_publisher = self.create_publisher(String, names.GROUND_TRUTH_TOPIC, QOS_RELIABLE)
        self._pad_publishers = {
            name: self.create_publisher(Image, names.RAW_TOPIC.format(name), QOS_RELIABLE) for name in self.rig.pads
        }
        for name, calibration in self._simulator.calibrations.items():
            publisher = self.create_publisher(String, names.CALIBRATION_TOPIC.format(name), QOS_LATCHED)
            publisher.publish(conversions.to_json(calibration.as_dict()))
        self.create_periodic_timer(self._stepper.period, self._on_timer, wall_time=True)

    def get_steady_time(self) -> float:
        """Return the simulated time, in s."""
        return self._simulator.time

    def send_command(self) -> None:
        """Pass the driver's next command to the simulated motors."""
        if command := self.driver.step(self.get_steady_time()):
            self._simulator.command_arms(command, self.driver.weight)

    def on_status(self, status: ControlStatus) -> None:
        """Pass the joint controller's `status` to the driver, and to the simulator, which presents the objects."""
        super().on_status(status)
        self._simulator.update_status(status)

    def get_diagnostics(self) -> NodeDiagnostics:
        """Warn if simulated time was dropped since the last call."""
        dropped_time = self._stepper.dropped_time
        self._stepper.dropped_time = 0.0
        if dropped_time:
            return NodeDiagnostics(WARN, f"fell {dropped_time:.2f} s behind")
        return NodeDiagnostics(OK, "running at the requested speed")

    def _on_leg_command(self, message: JointState) -> None:
        self.check_message_age(conversions.get_stamp(message), self.timeout)
        self._simulator.command_legs(conversions.from_joint_command(message, names.LOWER_JOINTS))

    def _on_velocity_command(self, message: TwistStamped) -> None:
        self._velocity_filter.set_target_velocity(self.get_steady_time(), self.extract_velocity(message, self.timeout))

    def _on_timer(self) -> None:
        simulator = self._simulator
        previous_slow_cycle = simulator.step_count // SLOW_PERIOD_STEPS
        if not self.driver.is_following:
            self.send_command()
        frames = self._stepper.run_due_steps()
        if frames is None:
            return
        self._publish_sensor_data(frames)
        if simulator.step_count // SLOW_PERIOD_STEPS > previous_slow_cycle:
            velocity = self._velocity_filter.get_velocity(self.get_steady_time())
            simulator.base.target_velocity = velocity if self.driver.is_active else np.zeros(3)
            self._truth_publisher.publish(conversions.to_json(vars(simulator.get_truth())))

    def _publish_sensor_data(self, frames: dict[str, Array]) -> None:
        simulator = self._simulator
        stamp = conversions.to_stamp(simulator.time if self._clock_publisher else self.now())
        if self._clock_publisher and frames:
            self._clock_publisher.publish(ClockMessage(clock=stamp))
        self.publish_state(
            stamp,
            simulator.get_joint_positions(),
            simulator.get_joint_velocities(),
            simulator.get_pelvis_quat_xyzw(),
            simulator.get_pelvis_angular_velocity(),
            simulator.get_joint_torques(),
        )
        for name, raw_counts in frames.items():
            self._pad_publishers[name].publish(conversions.to_image(stamp, name, raw_counts))
