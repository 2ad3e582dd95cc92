"""Writer for rosbag2 bags in MCAP storage."""

import contextlib
from collections.abc import Iterator, Sequence
from pathlib import Path

from rosbags.interfaces import Connection, Qos
from rosbags.rosbag2 import StoragePlugin, Writer
from rosbags.rosbag2.storage_mcap import McapWriter
from rosbags.typesys import Stores, get_typestore

from wtumi_core.errors import WtumiError
from wtumi_core.utils.files import check_path_available


class BagWriter:
    """Writes serialized messages to a new bag. Every file system error is raised as a `WtumiError`.

    Call `close` even after an error, so that the messages written until then form a valid bag.

    Attributes:
        path: The bag's directory.
    """

    def __init__(self, path: Path) -> None:
        """Create the bag directory `path`, which must not exist."""
        check_path_available(path)
        self.path = path
        self._typestore = get_typestore(Stores.ROS2_JAZZY)
        self._connections: dict[str, Connection] = {}
        self._offered_qos: dict[str, Sequence[Qos]] = {}
        self._writer = Writer(path, version=9, storage_plugin=StoragePlugin.MCAP)
        with self._convert_os_errors():
            self._writer.open()
            # rosbags names the file NAME.mcap, but `ros2 bag reindex` finds only NAME_<index>.mcap.
            storage = self._writer.storage
            assert storage is not None
            storage.path = storage.path.rename(path / f"{path.name}_0.mcap")

    def supports_type(self, message_type: str) -> bool:
        """Return whether the definition of `message_type`, which a bag stores with its messages, is available."""
        return message_type in self._typestore.types

    def set_offered_qos(self, topic: str, profiles: Sequence[Qos]) -> None:
        """Set the QoS `profiles` that `ros2 bag play` offers on `topic`. Call this before the topic's first `write`."""
        self._offered_qos[topic] = profiles

    def write(self, topic: str, message_type: str, receive_time_ns: int, data: bytes) -> None:
        """Append one message.

        Args:
            topic: The fully qualified topic name.
            message_type: The type name, such as `std_msgs/msg/String`.
            receive_time_ns: The time at which the message was received.
            data: The message's CDR bytes.
        """
        if topic not in self._connections:
            self._connections[topic] = self._writer.add_connection(
                topic, message_type, typestore=self._typestore, offered_qos_profiles=self._offered_qos.get(topic, ())
            )
        try:
            self._writer.write(self._connections[topic], receive_time_ns, data)
        except OSError as error:
            raise self._make_write_error(error) from None

    def flush(self) -> None:
        """Pass all buffered messages to the operating system, so that they survive if this process is killed."""
        storage = self._writer.storage
        # rosbags has no public method that flushes.
        if isinstance(storage, McapWriter) and storage.chunk.msgs:
            with self._convert_os_errors():
                storage.close_chunk()
                storage.bio.flush()

    def close(self) -> None:
        """Write the index and the metadata."""
        with self._convert_os_errors():
            self._writer.close()

    @contextlib.contextmanager
    def _convert_os_errors(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise self._make_write_error(error) from None

    def _make_write_error(self, error: OSError) -> WtumiError:
        return WtumiError(f"cannot write {self.path}: {error.strerror}")
