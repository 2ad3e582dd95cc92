"""The mock hardware node: a simulated G1 on DDS and its pads on pseudo-terminals, with a ball and a hoist."""

import json
from typing import Any

import numpy as np
from std_msgs.msg import String

from wtumi_core import names
from wtumi_core.device_config import SENSOR_MODELS, DeviceDirectory, SensorConfig
from wtumi_core.errors import WtumiError
from wtumi_core.rig import Pad
from wtumi_core.ros import conversions
from wtumi_core.ros.node import OK, QOS_RELIABLE, WARN, NodeDiagnostics, WtumiNode
from wtumi_core.settings import ParameterSpec
from wtumi_force.calibration_io import save_calibration_record
from wtumi_g1.control.phase import BodyStatus, Phase
from wtumi_sim.mock.g1 import FaultInjectionSettings, MockG1, create_passive_simulator
from wtumi_sim.mock.hoist import Hoist
from wtumi_sim.mock.tactile import MockTactileSensor
from wtumi_sim.real_time import RealTimeStepper
from wtumi_sim.simulator import Simulator
from wtumi_sim.world import SLOW_PERIOD_STEPS

_STANDING_ARM_POSTURE = np.array([0.2, 0.3, 0, 0.9, 0, 0, 0, 0.2, -0.3, 0, 0.9, 0, 0, 0])

_SEED_SPEC = ParameterSpec("Seed of the sensors and the first ball", 0, 2**31 - 1)
_DOMAIN_SPEC = ParameterSpec("DDS domain of the mock robot, on loopback", 0, 232)
_WHOLE_BODY_SPEC = ParameterSpec("Start with passive motors on a hoist, and accept rt/lowcmd")
_DEVICES_SPEC = ParameterSpec("Devices directory to create for the mock pads")


class MockHardwareNode(WtumiNode):
    """Simulates the robot and the pads behind their real protocols, and writes a devices directory for the pads.

    No command reaches the robot through ROS. The node subscribes only to the controllers' states, which it needs to
    act as the person who presents the ball and operates the hoist.
    """

    def __init__(self, **options: Any) -> None:
        super().__init__("stand_in", **options)
        rig = self.declare_rig()
        seed = self.declare_value("seed", int, _SEED_SPEC)
        domain = self.declare_value("domain", int, _DOMAIN_SPEC)
        whole_body = self.declare_value("whole_body", bool, _WHOLE_BODY_SPEC)
        devices = DeviceDirectory(self.declare_value("devices", str, _DEVICES_SPEC))

        if whole_body:
            self._simulator = create_passive_simulator(rig, seed, _STANDING_ARM_POSTURE)
        else:
            self._simulator = Simulator(rig, seed, posture=_STANDING_ARM_POSTURE)
        self._robot = MockG1(self._simulator, domain, free_legs=whole_body)
        self._hoist = Hoist(self._simulator) if whole_body else None
        self._body_status = BodyStatus()
        self.subscribe_json(names.BODY_STATE_TOPIC, BodyStatus, self._on_body_status)

        devices.directory.mkdir(parents=True)
        self._sensors = {
            name: MockTactileSensor(_make_sensor_config(devices, name, pad)) for name, pad in rig.pads.items()
        }
        self._write_device_files(devices)
        self._apply_faults(self.declare_settings(FaultInjectionSettings, {}, self._apply_faults))

        self._stepper = RealTimeStepper(self._simulator)
        self._truth_publisher = self.create_publisher(String, names.GROUND_TRUTH_TOPIC, QOS_RELIABLE)
        self._report_publisher = self.create_publisher(String, names.MOCK_HARDWARE_TOPIC, QOS_RELIABLE)
        self.subscribe_status(self._simulator.update_status)
        self.create_periodic_timer(self._stepper.period, self._on_timer)

    def get_diagnostics(self) -> NodeDiagnostics:
        """Warn if the mock robot has rejected commands."""
        if self._robot.rejected:
            return NodeDiagnostics(WARN, f"rejected commands: {json.dumps(self._robot.rejected)}")
        return NodeDiagnostics(OK, "standing")

    def destroy_node(self) -> None:
        """Remove the serial ports, and destroy the node."""
        for sensor in self._sensors.values():
            sensor.unplug()
        super().destroy_node()

    def _write_device_files(self, devices: DeviceDirectory) -> None:
        """Write each sensor's configuration and calibrations, as `wtumi calibrate` would."""
        devices.save_pads({name: sensor.config for name, sensor in self._sensors.items()}, replace=False)
        for name, sensor in self._sensors.items():
            sensor_name = sensor.config.sensor
            zero = self._simulator.pads[name].record_zero()
            devices.save_zero(sensor_name, zero._replace(counts=sensor.to_wire_frame(zero.counts)))
            if calibration := self._simulator.calibrations.get(name):
                record = calibration.as_dict() | {"sensor": sensor_name}
                save_calibration_record(devices.get_force_path(sensor_name), record, replace=False)

    def _apply_faults(self, faults: FaultInjectionSettings) -> None:
        self._robot.faults = faults
        for name, sensor in self._sensors.items():
            if name in faults.unplugged:
                sensor.unplug()
            else:
                sensor.plug_in()

    def _on_body_status(self, status: BodyStatus) -> None:
        self._body_status = status

    def _on_timer(self) -> None:
        previous_slow_cycle = self._simulator.step_count // SLOW_PERIOD_STEPS
        frames = self._stepper.run_due_steps() or {}
        for name, raw_counts in frames.items():
            self._sensors[name].send(raw_counts)
        self._robot.exchange_messages()
        if self._hoist:
            may_lower = self._robot.stiff and not self._robot.faults.hanging
            self._hoist.update(self._body_status.phase if may_lower else Phase.OFF)
        self.cycle_statistics.record_cycle()
        if self._simulator.step_count // SLOW_PERIOD_STEPS > previous_slow_cycle:
            self._truth_publisher.publish(conversions.to_json(vars(self._simulator.get_truth())))
            self._report_publisher.publish(conversions.to_json(self._robot.get_report()))


def _make_sensor_config(devices: DeviceDirectory, name: str, pad: Pad) -> SensorConfig:
    """Configure the sensor model that the paper uses for the pad `name`. Right-hand pads are rotated by 180 degrees."""
    if name in names.PALMS:
        model = "sensx160"
    elif name == names.CHEST:
        model = "sensx187"
    else:
        model = "flexitac"
    if not SENSOR_MODELS[model].supports_full_scale(pad.full_scale):
        raise WtumiError(f"the rig's {name} has full_scale {pad.full_scale}, which the mock {model} does not support")
    is_rotated = name.startswith("right")
    return SensorConfig.from_model_defaults(
        model=model,
        port=str(devices.directory / f"{name}.port"),
        sensor=f"stand-in-{name}",
        crop=(0, 0, *pad.grid),
        flip_rows=is_rotated,
        flip_columns=is_rotated,
    )
