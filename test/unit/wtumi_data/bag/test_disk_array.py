import numpy as np
import pytest

from wtumi_data.bag.disk_array import TemporaryArrayStore


@pytest.mark.parametrize("chunk_count", [1, 7])
def test_disk_array_indexing_matches_numpy(chunk_count):
    rng = np.random.default_rng(0)
    values = rng.random((50, 3, 2)).astype(np.float16)
    order = rng.permutation(50)
    store = TemporaryArrayStore()
    store.store_chunks([np.ones(3)])  # so that the array under test does not start at offset 0
    disk_array = store.store_chunks(np.array_split(values, chunk_count))
    for key in (7, -1, slice(None), slice(3, 40, 5), slice(9, 9), slice(45, 99), rng.integers(-50, 50, (4, 6))):
        assert np.array_equal(disk_array[key], values[key])
        assert disk_array[key].dtype == np.float16
    assert np.array_equal(disk_array.select_rows(order).select_rows(slice(5, 30))[::2], values[order][5:30][::2])
    with pytest.raises(IndexError):
        disk_array[np.array([3, 50])]
