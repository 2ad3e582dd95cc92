"""The tactile node. It reads the sensors' serial ports, and publishes their raw counts."""

import collections
import threading
import time
from typing import Any

from sensor_msgs.msg import Image

from wtumi_core import names
from wtumi_core.device_config import DeviceDirectory
from wtumi_core.ros import conversions
from wtumi_core.ros.node import ERROR, OK, QOS_RELIABLE, WARN, NodeDiagnostics, WtumiNode
from wtumi_core.settings import ParameterSpec
from wtumi_core.signals import PLAN_PERIOD_S, Array
from wtumi_tactile.protocol import BITS_PER_BYTE
from wtumi_tactile.serial_port import SensorPortGroup


class TactileNode(WtumiNode):
    """Reads on a separate thread, as opening a USB port can block for a long time."""

    def __init__(self, **options: Any) -> None:
        """Create the node, and start reading. `options` are passed to `rclpy.node.Node`."""
        super().__init__("tactile", **options)
        self.reject_sim_time()
        devices_spec = ParameterSpec("The devices directory")
        devices = DeviceDirectory(self.declare_value("devices", str, devices_spec, default=""))
        self._port_group = SensorPortGroup(devices.load_pads(self.declare_rig()))
        self._raw_publishers = {
            name: self.create_publisher(Image, names.RAW_TOPIC.format(name), QOS_RELIABLE)
            for name in self._port_group.ports
        }
        self._frame_counts: collections.Counter[str] = collections.Counter()  # Since the last report.
        self._reported_rejected_counts: collections.Counter[str] = collections.Counter()
        self._last_report_time = time.monotonic()
        self._should_stop = False
        self._reader_thread = threading.Thread(target=self._read_ports, name="tactile", daemon=True)
        self._reader_thread.start()

    def get_diagnostics(self) -> NodeDiagnostics:
        """Report each pad's rate since the last call, its rejected frames, and any error or warning."""
        now = time.monotonic()
        frame_counts = self._frame_counts
        self._frame_counts = collections.Counter()
        elapsed = now - self._last_report_time
        self._last_report_time = now

        values: dict[str, object] = {}
        errors = [] if self._reader_thread.is_alive() else ["the reader thread has died"]
        warnings = []
        for name, port in self._port_group.ports.items():
            rate = frame_counts[name] / elapsed
            rejected_count = port.parser.rejected_count
            values[f"{name}_hz"] = round(rate, 1)
            values[f"{name}_rejected"] = rejected_count
            if error := port.get_error(now):
                errors.append(f"{name}: {error}")
            elif warning := port.detect_constant_signal(now):
                warnings.append(f"{name}: {warning}")
            elif rejected_count > self._reported_rejected_counts[name]:
                warnings.append(f"{name}: frames arrive corrupted; check its cable")
            elif rate < 1 / PLAN_PERIOD_S:
                warnings.append(f"{name}: slower than the planner's 50 Hz")
            self._reported_rejected_counts[name] = rejected_count

        message = self.log_if_changed("; ".join(errors + warnings) or "streaming")
        if errors:
            return NodeDiagnostics(ERROR, message, values)
        return NodeDiagnostics(WARN if warnings else OK, message, values)

    def destroy_node(self) -> None:
        """Stop the reader thread before its publishers are destroyed."""
        self._should_stop = True
        self._reader_thread.join()
        super().destroy_node()

    def _read_ports(self) -> None:
        with self._port_group:
            while not self._should_stop:
                for name, frames in self._port_group.poll_frames().items():
                    self._publish_frames(name, frames)

    def _publish_frames(self, name: str, frames: list[Array]) -> None:
        port = self._port_group.ports[name]
        now = self.now()
        # Frames that arrived in one read were at least their own transmission time apart.
        frame_duration = BITS_PER_BYTE * port.parser.frame_length / port.config.baud
        stamps = [now - later_count * frame_duration for later_count in reversed(range(len(frames)))]
        for stamp, frame in zip(stamps, frames, strict=True):
            image = conversions.to_image(conversions.to_stamp(stamp), name, port.config.orient_frame(frame))
            self._raw_publishers[name].publish(image)
        self._frame_counts[name] += len(frames)
        self.cycle_statistics.record_cycle(self.now() - stamps[0], cycles=len(frames))
