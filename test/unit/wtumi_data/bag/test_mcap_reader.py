import pytest
from mcap.writer import CompressionType, IndexType

from support.bag_checks import assert_closed_form_signals, read_statuses, rewrite_mcap
from support.synthetic_bags import write_bag
from wtumi_core.errors import WtumiError
from wtumi_data.bag import cdr_decoder
from wtumi_data.episodes import resampling


@pytest.fixture(scope="module")
def bag(tmp_path_factory):
    return write_bag(tmp_path_factory.mktemp("bags") / "bag")


@pytest.mark.parametrize(
    "options",
    [
        {"compression": CompressionType.ZSTD},
        {"compression": CompressionType.LZ4},
        {"use_chunking": False, "index_types": IndexType.NONE},
        {"reorder": lambda messages: list(messages)[::-1]},
    ],
    ids=["zstd", "lz4", "unchunked", "reversed"],
)
def test_mcap_variants_decode_identically_across_many_batches(bag, tmp_path, monkeypatch, options):
    monkeypatch.setattr(cdr_decoder, "_DECODE_BATCH_SIZE", 17)
    monkeypatch.setattr(cdr_decoder, "_INDEX_BUCKET_SIZE", 11)
    monkeypatch.setattr(resampling, "_IMAGE_CHUNK_SIZE", 13)
    assert_closed_form_signals(rewrite_mcap(bag, tmp_path / "copy.mcap", **options))


@pytest.mark.parametrize("options", [{}, {"use_chunking": False}], ids=["chunked", "unchunked"])
@pytest.mark.parametrize("tail", [b"", bytes(4096), b"\x05" + b"\xff" * 64], ids=["empty", "zeros", "huge_length"])
def test_truncated_file_keeps_complete_records(bag, tmp_path, options, tail):
    path = rewrite_mcap(bag, tmp_path / "truncated.mcap", **options)
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 7 // 10] + tail)
    warnings = []
    ((status, duration),) = read_statuses(path, warnings)
    assert status == "interrupted"
    assert 1.3 < duration < 1.8
    assert "not closed properly" in warnings[0]


def test_flipped_bit_in_closed_file_is_detected(bag, tmp_path):
    path = rewrite_mcap(bag, tmp_path / "copy.mcap", compression=CompressionType.NONE)
    content = bytearray(path.read_bytes())
    unloaded_taxels = b"d\0d\0d\0"
    content[content.index(unloaded_taxels, len(content) // 2)] ^= 1
    path.write_bytes(content)
    with pytest.raises(WtumiError, match="cannot be read as a bag"):
        read_statuses(path)
