import pytest

from wtumi_data.bag.sidecar import get_sidecar_path


@pytest.mark.parametrize(
    ("file_names", "expected_path"),
    [
        (["bag_0.mcap", "metadata.yaml"], "bag.suffix"),
        (["bag_0.mcap"], "bag.suffix"),
        # Commit 2a1b61b wrote the storage file without a number.
        (["bag.mcap", "metadata.yaml"], "bag.suffix"),
        (["bag.mcap"], "bag/bag.mcap.suffix"),
        (["other.mcap"], "bag/other.mcap.suffix"),
        (["other_0.mcap"], "bag/other_0.mcap.suffix"),
    ],
)
def test_directory_and_its_files_have_same_sidecar_path(tmp_path, file_names, expected_path):
    bag = tmp_path / "bag"
    bag.mkdir()
    files = [bag / name for name in file_names]
    for file in files:
        file.touch()
    assert {get_sidecar_path(path, ".suffix") for path in (bag, *files)} == {tmp_path / expected_path}
