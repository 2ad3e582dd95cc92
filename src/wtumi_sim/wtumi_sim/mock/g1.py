"""A mock G1: the simulated robot behind Unitree's DDS topics and services, on loopback only."""

import collections
import dataclasses
import json
import math
from typing import Any

import numpy as np

from wtumi_core import names
from wtumi_core.rig import Rig
from wtumi_core.settings import Settings, setting
from wtumi_core.signals import Array, JointCommand
from wtumi_g1.safety import arm_service
from wtumi_g1.unitree import fsm, idl, lowlevel, network
from wtumi_g1.unitree.dds_client import DdsParticipant, take_samples
from wtumi_sim.simulator import Simulator

_MOTORS_BY_COMMAND_TOPIC = {
    network.ARM_COMMAND_TOPIC: lowlevel.ARM_SDK_MOTORS,
    network.BODY_COMMAND_TOPIC: lowlevel.JOINT_MOTORS,
}
_WALKING_FSM_STATES = (fsm.REGULAR, fsm.REGULAR_FREE_WAIST)
_ARM_SDK_FSM_STATES = (fsm.LOCKED_STANDING, *_WALKING_FSM_STATES)  # Unitree's manual lists these for rt/arm_sdk.
# These services also respond while the built-in controller is off.
_SYSTEM_SERVICES = (network.MOTION_SWITCHER_SERVICE, network.ROBOT_STATE_SERVICE)
_STATUS_OK = 0
_STATUS_NOT_IMPLEMENTED = 3203
_READER_DEPTH = 16
_BATTERY_PERIOD_S = 0.05
_MOTOR_TEMPERATURE_C = 35
_FAULTY_MOTOR_INDEX = names.JOINTS.index("left_elbow_joint")


@dataclasses.dataclass(frozen=True)
class FaultInjectionSettings(Settings):
    """The faults that the mock hardware can simulate. Each is a live parameter of the node `stand_in`."""

    unplugged: str = setting("Disconnected devices: pad names, or robot", live=True)
    select: bool = setting("The remote's Select button is pressed", live=True)
    fsm: int = setting("FSM state of the built-in controller; -1 turns that controller off", -1, 9999, live=True)
    temperature: int = setting("Winding temperature of the left elbow motor, deg C", 0, 200, live=True)
    motor_fault: int = setting("Fault code of the left elbow motor", 0, 2**31 - 1, live=True)
    hanging: bool = setting("The hoist is never lowered", live=True)
    mode_machine: int = setting("Hardware variant that the robot reports and requires in commands", 0, 255, live=True)
    battery: int = setting("Battery charge, %; -1 stops the battery reports", -1, 255, live=True)
    arm_service: bool = setting("Unitree's arm service is listed as running", live=True)
    stuck_tick: bool = setting("The last state message is repeated, including its tick", live=True)


NO_FAULTS = FaultInjectionSettings(
    unplugged="",
    select=False,
    fsm=fsm.REGULAR,
    temperature=40,
    motor_fault=0,
    hanging=False,
    mode_machine=5,
    battery=90,
    arm_service=False,
    stuck_tick=False,
)
DEBUG_MODE = dataclasses.replace(NO_FAULTS, fsm=-1)


def create_passive_simulator(rig: Rig, seed: int, posture: Array) -> Simulator:
    """Create a free-standing robot whose motors only damp, as in debug mode. The arguments are those of `Simulator`."""
    damping_command = np.array(lowlevel.DAMPING_COMMAND)
    leg_command = JointCommand(*damping_command[:, lowlevel.LOWER_BODY_MOTORS])
    simulator = Simulator(rig, seed, posture=posture, stance=leg_command)
    simulator.command_arms(JointCommand(*damping_command[:, names.ARM_SLICE]))
    return simulator


