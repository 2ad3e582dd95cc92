"""Opens, reads and reopens the sensors' serial ports, and diagnoses a port that gives no frames."""

import contextlib
import errno
import math
import select
import termios
import time
from collections.abc import Iterator, Mapping

import numpy as np
import serial

from wtumi_core.device_config import SensorConfig
from wtumi_core.errors import WtumiError
from wtumi_core.signals import MAX_GAP_S, Array
from wtumi_tactile import usb
from wtumi_tactile.protocol import PARSER_CLASSES, create_parser

FIRST_FRAME_TIMEOUT_S = 5.0  # Opening the port reboots an Arduino.
MAX_READ_BYTES = 65536
WRITE_TIMEOUT_S = 0.1
OPEN_ERRORS = (OSError, ValueError, TypeError, termios.error)  # An adapter may disappear at any step of opening it.
_RETRY_PERIOD_S = 1.0  # Reopening faster would keep an Arduino rebooting.
_FRAME_TIMEOUT_S = 0.5
_CONSTANT_SIGNAL_TIMEOUT_S = 2.0
_MAX_UNPARSED_BYTES = 4096
_BATCH_DURATION_S = 0.001  # A FlexiTac sends as it scans, and would wake the reader for every few bytes.
_SELECT_TIMEOUT_S = 0.01
_FULL_POLL_PERIOD_S = 0.02  # Ports without data are also read at this period, which reopens and restarts them.
_OPEN_ERROR_MESSAGES = {
    errno.ENOENT: "does not exist; plug the sensor in, and install the udev rule if you have not",
    errno.EACCES: "may not be opened; run: sudo usermod -aG dialout $USER, and log in again",
    errno.EAGAIN: "is in use by another program",
    errno.EBUSY: "is in use by another program, such as ModemManager or brltty",
    errno.EISDIR: "is a directory, not a serial port",
}


class SensorPort:
    """Reads one sensor without blocking. Every `now` is a time in seconds on a monotonic clock.

    Attributes:
        config: The sensor's model, port and grid.
        parser: The parser of the current connection.
        open_error: Why the port is not open, or an empty string.
        unparsed_bytes: The newest bytes since the last frame.
    """

    def __init__(self, config: SensorConfig) -> None:
        """Create a closed port for `config`. The first `read` opens it."""
        self.config = config
        self.parser = create_parser(config)
        self.open_error = ""
        self.unparsed_bytes = b""
        self._serial: serial.Serial | None = None
        self._wait_duration = 0.0  # The time spent reading since the last frame, or since opening.
        self._last_frame: Array | None = None
        self._has_signal_changed = False
        self._open_time = -math.inf
        self._start_command_time = -math.inf
        self._read_time = -math.inf
        self._frame_time = -math.inf
        self._change_time = -math.inf

    @property
    def is_timed_out(self) -> bool:
        """Whether the port has been read without a frame for longer than a sensor takes to start."""
        return self._wait_duration >= FIRST_FRAME_TIMEOUT_S

    def fileno(self) -> int:
        """Return the file descriptor for `select`, or -1 while the port is closed."""
        return -1 if self._serial is None else int(self._serial.fileno())

    def read(self, now: float) -> list[Array]:
        """Return the frames that have arrived by `now`, in their wire shape. A closed port is reopened periodically."""
        if self._serial is None:
            if now - self._open_time >= _RETRY_PERIOD_S:
                self._open(now)
            return []
        try:
            data = self._read_bytes(self._serial, now)
        except (OSError, termios.error):
            self.close()
            self.open_error = f"{self.config.port} was unplugged"
            return []
        frames = self.parser.feed(data) if data else []
        if frames:
            self._record_frame(now, frames[-1])
        else:
            self.unparsed_bytes = (self.unparsed_bytes + data)[-_MAX_UNPARSED_BYTES:]
        return frames

    def close(self) -> None:
        """Close the port. The next `read` may open it again."""
        if self._serial is not None:
            self._serial.close()
        self._serial = None
        self._last_frame = None
        self._has_signal_changed = False

    def get_error(self, now: float) -> str:
        """Describe why no frames arrive at `now`, or return an empty string if they do."""
        config = self.config
        frame_age = now - self._frame_time
        has_received_frame = self._frame_time >= self._open_time
        if self.open_error:
            return self.open_error
        if frame_age < _FRAME_TIMEOUT_S:
            return ""
        if not has_received_frame and not self.is_timed_out and not self.detect_format_mismatch():
            return f"waiting for the first frame on {config.port}"
        if has_received_frame and self._wait_duration < frame_age / 2:
            return f"{config.port} was not read for {frame_age:.1f} s, as this computer is overloaded"
        if len(self.unparsed_bytes) < 2 * self.parser.frame_length:
            return f"{config.port} is silent; check the sensor's power and cable, and that it is a {config.model}"
        return self.detect_format_mismatch() or (
            f"the bytes on {config.port} are not {config.model} frames; "
            f"check the baud rate, which is set to {config.baud}, and the model"
        )

    def detect_format_mismatch(self) -> str:
        """Describe arriving frames of another size or format than the configured one, or return an empty string."""
        if len(self.unparsed_bytes) < _MAX_UNPARSED_BYTES:
            return ""
        for parser_class in PARSER_CLASSES:
            frame_length = parser_class.detect_frame_length(self.unparsed_bytes)
            if frame_length is None:
                continue
            if isinstance(self.parser, parser_class) and frame_length == self.parser.frame_length:
                return ""
            row_count, column_count = self.config.wire
            taxel_count = (frame_length - parser_class.OVERHEAD_BYTES) // parser_class.BYTES_PER_TAXEL
            return (
                f"{self.config.port} sends {parser_class.PRODUCT_NAME} frames of {taxel_count} taxels, "
                f"but is set to a {self.config.model} of {row_count} x {column_count} = {row_count * column_count}"
            )
        return ""

    def detect_constant_signal(self, now: float) -> str:
        """Describe a signal that has been constant for 2 s at `now`, or return an empty string."""
        frame = self._last_frame
        if frame is None or now - self._change_time < _CONSTANT_SIGNAL_TIMEOUT_S:
            return ""
        if self._has_signal_changed and not frame.any():  # Some sensors rest at exactly zero between presses.
            return ""
        symptom = "its frames do not change" if np.ptp(frame) else f"every taxel reads {frame.max()}"
        return f"{symptom}; press it, and if nothing changes, check its flat cable"

    def _open(self, now: float) -> None:
        config = self.config
        self._open_time = now
        try:
            adapter = usb.find_adapter(config.port) if config.adapter else None
            if adapter and adapter.serial != config.adapter:
                self.open_error = (
                    f"{config.port} is adapter '{adapter.serial}', not the '{config.adapter}' of {config.sensor}"
                )
                return
            self._serial = serial.Serial(
                config.port, config.baud, timeout=0, write_timeout=WRITE_TIMEOUT_S, exclusive=True
            )
        except OPEN_ERRORS as error:
            cause = _OPEN_ERROR_MESSAGES.get(getattr(error, "errno", 0), f"is not a usable serial port: {error}")
            self.open_error = f"{config.port} {cause}"
            return
        self.open_error = ""
        self.unparsed_bytes = b""
        self.parser = create_parser(config)
        self._start_command_time = -math.inf
        self._read_time = now
        self._change_time = now
        self._wait_duration = 0.0

    def _read_bytes(self, connection: serial.Serial, now: float) -> bytes:
        """Drop stale input, ask a silent sensor to stream, and return the available bytes."""
        read_interval = now - self._read_time
        self._wait_duration += min(read_interval, MAX_GAP_S)  # A stall of this process is not the sensor's silence.
        if read_interval > MAX_GAP_S:  # Frames that queued during a stall must not get new stamps.
            connection.reset_input_buffer()
            self.parser.clear_buffer()
        if self.parser.START_COMMAND and now - max(self._start_command_time, self._frame_time) >= _RETRY_PERIOD_S:
            self._start_command_time = now
            connection.write(self.parser.START_COMMAND)
        data = connection.read(MAX_READ_BYTES)
        self._read_time = now
        return data

    def _record_frame(self, now: float, frame: Array) -> None:
        if self._last_frame is None or not np.array_equal(frame, self._last_frame):
            self._change_time = now
            self._has_signal_changed = self._last_frame is not None
        self.unparsed_bytes = b""
        self._last_frame = frame
        self._frame_time = now
        self._wait_duration = 0.0


