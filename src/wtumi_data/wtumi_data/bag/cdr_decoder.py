"""Vectorized decoding of a topic's CDR messages into arrays.

Messages with the same length and layout are stacked as the rows of a byte matrix, so that a field is a column slice.
Offsets follow little-endian CDR, which aligns each field to its size after a 4-byte encapsulation header.
"""

import collections
import dataclasses
import functools
import struct
from typing import NamedTuple

import numpy as np

from wtumi_core.errors import WtumiError
from wtumi_core.signals import Array
from wtumi_data.bag.disk_array import Block, DiskArray, TemporaryArrayStore

POSE_TYPE = "geometry_msgs/msg/PoseStamped"
WRENCH_TYPE = "geometry_msgs/msg/WrenchStamped"
TWIST_TYPE = "geometry_msgs/msg/TwistStamped"
IMAGE_TYPE = "sensor_msgs/msg/Image"
STRING_TYPE = "std_msgs/msg/String"

# For each type: the number of doubles to read after the header, and the columns to keep.
_DOUBLE_LAYOUTS: dict[str, tuple[int, slice | int | list[int]]] = {
    POSE_TYPE: (7, slice(7)),  # position and quaternion
    WRENCH_TYPE: (3, 2),  # force.z
    TWIST_TYPE: (6, [0, 1, 5]),  # linear.x, linear.y and angular.z
}
_PIXEL_DTYPES = {b"mono8": "u1", b"8UC1": "u1", b"mono16": "u2", b"16UC1": "u2", b"32FC1": "f4"}
_LITTLE_ENDIAN_CDR = b"\x00\x01"
_ENCAPSULATION_SIZE = 4
_FRAME_ID_OFFSET = 12  # header.frame_id follows the encapsulation header and the stamp
_UINT32_SIZE = 4
_IMAGE_LAYOUT_SIZE = 24  # covers height, width and encoding, which follow frame_id
_DECODE_BATCH_SIZE = 4096  # messages
_INDEX_BUCKET_SIZE = 1024  # messages per entry in the index of receive times


@dataclasses.dataclass(frozen=True)
class Series:
    """The messages of one topic that share a frame ID and a shape, sorted by header stamp.

    Attributes:
        frame_id: The messages' `header.frame_id`.
        stamps: (n,) header stamps in ns.
        receive_times: (n,) receive times in ns.
        values: (n, 7) poses, (n,) normal forces, (n, 3) base velocities, or (n, rows, columns) images.
    """

    frame_id: str
    stamps: Array
    receive_times: Array
    values: DiskArray

    def find_received_between(self, first_ns: int, last_ns: int) -> Array:
        """Return the indices of the messages received from `first_ns` to `last_ns`, without scanning all messages."""
        earliest, latest = self._bucket_time_ranges
        buckets = np.flatnonzero((earliest <= last_ns) & (latest >= first_ns))
        candidates = (_INDEX_BUCKET_SIZE * buckets[:, None] + np.arange(_INDEX_BUCKET_SIZE)).ravel()
        candidates = candidates[candidates < len(self.receive_times)]
        times = self.receive_times[candidates]
        return np.asarray(candidates[(times >= first_ns) & (times <= last_ns)])

    def select_messages(self, key: slice | Array) -> "Series":
        """Return the series of the messages at `key`, without reading their values."""
        return Series(self.frame_id, self.stamps[key], self.receive_times[key], self.values.select_rows(key))

    @functools.cached_property
    def _bucket_time_ranges(self) -> tuple[Array, Array]:
        starts = np.arange(0, len(self.receive_times), _INDEX_BUCKET_SIZE)
        return np.minimum.reduceat(self.receive_times, starts), np.maximum.reduceat(self.receive_times, starts)


class _DecodedBatch(NamedTuple):
    stamps: Array
    receive_times: Array
    values: Block


