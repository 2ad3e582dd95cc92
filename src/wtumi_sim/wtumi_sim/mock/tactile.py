"""A mock tactile sensor: the manufacturer's serial protocol on a pseudo-terminal."""

import contextlib
import os
import termios
import tty
from pathlib import Path

import numpy as np

from wtumi_core.device_config import SensorConfig
from wtumi_core.signals import Array
from wtumi_tactile.output_mode import FULL_SCALES, MODE_REPLIES, MODE_REQUEST
from wtumi_tactile.protocol import create_parser

_INPUT_SPEED_INDEX = 4  # The index in the result of `termios.tcgetattr`.


class MockTactileSensor:
    """A sensor that appears at `config.port`.

    Like the real devices, a SensX streams only after its start command, and a wrong baud rate yields random bytes.

    Attributes:
        config: The sensor's model, port and orientation.
        output_mode: The mode that a SensX reports, and at whose full scale it saturates. With None it reports no mode.
    """

    def __init__(self, config: SensorConfig, output_mode: str | None = None) -> None:
        self.config = config
        self.output_mode = output_mode
        self._protocol = create_parser(config)
        self._descriptors: tuple[int, int] | None = None  # The sensor's end and the host's end of the pseudo-terminal.
        self._is_streaming = False
        self._rng = np.random.default_rng(0)
        self.plug_in()

    def plug_in(self) -> None:
        """Create the port, unless it exists."""
        if self._descriptors is not None:
            return
        self._descriptors = os.openpty()
        sensor_descriptor, host_descriptor = self._descriptors
        tty.setraw(host_descriptor)
        os.set_blocking(sensor_descriptor, False)
        self._is_streaming = not self._protocol.START_COMMAND
        Path(self.config.port).symlink_to(os.ttyname(host_descriptor))

    def unplug(self) -> None:
        """Remove the port, if it exists."""
        if self._descriptors is None:
            return
        Path(self.config.port).unlink()
        for descriptor in self._descriptors:
            os.close(descriptor)
        self._descriptors = None

    def to_wire_frame(self, counts: Array) -> Array:
        """Return the uncropped, unoriented frame that `config.orient_frame` maps to the (rows, columns) `counts`."""
        frame = np.zeros(self.config.wire, counts.dtype)
        self.config.orient_frame(frame)[:] = counts
        return frame

    def send(self, counts: Array) -> None:
        """Answer pending requests, and send the (rows, columns) raw `counts`. Data that overflows the port is lost."""
        if self._descriptors is None:
            return
        sensor_descriptor, host_descriptor = self._descriptors
        if self.output_mode:
            counts = np.minimum(counts, FULL_SCALES[self.output_mode])
        data = self._answer_requests(sensor_descriptor)
        if self._is_streaming:
            data += self._protocol.encode(self.to_wire_frame(counts))
        if termios.tcgetattr(host_descriptor)[_INPUT_SPEED_INDEX] != getattr(termios, f"B{self.config.baud}"):
            data = self._rng.bytes(len(data))
        with contextlib.suppress(BlockingIOError):
            os.write(sensor_descriptor, data)

    def _answer_requests(self, descriptor: int) -> bytes:
        """Read the host's pending Modbus requests, and return the replies."""
        if self._is_streaming and not self.output_mode:
            return b""
        try:
            requests = os.read(descriptor, 4096)
        except BlockingIOError:
            return b""
        replies = b""
        if not self._is_streaming and self._protocol.START_COMMAND in requests:
            self._is_streaming = True
            replies += self._protocol.START_COMMAND  # Modbus echoes a write request.
        if self.output_mode and MODE_REQUEST in requests:
            replies += MODE_REPLIES[self.output_mode]
        return replies
