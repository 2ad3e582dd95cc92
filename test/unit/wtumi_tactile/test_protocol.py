"""The frame parsers, on intact and corrupted streams in any chunks."""

import itertools

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from wtumi_core.device_config import SENSOR_MODELS, SensorConfig
from wtumi_tactile.protocol import FlexiTacParser, SensXParser, create_parser


def parse_in_chunks(parser, data, chunk_sizes=(7, 1, 300)):
    frames = []
    start = 0
    for chunk_size in itertools.cycle(chunk_sizes):
        if start >= len(data):
            return frames
        frames += parser.feed(data[start : start + chunk_size])
        start += chunk_size


def corrupt_frame(parser, frame_bytes, corruption, rng):
    """Return the noise that precedes the frame, and the frame's bytes after `corruption`."""
    frame_bytes = bytearray(frame_bytes)
    noise = b""
    if corruption == "dropped_bytes":
        start = rng.integers(2, len(frame_bytes) - 3)
        del frame_bytes[start : start + rng.integers(2, 200)]
    elif corruption == "header_bit":
        frame_bytes[rng.integers(2)] ^= 1 << rng.integers(8)
    elif corruption == "payload_bit" and isinstance(parser, SensXParser):  # Only a checksum detects it.
        frame_bytes[rng.integers(2, len(frame_bytes))] ^= 1 << rng.integers(8)
    elif corruption == "noise":
        noise = rng.bytes(rng.integers(1, 700)) + parser.HEADER[: rng.integers(2)]
    return noise, bytes(frame_bytes)


@pytest.mark.parametrize(("words", "crc"), [(range(160), 0xA9), (range(187), 0xF6), ([0] * 160, 0x00)])
def test_sensx_frames_have_manufacturer_crc(words, crc):
    frame_bytes = b"\xff\xff" + b"".join(word.to_bytes(2, "big") for word in words) + bytes([crc])
    assert SensXParser.encode(np.array(words)) == frame_bytes
    frames = SensXParser((1, len(words))).feed(frame_bytes * 2)
    assert [frame.ravel().tolist() for frame in frames] == [list(words)] * 2


def test_sensx_parser_keeps_low_twelve_bits():
    frames = SensXParser((20, 8)).feed(SensXParser.encode(np.full(160, 0x3123)) * 2)
    assert (frames[0] == 0x123).all()


@pytest.mark.parametrize("start_offset", [0, 1, 100, 321, 322])
def test_sensx_crc_of_ff_does_not_lock_one_byte_early(start_offset):
    counts = np.zeros((20, 8), int)
    counts.flat[80] = 215
    frame_bytes = SensXParser.encode(counts)
    assert frame_bytes[-1] == 0xFF
    frames = parse_in_chunks(SensXParser((20, 8)), (frame_bytes * 50)[start_offset:])
    assert len(frames) == (49 if start_offset else 50)
    assert (np.array(frames) == counts).all()


@pytest.mark.parametrize("wire_shape", [(5, 5), (16, 8), (17, 11)])
def test_sensx_zeros_do_not_lock_wrong_grid(wire_shape):
    assert parse_in_chunks(SensXParser(wire_shape), SensXParser.encode(np.zeros(160)) * 20) == []


@settings(max_examples=150)
@given(
    model=st.sampled_from(list(SENSOR_MODELS)),
    seed=st.integers(0, 2**32),
    chunk_sizes=st.lists(st.integers(1, 1500), min_size=1, max_size=8),
    corruptions=st.lists(
        st.sampled_from([None, None, "dropped_bytes", "header_bit", "noise", "payload_bit"]), max_size=25
    ),
    start_offset=st.integers(0, 600),
)
def test_every_intact_frame_after_lock_is_delivered(model, seed, chunk_sizes, corruptions, start_offset):
    rng = np.random.default_rng(seed)
    parser = create_parser(SensorConfig.from_model_defaults(model=model, port=""))
    corruptions = [None] * 5 + corruptions + [None] * 3
    sent_frames = rng.integers(0, SENSOR_MODELS[model].full_scale + 1, (len(corruptions), *SENSOR_MODELS[model].wire))
    data = b""
    is_deliverable = []
    for counts, corruption, next_corruption in zip(sent_frames, corruptions, [*corruptions[1:], "end"], strict=True):
        noise, frame_bytes = corrupt_frame(parser, parser.encode(counts), corruption, rng)
        data += noise + frame_bytes
        # Without a checksum, a frame is known to be complete only by the header that follows it.
        is_verifiable = isinstance(parser, SensXParser) or next_corruption not in ("header_bit", "noise", "end")
        is_deliverable.append(frame_bytes == parser.encode(counts) and is_verifiable)

    delivered = [frame.tobytes() for frame in parse_in_chunks(parser, data[start_offset:], chunk_sizes)]
    sent = [counts.astype(np.uint16).tobytes() for counts in sent_frames]
    expected = list(itertools.compress(sent[2:], is_deliverable[2:]))  # `start_offset` may cut the first two frames.
    assert [frame for frame in delivered if frame not in sent[:2]] == expected
    has_corruption = not all(is_deliverable[:-1]) or "noise" in corruptions
    assert (parser.rejected_count > 0) == has_corruption


@given(st.binary(max_size=3000))
def test_noise_gives_no_frame_and_does_not_grow_buffer(noise):
    data = noise + np.random.default_rng(len(noise)).bytes(20_000)
    for parser in (SensXParser((20, 8)), FlexiTacParser((16, 32))):
        assert parse_in_chunks(parser, data, [999]) == []
        assert len(parser._buffer) < 4 * parser.frame_length


def test_flexitac_load_that_imitates_header_never_shifts_image():
    unloaded_counts = np.random.default_rng(0).integers(10, 40, (16, 32))
    loaded_counts = unloaded_counts.copy()
    loaded_counts[5, 6:8] = 170, 85
    loaded_bytes = FlexiTacParser.encode(loaded_counts)
    # Before the lock, the true header and the imitation are indistinguishable.
    assert parse_in_chunks(FlexiTacParser((16, 32)), (loaded_bytes * 9)[50:]) == []

    data = FlexiTacParser.encode(unloaded_counts) * 3 + loaded_bytes * 5 + (loaded_bytes * 5)[1:]
    frames = parse_in_chunks(FlexiTacParser((16, 32)), data)
    assert len(frames) == 10
    assert (np.array(frames[3:]) == loaded_counts).all()
