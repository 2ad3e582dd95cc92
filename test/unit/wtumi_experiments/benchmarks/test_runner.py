import pytest

from wtumi_experiments.benchmarks.runner import BENCHMARKS, import_benchmark


@pytest.mark.parametrize("name", BENCHMARKS)
def test_import_benchmark_finds_every_registered_function(name):
    if name == "ik":
        pytest.importorskip("wtumi_experiments.benchmarks.ik_peers", reason="run: make bench")
    assert callable(import_benchmark(name))
