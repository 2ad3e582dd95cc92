"""Arrays in an anonymous temporary file, so that hours of data need little memory.

The file is read rather than memory-mapped, because every mapped page that has been accessed counts toward the
process's resident memory.
"""

import copy
import os
import tempfile
import weakref
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

from wtumi_core.signals import Array


class Block(NamedTuple):
    """The location of one array in a `TemporaryArrayStore`.

    Attributes:
        offset: The position in the file, in bytes.
        shape: The array's shape.
        dtype: The array's data type.
    """

    offset: int
    shape: tuple[int, ...]
    dtype: np.dtype[Any]


class TemporaryArrayStore:
    """An append-only temporary file of arrays.

    The file is deleted when neither the store nor one of its `DiskArray` objects is referenced, or when the process
    ends for any reason.
    """

    def __init__(self) -> None:
        self._file = tempfile.TemporaryFile(buffering=0)  # noqa: SIM115
        weakref.finalize(self, self._file.close)

    def write_block(self, values: Array) -> Block:
        """Append `values` to the file, and return their location."""
        block = Block(self._file.tell(), values.shape, values.dtype)
        remaining = memoryview(values.tobytes())
        try:
            while remaining:
                remaining = remaining[self._file.write(remaining) :]
        except OSError as error:
            # This is not a WtumiError, because `read_episodes` would attribute that to the bag and skip the bag.
            raise OSError(
                f"cannot write temporary data to {tempfile.gettempdir()}: {error.strerror}; "
                "set TMPDIR to a directory with more free space"
            ) from None
        return block

    def store_chunks(self, chunks: Iterable[Array]) -> "DiskArray":
        """Append `chunks` to the file, and return their concatenation along the first axis."""
        return DiskArray(self, [self.write_block(chunk) for chunk in chunks])

    def read_rows(self, block: Block, row_indices: Array) -> Array:
        """Read the rows of `block` at `row_indices`, which must be non-empty and non-negative."""
        first_row = int(row_indices.min())
        row_count = int(row_indices.max()) + 1 - first_row
        buffer = np.empty((row_count, *block.shape[1:]), block.dtype)
        row_size = buffer.nbytes // row_count
        os.preadv(self._file.fileno(), [buffer.data], block.offset + first_row * row_size)
        return np.asarray(buffer[row_indices - first_row])


class DiskArray:
    """A read-only array in a `TemporaryArrayStore`.

    Only the first axis can be indexed, by an integer, a slice or an integer array. Indexing returns a NumPy array.

    Attributes:
        shape: The array's shape.
    """

    def __init__(self, store: TemporaryArrayStore, blocks: Sequence[Block]) -> None:
        """Concatenate the `blocks` of `store` along their first axis."""
        self._store = store
        self._blocks = blocks
        self._block_starts = np.cumsum([0, *(block.shape[0] for block in blocks)])
        self._dtype = np.result_type(*{block.dtype for block in blocks})
        self._selected_rows: Array | None = None
        self.shape = (int(self._block_starts[-1]), *blocks[0].shape[1:])

    def __len__(self) -> int:
        return self.shape[0]

    def __getitem__(self, key: int | slice | Array) -> Array:
        rows = self._resolve_rows(key)
        if len(self._blocks) == 1 and rows.size:
            return self._store.read_rows(self._blocks[0], rows).astype(self._dtype, copy=False)
        result = np.empty((*rows.shape, *self.shape[1:]), self._dtype)
        block_indices = self._block_starts.searchsorted(rows, side="right") - 1
        for block_index in np.unique(block_indices):
            is_in_block = block_indices == block_index
            rows_in_block = rows[is_in_block] - self._block_starts[block_index]
            result[is_in_block] = self._store.read_rows(self._blocks[block_index], rows_in_block)
        return result

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        return np.asarray(self[:], dtype)

    def select_rows(self, key: slice | Array) -> "DiskArray":
        """Return a view of the rows at `key`, without reading them."""
        view = copy.copy(self)
        view._selected_rows = self._resolve_rows(key)
        view.shape = (len(view._selected_rows), *self.shape[1:])
        return view

    def _resolve_rows(self, key: int | slice | Array) -> Array:
        """Convert `key` to row indices into the concatenated blocks."""
        rows = np.arange(*key.indices(len(self))) if isinstance(key, slice) else np.asarray(key)
        if isinstance(key, tuple) or rows.dtype.kind not in "iu":
            raise TypeError("only the first axis can be indexed, and only by integers")
        if rows.size and not -len(self) <= rows.min() <= rows.max() < len(self):
            raise IndexError(f"indices {rows.min()} to {rows.max()} are out of bounds for {len(self)} rows")
        return np.asarray(rows % len(self) if self._selected_rows is None else self._selected_rows[rows])
