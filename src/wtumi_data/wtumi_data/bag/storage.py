"""Discovery of rosbag2 bags, and reading of their serialized messages.

Only the storage files are read. `metadata.yaml` is ignored, because a killed recorder does not write it.
"""

import contextlib
import dataclasses
import re
import shutil
import struct
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

import apsw
import zstandard
from mcap.exceptions import McapError
from rosbags.rosbag2 import Reader, ReaderError

from wtumi_core.errors import WtumiError
from wtumi_data.bag.mcap_reader import MessageIterator, TopicFilter, is_mcap_closed, read_mcap

_STORAGE_SUFFIXES = (".mcap", ".db3", ".mcap.zstd", ".db3.zstd")
_ZSTD_MAGIC = b"\x28\xb5\x2f\xfd"
_MAX_SEARCH_DEPTH = 4  # levels of subdirectories
_CORRUPTION_ERRORS = (
    ReaderError,
    McapError,
    zstandard.ZstdError,
    apsw.Error,
    struct.error,
    EOFError,
    ValueError,
    RuntimeError,  # raised by lz4
)


@dataclasses.dataclass(frozen=True)
class Bag:
    """One recording.

    Attributes:
        path: The bag's directory, or its first storage file if it has no directory of its own.
        parts: The storage files, in recording order.
    """

    path: Path
    parts: tuple[Path, ...]


def find_bags(paths: Sequence[Path]) -> list[Bag]:
    """Find the bags at or under `paths`.

    Args:
        paths: Storage files, `metadata.yaml` files, bag directories, or directories that contain bags.

    Returns:
        The bags without duplicates. Within a directory, `run_2` sorts before `run_10`.

    Raises:
        WtumiError: If a path does not exist or contains no bag.
    """
    bag_by_first_part: dict[Path, Bag] = {}
    for path in paths:
        if not path.exists():
            raise WtumiError(f"{path} does not exist")
        root = path.parent if path.name == "metadata.yaml" else path
        bags = list(_search_bags(root, _MAX_SEARCH_DEPTH))
        if not bags:
            raise WtumiError(f"{path} is not a bag: expected .mcap or .db3 files, or a directory that contains them")
        for bag in bags:
            bag_by_first_part.setdefault(bag.parts[0].resolve(), bag)
    return list(bag_by_first_part.values())


def _search_bags(path: Path, remaining_depth: int) -> Iterator[Bag]:
    if not path.is_dir():
        if path.name.endswith(_STORAGE_SUFFIXES):
            yield Bag(path, (path,))
        return
    entries = [entry for entry in path.iterdir() if not entry.name.startswith(".")]
    entries.sort(key=_get_natural_sort_key)
    groups = _group_storage_files(entries)
    for parts in groups:
        yield Bag(path if len(groups) == 1 else parts[0], parts)
    for entry in entries:
        if remaining_depth and entry.is_dir():
            yield from _search_bags(entry, remaining_depth - 1)


def _group_storage_files(sorted_entries: Sequence[Path]) -> list[tuple[Path, ...]]:
    """Group the storage files of one directory by bag.

    The parts of a split bag are NAME_0, NAME_1 and so on. Every other storage file is a bag of its own.
    """
    groups: dict[str, dict[str, Path]] = {}
    for entry in sorted_entries:
        if not entry.name.endswith(_STORAGE_SUFFIXES) or not entry.is_file():
            continue
        name = entry.name.removesuffix(".zstd")
        first_part_name = re.sub(r"_\d+(?=\.\w+$)", "_0", name)
        group = groups.setdefault(first_part_name if first_part_name in groups else name, {})
        # If a file exists with and without .zstd, compression was interrupted. The uncompressed file sorts first.
        group.setdefault(name, entry)
    return [tuple(group.values()) for group in groups.values()]


def _get_natural_sort_key(path: Path) -> list[tuple[str, int]]:
    return [(text, int(number or -1)) for text, number in re.findall(r"(\D*)(\d*)", path.name)]


def read_messages(bag: Bag, topic_filter: TopicFilter, warnings: list[str]) -> MessageIterator:
    """Read the serialized messages of a bag.

    Args:
        bag: The bag to read.
        topic_filter: Called with each topic and its message type. Only topics for which it is true are read.
        warnings: Receives a message for each storage file that could be read only in part.

    Yields:
        The topic, the receive time in ns, and the CDR bytes of each message.

    Raises:
        WtumiError: If a storage file is corrupt in a way that a killed recorder does not explain.
    """
    # Creating a decompressor takes longer than decompressing a message.
    decompress = zstandard.ZstdDecompressor().decompress
    topic = None  # stays None until a message has been read
    for part in bag.parts:
        try:
            with _prepare_storage_file(part) as path:
                for topic, receive_time_ns, data in _read_storage_file(path, topic_filter, warnings):
                    yield topic, receive_time_ns, decompress(data) if data[:4] == _ZSTD_MAGIC else data
        except _CORRUPTION_ERRORS as error:
            # An MCAP file shows whether it was closed. Among SQLite files, only the last can have been left open.
            is_last_database = part == bag.parts[-1] and ".db3" in part.suffixes
            if topic is None or not is_last_database:
                raise WtumiError(f"{part} cannot be read as a bag: {error}") from None
            warnings.append(f"{part.name} is damaged, as by a killed recorder; the bag was read up to the damage")


@contextlib.contextmanager
def _prepare_storage_file(part: Path) -> Iterator[Path]:
    """Yield `part`, or a temporary copy if the file must be decompressed or modified before it can be read."""
    # With the `resilient` storage preset, the last messages of a killed recorder are in the write-ahead log.
    write_ahead_log = part.with_name(f"{part.name}-wal")
    if part.suffix != ".zstd" and not write_ahead_log.is_file():
        yield part
        return
    with tempfile.TemporaryDirectory() as directory:
        path = Path(directory, part.name.removesuffix(".zstd"))
        if part.suffix == ".zstd":
            with zstandard.open(part, "rb") as source, path.open("wb") as destination:
                shutil.copyfileobj(source, destination)
        else:
            for file in (part, write_ahead_log):
                shutil.copyfile(file, Path(directory, file.name))
            with contextlib.closing(apsw.Connection(str(path))) as database:
                database.pragma("journal_mode", "delete")  # merges the log into the database
        yield path


def _read_storage_file(path: Path, topic_filter: TopicFilter, warnings: list[str]) -> MessageIterator:
    if path.suffix != ".mcap":
        return _read_sqlite(path, topic_filter)
    if is_mcap_closed(path):
        return read_mcap(path, topic_filter)
    return _read_unclosed_mcap(path, topic_filter, warnings)


def _read_unclosed_mcap(path: Path, topic_filter: TopicFilter, warnings: list[str]) -> MessageIterator:
    with contextlib.suppress(*_CORRUPTION_ERRORS):
        yield from read_mcap(path, topic_filter)
    warnings.append(f"{path.name} was not closed properly; it was read up to its last complete chunk")


def _read_sqlite(path: Path, topic_filter: TopicFilter) -> MessageIterator:
    with Reader(path) as reader:
        connections = [
            connection for connection in reader.connections if topic_filter(connection.topic, connection.msgtype)
        ]
        if connections:
            for connection, receive_time_ns, data in reader.messages(connections):
                yield connection.topic, receive_time_ns, data
