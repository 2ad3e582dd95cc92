"""Reads raw frames from one tactile sensor."""

import dataclasses

from wtumi.workflows.arguments import COUNT_RANGE
from wtumi_core.device_config import SensorConfig
from wtumi_core.signals import Array
from wtumi_tactile.serial_port import SensorPortGroup


@dataclasses.dataclass(frozen=True)
class TactileCapture:
    """Consecutive frames of a sensor.

    Attributes:
        frames: The raw counts of each frame, (rows, columns) after the configuration's crop and flips.
        rejected_count: The number of malformed frames that the parser dropped.
    """

    frames: list[Array]
    rejected_count: int


def capture_tactile_frames(sensor_config: SensorConfig, frame_count: int) -> TactileCapture:
    """Read `frame_count` frames from the sensor of `sensor_config`."""
    frame_count = COUNT_RANGE.validate("frame_count", frame_count)
    key = ""  # The sensor is not assigned to a pad, so error messages name only its port.
    with SensorPortGroup({key: sensor_config}) as ports:
        frames = [sensor_config.orient_frame(frame) for frame in ports.record_frames(frame_count)[key]]
        return TactileCapture(frames, ports.ports[key].parser.rejected_count)
