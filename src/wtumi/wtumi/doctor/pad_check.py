"""Checks each pad's serial stream and its calibration."""

import dataclasses
import time
from collections.abc import Iterator

from wtumi.doctor.findings import FAIL, LISTEN_DURATION_S, OK, TO_DO, WARN, Finding, compute_rate
from wtumi_core import names
from wtumi_core.device_config import DeviceDirectory, SensorConfig
from wtumi_core.errors import WtumiError
from wtumi_core.rig import Rig
from wtumi_core.signals import PLAN_PERIOD_S, Array
from wtumi_force.calibration_io import load_calibration
from wtumi_force.estimator import LOADED_PAD_MESSAGE, PadEstimator
from wtumi_force.settings import ForceSettings
from wtumi_tactile import usb
from wtumi_tactile.serial_port import FIRST_FRAME_TIMEOUT_S, SensorPort, SensorPortGroup

_MAX_ADAPTER_LATENCY_MS = 1


@dataclasses.dataclass
class _ReceivedFrames:
    """The frames that one sensor has sent."""

    arrival_times: list[float] = dataclasses.field(default_factory=list)
    last_frame: Array | None = None

    def is_complete(self, now: float) -> bool:
        return bool(self.arrival_times) and now - self.arrival_times[0] > LISTEN_DURATION_S


def check_pads(devices: DeviceDirectory, rig: Rig, force_settings: ForceSettings) -> Iterator[Finding]:
    """Read from every configured pad for about `LISTEN_DURATION_S`.

    Args:
        devices: The pads' configuration and calibrations.
        rig: The rig that the pads must match.
        force_settings: The settings that decide whether a pad is loaded.

    Yields:
        A finding for each pad's stream, and then one for each pad's calibration.

    Raises:
        WtumiError: The pads' configuration is invalid.
    """
    if not devices.pads_file.exists():
        yield Finding("pads", TO_DO, "none are set up; plug them in, and run: wtumi calibrate pads /dev/ttyUSB*")
        return
    sensors = devices.load_pads(rig)
    with SensorPortGroup(sensors) as port_group:
        received, end_time = _receive_frames(port_group)
        for name, port in port_group.ports.items():
            yield _evaluate_stream(name, port, compute_rate(received[name].arrival_times), end_time, devices)
    for name, sensor in sensors.items():
        try:
            estimator = PadEstimator(rig.pads[name], force_settings, zero=devices.load_zero(sensor))
            _check_unloaded(estimator, sensor, received[name].last_frame)
            if name in names.PALMS:
                load_calibration(devices, name, sensor)
        except WtumiError as error:
            yield Finding(f"{name} calibration", FAIL, str(error))
        else:
            calibrations = "zero and force" if name in names.PALMS else "zero"
            yield Finding(f"{name} calibration", OK, f"{calibrations} of {sensor.sensor}")


def _receive_frames(port_group: SensorPortGroup) -> tuple[dict[str, _ReceivedFrames], float]:
    """Return each sensor's frames, and the monotonic time at which reading ended."""
    received = {name: _ReceivedFrames() for name in port_group.ports}
    deadline = time.monotonic() + FIRST_FRAME_TIMEOUT_S + LISTEN_DURATION_S
    while (now := time.monotonic()) < deadline:
        for name, frames in port_group.poll_frames().items():
            for frame in frames:
                received[name].arrival_times.append(now)
                received[name].last_frame = frame
        if all(port.open_error or received[name].is_complete(now) for name, port in port_group.ports.items()):
            break
    return received, now


def _evaluate_stream(name: str, port: SensorPort, rate_hz: float, now: float, devices: DeviceDirectory) -> Finding:
    error = port.get_error(now)
    if error:
        return Finding(name, FAIL, error)
    warnings = []
    constant_signal_warning = port.detect_constant_signal(now)
    if constant_signal_warning:
        warnings.append(constant_signal_warning)
    if port.parser.rejected_count > 0:
        warnings.append(f"{port.parser.rejected_count} frames were damaged; check its cable")
    if rate_hz < 1 / PLAN_PERIOD_S:
        warnings.append(f"slower than the planner's {1 / PLAN_PERIOD_S:.0f} Hz")
    latency_ms = usb.read_latency_ms(port.config.port)
    if latency_ms is not None and latency_ms > _MAX_ADAPTER_LATENCY_MS:
        warnings.append(f"its USB adapter buffers data for {latency_ms} ms; install {devices.rules_file}")
    detail = "; ".join([f"{port.config.model} at {rate_hz:.0f} Hz", *warnings])
    return Finding(name, WARN if warnings else OK, detail)


def _check_unloaded(estimator: PadEstimator, sensor: SensorConfig, frame: Array | None) -> None:
    if frame is not None:
        estimator.update(sensor.orient_frame(frame))
    if estimator.is_loaded:
        raise WtumiError(LOADED_PAD_MESSAGE)
