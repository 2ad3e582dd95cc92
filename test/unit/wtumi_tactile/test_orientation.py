"""Finding a pad's orientation from corner presses."""

import dataclasses
import itertools

import numpy as np
import pytest

from wtumi_core.device_config import SensorConfig, ZeroCalibration
from wtumi_tactile import orientation


def test_corner_presses_are_detected_at_full_scale_of_rig(rig):
    pad = dataclasses.replace(rig.pads["left_palm"], full_scale=534)
    config = SensorConfig.from_model_defaults(model="sensx160", port="")
    full_scale = orientation.estimate_full_scale(config, [pad, rig.pads["chest"], rig.pads["left_forearm"]])
    assert full_scale == 534
    zero = ZeroCalibration(np.zeros(config.wire), 1.0)
    frames = np.zeros((2, *config.wire))
    for frame, corner in zip(frames, orientation.CORNERS, strict=True):
        frame.flat[(pad.compute_taxel_positions() @ corner).argmax()] = 100  # This is under 4% of 4095.
    corner_counts = [orientation.compute_press_counts(full_scale, zero, frame) for frame in frames]
    assert orientation.find_orientation(config, zero, pad, corner_counts) == config


@pytest.mark.parametrize(("transpose", "flip_rows", "flip_columns"), list(itertools.product((False, True), repeat=3)))
def test_two_corner_presses_determine_orientation(rig, transpose, flip_rows, flip_columns):
    pad = rig.pads["chest"]
    config = SensorConfig.from_model_defaults(model="sensx187", port="", wire=pad.grid[::-1] if transpose else pad.grid)
    expected_config = dataclasses.replace(config, transpose=transpose, flip_rows=flip_rows, flip_columns=flip_columns)
    zero = ZeroCalibration(np.zeros(config.wire), 1.0)
    presses = np.zeros((2, *config.wire))
    for counts, corner in zip(presses, orientation.CORNERS, strict=True):
        expected_config.orient_frame(counts).flat[(pad.compute_taxel_positions() @ corner).argmax()] = 1000
    assert orientation.find_orientation(config, zero, pad, list(presses)) == expected_config
    assert orientation.find_orientation(config, zero, pad, [presses[0], presses[0]]) is None
