"""The SensX and FlexiTac wire formats, and parsers that find their frames in any stream of bytes.

To support another sensor, add its model to `wtumi_core.device_config.SENSOR_MODELS`, derive a `FrameParser`, and add
that to `_PARSER_CLASS_BY_MODEL`. For `wtumi calibrate pads` to detect it, probe for it in `discovery.identify_sensors`.
"""

import abc
import collections
import itertools
import math
import re

import numpy as np
from fastcrc import crc8

from wtumi_core.device_config import SensorConfig
from wtumi_core.signals import Array

BITS_PER_BYTE = 10  # Including the start and stop bits.
_HEADER_LENGTH = 2
_MIN_PAYLOAD_LENGTH = 9
_MIN_PERIOD_COUNT = 3  # Equal distances between headers that identify a frame length.


class FrameParser(abc.ABC):
    """Parses bytes that arrive in chunks of any size. After an error it advances by one byte, never by a frame.

    Attributes:
        PRODUCT_NAME: The name of the sensor family, for messages.
        HEADER: The two bytes that begin a frame.
        START_COMMAND: The bytes that make the sensor stream, or empty if it needs none.
        BYTES_PER_TAXEL: The size of one taxel's value.
        OVERHEAD_BYTES: The size of a frame's header and checksum.
        frame_length: The size of a frame, in bytes.
        is_locked: Whether two headers have been one frame apart, which confirms the grid.
        rejected_count: The number of spans of bytes, since the lock, that were not a frame.
    """

    PRODUCT_NAME: str
    HEADER: bytes
    START_COMMAND = b""
    BYTES_PER_TAXEL: int
    OVERHEAD_BYTES: int

    def __init__(self, wire_shape: tuple[int, ...]) -> None:
        """Create a parser for frames that are sent with the rows and columns of `wire_shape`."""
        self.frame_length = self.OVERHEAD_BYTES + self.BYTES_PER_TAXEL * math.prod(wire_shape)
        self.is_locked = False
        self.rejected_count = 0
        self._wire_shape = wire_shape
        self._buffer = bytearray()
        self._expected_start: int | None = None  # The index in the buffer at which the next header is due.

    def feed(self, data: bytes) -> list[Array]:
        """Append `data` to the stream, and return the frames that it completes, as (rows, columns) raw counts."""
        buffer = self._buffer
        buffer += data
        frames = []
        start = 0
        while True:
            header_index = buffer.find(self.HEADER, start)
            if header_index < 0:
                start = max(start, len(buffer) - 1)  # The last byte may begin a header.
                break
            start = header_index
            is_frame = self._is_frame(start)
            if is_frame is None:
                break
            if not is_frame:
                start += 1
                continue
            if self.is_locked and start != self._expected_start:
                self.rejected_count += 1
            end = start + self.frame_length
            frames.append(self._decode(bytes(buffer[start:end])))
            self.is_locked = True
            self._expected_start = end
            start = end - 1  # A frame that lost its last byte may seem complete with the first byte of the next.
        del buffer[:start]
        if self._expected_start is not None:
            self._expected_start -= start
        return frames

    def clear_buffer(self) -> None:
        """Drop the incomplete frame, as the next bytes do not continue it."""
        self._buffer.clear()
        self._expected_start = None

    @classmethod
    def detect_frame_length(cls, data: bytes) -> int | None:
        """Return the length of this format's frames in `data`, or None. Noise has headers too, but not periodically."""
        starts = [match.start() for match in re.finditer(re.escape(cls.HEADER) + rb"(?!\xff)", data)]
        period_counts = collections.Counter(second - first for first, second in itertools.pairwise(starts))
        if not period_counts:
            return None
        ((length, count),) = period_counts.most_common(1)
        is_periodic = count >= _MIN_PERIOD_COUNT and count * length > len(data) / 3
        return length if is_periodic and length >= cls.OVERHEAD_BYTES + _MIN_PAYLOAD_LENGTH else None

    @classmethod
    @abc.abstractmethod
    def encode(cls, frame: Array) -> bytes:
        """Return the bytes that the sensor sends for the raw counts of `frame`."""

    @abc.abstractmethod
    def _is_frame(self, start: int) -> bool | None:
        """Return whether the header at index `start` begins a frame, or None until more bytes have arrived."""

    @abc.abstractmethod
    def _decode(self, frame_bytes: bytes) -> Array:
        """Return the (rows, columns) raw counts of `frame_bytes`, which include the header."""


