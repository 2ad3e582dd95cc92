"""Benchmark of the throughput of the tactile parsers, against that of the serial line."""

from collections.abc import Iterator

import numpy as np

from wtumi_core.device_config import SENSOR_MODELS, SensorConfig
from wtumi_core.errors import WtumiError
from wtumi_experiments.benchmarks.runner import BenchmarkOptions
from wtumi_experiments.benchmarks.timing import Row, Stopwatch, make_row
from wtumi_tactile.protocol import BITS_PER_BYTE, create_parser

_FRAME_COUNT = 5000
_TRUNCATION_STRIDE = 50
_FIRST_TRUNCATED_FRAME = 9
_TRUNCATED_BYTES = 40
# USB delivers data every millisecond, and a larger chunk arrives after a stall.
_CHUNK_DURATIONS_S = {"1 ms of the line at a time": 0.001, "1 s at a time": 1.0}


def benchmark_tactile_parsing(options: BenchmarkOptions) -> Iterator[Row]:
    """Report the throughput of the slowest parser relative to its line, on a stream with some truncated frames."""
    line_rates = {name: model.baud / BITS_PER_BYTE for name, model in SENSOR_MODELS.items()}
    for input_name, duration in _CHUNK_DURATIONS_S.items():
        rates = {name: _measure_parser_rate(name, round(rate * duration)) for name, rate in line_rates.items()}
        ratios = {name: rates[name] / line_rates[name] for name in rates}
        slowest = min(ratios, key=ratios.__getitem__)
        note = "against a full line: " + ", ".join(f"{name} {ratio:.0f}x" for name, ratio in ratios.items())
        rate_kb = rates[slowest] / 1e3
        line_rate_kb = line_rates[slowest] / 1e3
        yield make_row(input_name, rate_kb, line_rate_kb, "kB/s", note, ratio=ratios[slowest], model=slowest)


def _measure_parser_rate(model_name: str, chunk_size: int) -> float:
    """Return the bytes per second that the parser of `model_name` consumes, in chunks of `chunk_size` bytes."""
    model = SENSOR_MODELS[model_name]
    parser = create_parser(SensorConfig.from_model_defaults(model=model_name, port=""))
    counts = np.random.default_rng(0).integers(0, model.full_scale // 2, (_FRAME_COUNT, *model.wire))
    frames = [parser.encode(frame) for frame in counts]
    truncated_indices = range(_FIRST_TRUNCATED_FRAME, _FRAME_COUNT, _TRUNCATION_STRIDE)
    for index in truncated_indices:
        frames[index] = frames[index][:-_TRUNCATED_BYTES]
    data = b"".join(frames)
    chunks = [data[start : start + chunk_size] for start in range(0, len(data), chunk_size)]
    stopwatch = Stopwatch()
    with stopwatch:
        parsed_count = sum(len(parser.feed(chunk)) for chunk in chunks)
    expected_count = _FRAME_COUNT - len(truncated_indices) - 1
    if parsed_count < expected_count:
        raise WtumiError(f"the {model_name} parser returned {parsed_count} frames; expected at least {expected_count}")
    return len(data) / stopwatch.total_s