class TopicDecoder:
    """Decodes the messages of one stamped topic in batches. Only their times stay in memory."""

    def __init__(self, message_type: str, store: TemporaryArrayStore) -> None:
        """Create a decoder for `message_type` that writes the decoded values to `store`."""
        self._message_type = message_type
        self._store = store
        self._pending_messages: list[bytes] = []
        self._pending_times: list[int] = []
        self._batches: dict[tuple[str, tuple[int, ...]], list[_DecodedBatch]] = {}  # by frame ID and shape
        self._error: WtumiError | None = None

    def add_message(self, receive_time_ns: int, data: bytes) -> None:
        """Queue the CDR bytes `data`, which were received at `receive_time_ns`."""
        self._pending_messages.append(data)
        self._pending_times.append(receive_time_ns)
        if len(self._pending_messages) == _DECODE_BATCH_SIZE:
            self._decode_pending_messages()

    def pop_series(self) -> list[Series]:
        """Return one series for each combination of frame ID and shape, and empty the decoder.

        Raises:
            WtumiError: If a message is damaged or has an unsupported encoding.
        """
        self._decode_pending_messages()
        if self._error:
            raise self._error
        series = [self._merge_batches(frame_id, batches) for (frame_id, _), batches in self._batches.items()]
        self._batches = {}
        return series

    def _decode_pending_messages(self) -> None:
        # Errors are deferred to `pop_series`, because the topic may belong to another robot and never be used.
        try:
            self._decode_messages(self._pending_messages, np.array(self._pending_times, np.int64))
        except WtumiError as error:
            self._error = error
        except (IndexError, ValueError, OverflowError, struct.error):
            self._error = WtumiError("it has a damaged message")
        self._pending_messages = []
        self._pending_times = []

    def _decode_messages(self, messages: list[bytes], receive_times: Array) -> None:
        # The layout of a message is determined by its length and by the bytes from frame_id to the first value.
        layout_end = _FRAME_ID_OFFSET + _UINT32_SIZE + (_IMAGE_LAYOUT_SIZE if self._message_type == IMAGE_TYPE else 0)
        indices_by_layout = collections.defaultdict(list)
        for index, data in enumerate(messages):
            frame_id_length = data[_FRAME_ID_OFFSET]
            indices_by_layout[len(data), data[_FRAME_ID_OFFSET : layout_end + frame_id_length]].append(index)
        for (length, _), indices in indices_by_layout.items():
            rows = np.frombuffer(b"".join([messages[index] for index in indices]), np.uint8).reshape(-1, length)
            frame_id, stamps, values = _decode_rows(self._message_type, rows)
            batch = _DecodedBatch(stamps, receive_times[indices], self._store.write_block(values))
            self._batches.setdefault((frame_id, values.shape[1:]), []).append(batch)

    def _merge_batches(self, frame_id: str, batches: list[_DecodedBatch]) -> Series:
        series = Series(
            frame_id=frame_id,
            stamps=np.concatenate([batch.stamps for batch in batches]),
            receive_times=np.concatenate([batch.receive_times for batch in batches]),
            values=DiskArray(self._store, [batch.values for batch in batches]),
        )
        if (np.diff(series.stamps) >= 0).all():
            return series
        return series.select_messages(np.argsort(series.stamps, kind="stable"))


def decode_string_message(data: bytes) -> bytes:
    """Return the content of the serialized `std_msgs/String` in `data`."""
    content, _ = _read_string(bytes(data), _ENCAPSULATION_SIZE)
    return content


def _decode_rows(message_type: str, rows: Array) -> tuple[str, Array, Array]:
    """Decode an (n, length) byte matrix of messages with one layout into their frame ID, stamps (ns) and values."""
    first_message = rows[0].tobytes()
    if not first_message.startswith(_LITTLE_ENDIAN_CDR):
        raise WtumiError("its messages are not little-endian CDR")
    frame_id, header_end = _read_string(first_message, _FRAME_ID_OFFSET)
    seconds, nanoseconds = rows[:, _ENCAPSULATION_SIZE:_FRAME_ID_OFFSET].view("<i4").astype(np.int64).T
    if message_type == IMAGE_TYPE:
        values = _decode_images(rows, header_end)
    else:
        double_count, columns = _DOUBLE_LAYOUTS[message_type]
        start = _align_offset(header_end, 8)
        doubles = rows[:, start : start + 8 * double_count].view("<f8")
        values = doubles.reshape(len(rows), double_count)[:, columns]
    return frame_id.decode(errors="replace"), seconds * 10**9 + nanoseconds, values


def _decode_images(rows: Array, header_end: int) -> Array:
    """Decode the fields of `sensor_msgs/Image`: height, width, encoding, is_bigendian, step and data."""
    first_message = rows[0].tobytes()
    height_offset = _align_offset(header_end, _UINT32_SIZE)
    height, width = struct.unpack_from("<II", first_message, height_offset)
    encoding, is_bigendian_offset = _read_string(first_message, height_offset + 2 * _UINT32_SIZE)
    if encoding not in _PIXEL_DTYPES:
        raise WtumiError(f"its encoding is {encoding.decode(errors='replace')}, not mono16 or 32FC1")
    byte_order = ">" if first_message[is_bigendian_offset] else "<"
    pixel_dtype = np.dtype(byte_order + _PIXEL_DTYPES[encoding])
    step_offset = _align_offset(is_bigendian_offset + 1, _UINT32_SIZE)
    (step,) = struct.unpack_from("<I", first_message, step_offset)
    data_offset = step_offset + 2 * _UINT32_SIZE  # after step and the length of data
    image_rows = rows[:, data_offset : data_offset + height * step].reshape(len(rows), height, step)
    return image_rows[:, :, : width * pixel_dtype.itemsize].view(pixel_dtype)


def _read_string(data: bytes, offset: int) -> tuple[bytes, int]:
    """Return the CDR string at `offset` without its null terminator, and the offset that follows it."""
    (length,) = struct.unpack_from("<I", data, offset)
    start = offset + _UINT32_SIZE
    return data[start : start + length - 1], start + length


def _align_offset(offset: int, field_size: int) -> int:
    return offset + (_ENCAPSULATION_SIZE - offset) % field_size