class SensXParser(FrameParser):
    """Parses FF FF, a big-endian word of 12 bits for each taxel, and the CRC-8/MAXIM of those words."""

    PRODUCT_NAME = "SensX"
    HEADER = b"\xff\xff"
    START_COMMAND = bytes.fromhex("01 06 60 10 00 01 57 CF")
    BYTES_PER_TAXEL = 2
    OVERHEAD_BYTES = 3

    @classmethod
    def encode(cls, frame: Array) -> bytes:
        """Return the bytes that the sensor sends for the raw counts of `frame`."""
        payload = frame.astype(">u2").tobytes()
        return cls.HEADER + payload + bytes([crc8.maxim_dow(payload)])

    def _is_frame(self, start: int) -> bool | None:
        buffer = self._buffer
        end = start + self.frame_length
        # Zeros pass the CRC at any length, so the first frame also needs the next header.
        if len(buffer) < (end if self.is_locked else end + _HEADER_LENGTH):
            return None
        payload = bytes(buffer[start + _HEADER_LENGTH : end - 1])
        return (
            payload[0] != 0xFF  # A CRC of FF before the header would start the frame one byte early.
            and self.HEADER not in payload  # The frame was truncated.
            and crc8.maxim_dow(payload) == buffer[end - 1]
            and (self.is_locked or buffer.startswith(self.HEADER, end))
        )

    def _decode(self, frame_bytes: bytes) -> Array:
        return (np.frombuffer(frame_bytes[_HEADER_LENGTH:-1], ">u2") & 0x0FFF).reshape(self._wire_shape)


class FlexiTacParser(FrameParser):
    """Parses AA 55 and a byte for each taxel. There is no checksum, so a frame counts only if a header follows it."""

    PRODUCT_NAME = "FlexiTac"
    HEADER = b"\xaa\x55"
    BYTES_PER_TAXEL = 1
    OVERHEAD_BYTES = 2

    _last_frame: Array

    @classmethod
    def encode(cls, frame: Array) -> bytes:
        """Return the bytes that the sensor sends for the raw counts of `frame`."""
        return cls.HEADER + frame.astype(np.uint8).tobytes()

    def _is_frame(self, start: int) -> bool | None:
        end = start + self.frame_length
        if len(self._buffer) < end + _HEADER_LENGTH:
            return None
        if not self._buffer.startswith(self.HEADER, end):
            return False
        return start == self._expected_start or self._is_true_header(start)

    def _is_true_header(self, start: int) -> bool | None:
        """Decide between the header at `start` and those in its payload, or return None until more bytes have arrived.

        Two taxels at 170 and 85 look like a header, and under a steady load they repeat like one.
        """
        buffer = self._buffer
        length = self.frame_length
        payload_start = start + _HEADER_LENGTH
        payload = buffer[payload_start : start + length]
        inner_starts = [payload_start + match.start() for match in re.finditer(self.HEADER, payload)]
        lookahead = length if self.is_locked else 2 * length
        if len(buffer) < max(inner_starts, default=start) + lookahead + _HEADER_LENGTH:
            return None
        competing_starts = [index for index in inner_starts if buffer.startswith(self.HEADER, index + length)]
        if self.is_locked:
            return min([start, *competing_starts], key=self._compute_frame_difference) == start
        return not competing_starts and buffer.startswith(self.HEADER, start + 2 * length)

    def _compute_frame_difference(self, start: int) -> int:
        """Return the sum of absolute differences between the frame at index `start` and the last decoded frame."""
        counts = np.frombuffer(bytes(self._buffer[start + _HEADER_LENGTH : start + self.frame_length]), np.uint8)
        return int(np.abs(counts.astype(int) - self._last_frame.ravel()).sum())

    def _decode(self, frame_bytes: bytes) -> Array:
        counts = np.frombuffer(frame_bytes, np.uint8, offset=_HEADER_LENGTH)
        self._last_frame = counts.astype(np.uint16).reshape(self._wire_shape)
        return self._last_frame


_PARSER_CLASS_BY_MODEL: dict[str, type[FrameParser]] = {
    "sensx160": SensXParser,
    "sensx187": SensXParser,
    "flexitac": FlexiTacParser,
}
PARSER_CLASSES = tuple(dict.fromkeys(_PARSER_CLASS_BY_MODEL.values()))


def create_parser(config: SensorConfig) -> FrameParser:
    """Create a parser for the model and the wire shape of `config`."""
    return _PARSER_CLASS_BY_MODEL[config.model](config.wire)
