"""Checks of the output and errors of `wtumi bench`. No test asserts a speed."""

import json
import sys

import pytest

from wtumi.cli.main import main
from wtumi_experiments.benchmarks import tactile


@pytest.fixture(autouse=True)
def shorten_tactile_benchmark(monkeypatch):
    monkeypatch.setattr(tactile, "_FRAME_COUNT", 200)


def test_bench_reports_first_input_as_result(wtumi):
    (result,) = wtumi("bench", "tactile")
    first, second = result["inputs"]
    assert result == {"name": "tactile", **first, "inputs": [first, second]}
    assert first["input"] != second["input"]
    assert first["ratio"] == pytest.approx(first["ours"] / first["baseline"])  # Both are rates.


def test_bench_rejects_invalid_arguments(wtumi):
    assert "not an executable" in wtumi("bench", "--placo", "no such python", fails=True)
    assert "planner_int8" in wtumi("bench", "planner_in8", fails=True)


def test_missing_baseline_package_skips_only_its_benchmark(wtumi, monkeypatch, capsys):
    monkeypatch.setitem(sys.modules, "mink", None)
    for module in ("ik", "ik_peers"):
        monkeypatch.delitem(sys.modules, f"wtumi_experiments.benchmarks.{module}", raising=False)
        monkeypatch.delattr(f"wtumi_experiments.benchmarks.{module}", raising=False)
    assert "make bench" in wtumi("bench", "ik", fails=True)
    assert main(["bench", "ik", "tactile", "--json"]) == 1
    assert [result["name"] for result in json.loads(capsys.readouterr().out)] == ["tactile"]