class MockG1:
    """Applies valid DDS commands to a simulator, and publishes its state. The last command stays in effect.

    With the built-in controller on, the robot accepts `rt/arm_sdk`, and records velocity commands without walking.
    With that controller off, a robot with `free_legs` accepts `rt/lowcmd`.

    Args:
        simulator: The simulated robot, which the caller steps.
        domain: The DDS domain.
        loco_service: Name of the locomotion service.
        free_legs: Whether `simulator` is free-standing.

    Attributes:
        faults: The faults to simulate.
        boot_time: Simulated time at which the state's tick was zero, in s.
        rejected: Number of rejected commands, by the name of the first check that they failed.
        request_counts: Number of requests, by service name and API ID.
        weight: Blend weight of the last `rt/arm_sdk` command.
        largest_step: Largest change of an arm joint's target between two `rt/arm_sdk` commands, in rad.
        stiff: Whether the last `rt/lowcmd` command gave any motor a nonzero stiffness.
    """

    def __init__(self, simulator: Simulator, domain: int, loco_service: str = "sport", free_legs: bool = False) -> None:
        self.faults = NO_FAULTS
        self.boot_time = 0.0
        self.rejected: collections.Counter[str] = collections.Counter()
        self.request_counts: collections.Counter[tuple[str, int]] = collections.Counter()
        self.weight = 0.0
        self.largest_step = 0.0
        self.stiff = False

        self._simulator = simulator
        self._has_free_legs = free_legs
        self._last_arm_targets = np.zeros(len(names.ARM_JOINTS))
        self._last_state_message: Array | None = None
        self._last_battery_report_time = -math.inf
        self._commanded_velocity = [0.0] * 3
        self._velocity_expiry_time = -math.inf

        self._participant = DdsParticipant(network.LOOPBACK_INTERFACE, domain)
        self._state_writer = self._participant.create_writer(network.STATE_TOPIC, idl.LowState)
        self._battery_writer = self._participant.create_writer(network.BATTERY_TOPIC, idl.BmsState)
        self._command_readers = {
            topic: self._participant.create_reader(topic, idl.LowCmd, depth=_READER_DEPTH)
            for topic in _MOTORS_BY_COMMAND_TOPIC
        }
        self._request_readers = {}
        self._response_writers = {}
        for service in (loco_service, *_SYSTEM_SERVICES):
            self._request_readers[service] = self._participant.create_reader(
                network.REQUEST_TOPIC.format(service), idl.Request, depth=_READER_DEPTH
            )
            self._response_writers[service] = self._participant.create_writer(
                network.RESPONSE_TOPIC.format(service), idl.Response
            )

    @property
    def velocity(self) -> list[float]:
        """The forward (m/s), sideways (m/s) and yaw (rad/s) velocity at which a real robot would be walking."""
        return self._commanded_velocity if self._simulator.time < self._velocity_expiry_time else [0.0] * 3

    @property
    def _is_controller_on(self) -> bool:
        return self.faults.fsm >= 0

    def get_report(self) -> dict[str, Any]:
        """Return a summary of the received commands, with the JSON keys of the topic `sim/stand_in`."""
        return {
            "weight": self.weight,
            "velocity": self.velocity,
            "largest_step": self.largest_step,
            "rejected": self.rejected,
            "stiff": self.stiff,
        }

    def exchange_messages(self) -> None:
        """Process the pending commands and requests, and publish the state. An unplugged robot discards them."""
        commands = [
            (topic, sample.value) for topic, reader in self._command_readers.items() for sample in take_samples(reader)
        ]
        requests = [
            (service, request) for service, reader in self._request_readers.items() for request in take_samples(reader)
        ]
        if "robot" in self.faults.unplugged:
            return
        for topic, message in commands:
            self._process_command(topic, message)
        for service, request in requests:
            self._process_request(service, request)
        self._publish_state()
        self._publish_battery()

    def _process_command(self, topic: str, message: Array) -> None:
        if failed_check := self._find_failed_check(topic, message):
            self.rejected[failed_check] += 1
        elif topic == network.ARM_COMMAND_TOPIC:
            self._apply_arm_command(message)
        else:
            self._apply_body_command(message)

    def _find_failed_check(self, topic: str, message: Array | None) -> str | None:
        """Return the name of the first check that `message` fails. A message that could not be decoded is None."""
        if message is None or message["crc"] != lowlevel.compute_crc(message):
            return "crc"
        motors = message["motor_cmd"]
        weight = motors["q"][lowlevel.WEIGHT_MOTOR_INDEX]
        is_arm_command = topic == network.ARM_COMMAND_TOPIC
        controls_arms = is_arm_command and weight > 0
        checks = {
            "mode_machine": message["mode_machine"] == self.faults.mode_machine,
            "mode_pr": message["mode_pr"] == 0,
            "mode": (motors["mode"][_MOTORS_BY_COMMAND_TOPIC[topic]] == 1).all(),
            "number": all(np.isfinite(motors[field]).all() for field in ("q", "dq", "tau", "kp", "kd")),
            "weight": 0 <= weight <= 1,
            "controller": self._is_controller_on == is_arm_command,
            "fsm": not controls_arms or self.faults.fsm in _ARM_SDK_FSM_STATES,
            "fixed legs": self._has_free_legs or is_arm_command,
        }
        return next((name for name, passed in checks.items() if not passed), None)

    def _apply_body_command(self, message: Array) -> None:
        self.stiff = bool(message["motor_cmd"]["kp"].any())
        self._simulator.command_legs(lowlevel.get_joint_command(message, lowlevel.LOWER_BODY_MOTORS))
        self._simulator.command_arms(lowlevel.get_joint_command(message, names.ARM_SLICE))

    def _apply_arm_command(self, message: Array) -> None:
        command, weight = lowlevel.get_arm_command(message)
        if self.weight > 0:
            target_step = float(np.abs(command.position - self._last_arm_targets).max())
            self.largest_step = max(self.largest_step, target_step)
        self.weight = weight
        self._last_arm_targets = command.position
        self._simulator.command_arms(command, weight)
        waist = message["motor_cmd"][names.WAIST_SLICE]
        self._simulator.command_waist(waist["q"], waist["kp"], waist["kd"], weight)

    def _process_request(self, service: str, request: idl.Request) -> None:
        identity = request.header.identity
        self.request_counts[service, identity.api_id] += 1
        if service in _SYSTEM_SERVICES or self._is_controller_on:
            status_code, data = self._handle_request(service, identity.api_id, request.parameter)
            header = idl.ResponseHeader(identity, idl.Status(status_code))
            self._response_writers[service].write(idl.Response(header, data, []))

    def _handle_request(self, service: str, api_id: int, parameter: str) -> tuple[int, str]:
        """Return the status code and the JSON data of the response to a request with the JSON `parameter`."""
        if (service, api_id) == (network.MOTION_SWITCHER_SERVICE, network.CHECK_MODE_API_ID):
            return _STATUS_OK, json.dumps({"form": "0", "name": "ai" if self._is_controller_on else ""})
        if (service, api_id) == (network.ROBOT_STATE_SERVICE, network.SERVICE_LIST_API_ID):
            return _STATUS_OK, json.dumps(self._list_services())
        if api_id == network.GET_FSM_API_ID:
            return _STATUS_OK, json.dumps({"data": self.faults.fsm})
        if api_id != network.SET_VELOCITY_API_ID:
            return _STATUS_NOT_IMPLEMENTED, ""
        # In the other states, some firmware reports success and stands still.
        if self.faults.fsm in _WALKING_FSM_STATES:
            command = json.loads(parameter)
            self._commanded_velocity = command["velocity"]
            self._velocity_expiry_time = self._simulator.time + command["duration"]
        return _STATUS_OK, ""

    def _list_services(self) -> list[dict[str, object]]:
        running_by_name = {"ai_sport": self._is_controller_on, arm_service.SERVICE_NAME: self.faults.arm_service}
        return [
            {"name": name, "status": arm_service.STATUS_ON if is_running else arm_service.STATUS_OFF, "protect": 0}
            for name, is_running in running_by_name.items()
        ]

    def _publish_state(self) -> None:
        if self._last_state_message is None or not self.faults.stuck_tick:
            self._last_state_message = self._make_state_message()
        self._state_writer.write(idl.LowState.wrap(self._last_state_message))

    def _make_state_message(self) -> Array:
        simulator = self._simulator
        state = lowlevel.make_zero_message(lowlevel.STATE_DTYPE)
        state["mode_machine"] = self.faults.mode_machine
        state["tick"] = round(1e3 * (simulator.time - self.boot_time))
        state["imu_state"]["quaternion"] = simulator.get_pelvis_quat_xyzw()[[3, 0, 1, 2]]
        state["imu_state"]["gyroscope"] = simulator.get_pelvis_angular_velocity()

        motors = state["motor_state"][lowlevel.JOINT_MOTORS]
        motors["q"] = simulator.get_joint_positions()
        motors["dq"] = simulator.get_joint_velocities()
        motors["tau_est"] = simulator.get_joint_torques()
        motors["mode"] = 1
        motors["temperature"] = _MOTOR_TEMPERATURE_C
        motors["temperature"][_FAULTY_MOTOR_INDEX, 1] = self.faults.temperature
        motors["motorstate"][_FAULTY_MOTOR_INDEX] = self.faults.motor_fault

        if self.faults.select:
            byte_index, bit_mask = lowlevel.STOP_BUTTON
            state["wireless_remote"][byte_index] = bit_mask
        state["crc"] = lowlevel.compute_crc(state)
        return state

    def _publish_battery(self) -> None:
        now = self._simulator.time
        if self.faults.battery < 0 or now - self._last_battery_report_time < _BATTERY_PERIOD_S:
            return
        self._last_battery_report_time = now
        report = idl.BmsState(
            version_high=0,
            version_low=0,
            fn=0,
            cell_vol=[0] * 40,
            bmsvoltage=[0] * 3,
            current=0,
            soc=self.faults.battery,
            soh=100,
            temperature=[0] * 12,
            cycle=0,
            manufacturer_date=0,
            bmsstate=[0] * 5,
            reserve=[0] * 3,
        )
        self._battery_writer.write(report)
