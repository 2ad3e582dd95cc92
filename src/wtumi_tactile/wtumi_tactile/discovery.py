"""Identifies the model of the sensor on a serial port."""

import math
import time
from collections.abc import Sequence

from wtumi_core.device_config import SENSOR_MODELS, SensorConfig
from wtumi_core.errors import WtumiError
from wtumi_tactile.serial_port import FIRST_FRAME_TIMEOUT_S, SensorPort, SensorPortGroup

_SENSX_TIMEOUT_S = 1.0
_FLEXITAC_WIRE_SHAPES = ((16, 32), (12, 32), (16, 26))


def identify_sensors(port_paths: Sequence[str]) -> dict[str, SensorConfig]:
    """Find the model and the wire shape of the sensor on each port.

    Args:
        port_paths: Serial ports. The SensX start command is written to each, so list only ports that have sensors.

    Returns:
        A configuration for each port, by path and in the given order.

    Raises:
        WtumiError: If a port cannot be opened, or no supported sensor answers on it.
    """
    configs = _probe_ports(port_paths, "sensx160", _SENSX_TIMEOUT_S)
    configs |= _probe_ports([path for path in port_paths if path not in configs], "flexitac", FIRST_FRAME_TIMEOUT_S)
    silent_paths = [path for path in port_paths if path not in configs]
    if silent_paths:
        raise WtumiError(
            f"no SensX 160, SensX 187 or FlexiTac answers on {', '.join(silent_paths)}; check power and cable"
        )
    return {path: configs[path] for path in port_paths}


def _probe_ports(port_paths: Sequence[str], model: str, timeout: float) -> dict[str, SensorConfig]:
    """Open the ports as a `model` for up to `timeout` (s), and return the sensors of that family that answer."""
    configs: dict[str, SensorConfig] = {}
    trial_configs = {path: SensorConfig.from_model_defaults(model=model, port=path) for path in port_paths}
    with SensorPortGroup(trial_configs) as group:
        deadline = time.monotonic() + timeout
        while time.monotonic() < deadline and len(configs) < len(group.ports):
            frames_by_path = group.poll_frames()
            for path, port in group.ports.items():
                if port.open_error:
                    raise WtumiError(port.open_error)
                if path in configs:
                    continue
                config = port.config if path in frames_by_path else _identify_by_frame_length(port)
                if config:
                    configs[path] = config
    return configs


def _identify_by_frame_length(port: SensorPort) -> SensorConfig | None:
    """Return the configuration of another size of the same family that matches the bytes on `port`, if any does."""
    parser = port.parser
    frame_length = parser.detect_frame_length(port.unparsed_bytes)
    if frame_length is None:
        return None
    taxel_count = (frame_length - parser.OVERHEAD_BYTES) / parser.BYTES_PER_TAXEL
    if port.config.model == "flexitac":
        for wire_shape in _FLEXITAC_WIRE_SHAPES:
            if taxel_count == math.prod(wire_shape):
                return SensorConfig.from_model_defaults(model="flexitac", port=port.config.port, wire=wire_shape)
    elif taxel_count == math.prod(SENSOR_MODELS["sensx187"].wire):
        return SensorConfig.from_model_defaults(model="sensx187", port=port.config.port)
    return None
