"""The checks that the Python API applies to its arguments."""

import math
from pathlib import Path

import numpy as np
import pytest

from wtumi.workflows import arguments
from wtumi_core.errors import WtumiError
from wtumi_planner import config as planner_config


def test_choices_match_planner_configuration():
    assert list(arguments.PRESET_NAMES) == list(planner_config.PRESETS)
    assert list(arguments.PAD_SETS) == list(planner_config.PAD_CHOICES)
    assert list(arguments.BACKBONES) == list(planner_config.BACKBONES)
    assert list(arguments.INFERENCE_PRECISIONS) == list(planner_config.PRECISIONS)


@pytest.mark.parametrize("value", [0, 100_001, 2.0, "2", True, None])
def test_integer_range_rejects_other_values_and_types(value):
    with pytest.raises(WtumiError, match=r"trial_count is .*; it must be an integer from 1 to 100000"):
        arguments.COUNT_RANGE.validate("trial_count", value)


def test_float_range_rejects_nan():
    with pytest.raises(WtumiError, match="plan_delay_s is nan"):
        arguments.PLAN_DELAY_RANGE_S.validate("plan_delay_s", math.nan)


def test_range_converts_numpy_scalar_to_builtin_number():
    assert type(arguments.SEED_RANGE.validate("seed", np.int64(3))) is int


def test_to_bag_paths_accepts_one_path_or_several():
    assert arguments.to_bag_paths("bags/first") == [Path("bags/first")]
    assert arguments.to_bag_paths(Path("~/first")) == [Path.home() / "first"]
    assert arguments.to_bag_paths(("first", Path("second"))) == [Path("first"), Path("second")]
    with pytest.raises(WtumiError, match="bags is empty"):
        arguments.to_bag_paths([])
