"""Sequential MCAP reader, which needs neither the index nor the footer of a file.

The `mcap` and `rosbags` readers build an object for each message. They take several times as long to read the
millions of messages in an hour of recording.
"""

import io
import struct
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import BinaryIO

from mcap.data_stream import ReadDataStream
from mcap.opcode import Opcode
from mcap.records import Channel, Chunk, Schema
from mcap.stream_reader import get_chunk_data_stream

_MAGIC = b"\x89MCAP0\r\n"
_RECORD_HEADER = struct.Struct("<BQ")  # opcode and record length
_MESSAGE_HEADER = struct.Struct("<H4xQ8x")  # channel ID and receive time

TopicFilter = Callable[[str, str], bool]  # takes a topic and its message type, and returns whether to read the topic
MessageIterator = Iterator[tuple[str, int, bytes]]  # topic, receive time in ns, and CDR bytes


def is_mcap_closed(path: Path) -> bool:
    """Return whether the file at `path` has the trailing magic bytes, which a writer adds when it closes the file.

    Raises:
        ValueError: If the file does not start with the MCAP magic bytes.
    """
    with path.open("rb") as file:
        if not _MAGIC.startswith(file.read(len(_MAGIC))):
            raise ValueError("it is not an MCAP file")
        file.seek(max(path.stat().st_size - len(_MAGIC), len(_MAGIC)))
        return file.read() == _MAGIC


def read_mcap(path: Path, topic_filter: TopicFilter) -> MessageIterator:
    """Yield the messages in `path` whose topics pass `topic_filter`, in the order in which they were written.

    The first truncated or corrupt record raises an exception, after all earlier messages have been yielded.
    """
    with path.open("rb") as file:
        file.seek(len(_MAGIC))
        yield from _RecordParser(topic_filter).parse_records(file, path.stat().st_size - len(_MAGIC))


class _RecordParser:
    """Parses MCAP records, and tracks the schemas and channels that they declare."""

    def __init__(self, topic_filter: TopicFilter) -> None:
        self._topic_filter = topic_filter
        self._type_by_schema_id: dict[int, str] = {}
        self._topic_by_channel_id: dict[int, str] = {}

    def parse_records(self, stream: BinaryIO, remaining_bytes: int) -> MessageIterator:
        """Yield the selected messages in the next `remaining_bytes` of `stream`, including those inside chunks."""
        # The loop runs once for each message, so it looks up no attributes.
        read = stream.read
        message_opcode = int(Opcode.MESSAGE)
        header_size = _RECORD_HEADER.size
        payload_offset = _MESSAGE_HEADER.size
        topic_by_channel_id = self._topic_by_channel_id
        while remaining_bytes:
            opcode, length = _RECORD_HEADER.unpack(read(header_size))
            remaining_bytes -= header_size + length
            if remaining_bytes < 0 or not opcode:
                raise EOFError("a record is truncated")
            body = read(length)
            if opcode == message_opcode:
                channel_id, receive_time_ns = _MESSAGE_HEADER.unpack_from(body)
                if channel_id in topic_by_channel_id:
                    yield topic_by_channel_id[channel_id], receive_time_ns, body[payload_offset:]
            elif opcode == Opcode.CHUNK:
                content, size = get_chunk_data_stream(Chunk.read(_open_record(body)), validate_crc=True)
                yield from self.parse_records(io.BytesIO(content.read(size)), size)
            elif opcode == Opcode.SCHEMA:
                schema = Schema.read(_open_record(body))
                self._type_by_schema_id[schema.id] = schema.name
            elif opcode == Opcode.CHANNEL:
                channel = Channel.read(_open_record(body))
                if self._topic_filter(channel.topic, self._type_by_schema_id.get(channel.schema_id, "")):
                    topic_by_channel_id[channel.id] = channel.topic
            elif opcode == Opcode.FOOTER:
                return


def _open_record(body: bytes) -> ReadDataStream:
    return ReadDataStream(io.BytesIO(body))