class SensorPortGroup(contextlib.AbstractContextManager["SensorPortGroup"]):
    """Reads several sensors together. Leaving the context closes their ports.

    Attributes:
        ports: Each sensor's port, by name.
    """

    def __init__(self, configs: Mapping[str, SensorConfig]) -> None:
        """Create a closed port for each of `configs`, under the same name."""
        self.ports = {name: SensorPort(config) for name, config in configs.items()}
        self._full_poll_time = -math.inf

    def __exit__(self, *_: object) -> None:
        for port in self.ports.values():
            port.close()

    def poll_frames(self) -> dict[str, list[Array]]:
        """Wait for up to about 10 ms, and return the new frames of each sensor that has any, by name."""
        time.sleep(_BATCH_DURATION_S)
        open_ports = [port for port in self.ports.values() if port.fileno() >= 0]
        due_ports, _, _ = select.select(open_ports, [], [], _SELECT_TIMEOUT_S)
        now = time.monotonic()
        if now - self._full_poll_time >= _FULL_POLL_PERIOD_S:
            due_ports = list(self.ports.values())
            self._full_poll_time = now
        frames_by_name = {name: port.read(now) for name, port in self.ports.items() if port in due_ports}
        return {name: frames for name, frames in frames_by_name.items() if frames}

    def stream_frames(self) -> Iterator[dict[str, list[Array]]]:
        """Poll endlessly, for a caller that needs every sensor.

        Yields:
            The result of each `poll_frames`, which may be empty.

        Raises:
            WtumiError: If a port cannot be opened, times out, or receives another format.
        """
        while True:
            frames_by_name = self.poll_frames()
            for port in self.ports.values():
                if port.open_error or port.is_timed_out or port.detect_format_mismatch():
                    raise WtumiError(port.get_error(time.monotonic()))
            yield frames_by_name

    def record_frames(self, count: int) -> dict[str, Array]:
        """Return the next `count` frames of each sensor as (count, rows, columns), or raise as `stream_frames` does."""
        recordings: dict[str, list[Array]] = {name: [] for name in self.ports}
        stream = self.stream_frames()
        while any(len(frames) < count for frames in recordings.values()):
            for name, frames in next(stream).items():
                recordings[name] += frames[: count - len(recordings[name])]
        return {name: np.array(frames) for name, frames in recordings.items()}
