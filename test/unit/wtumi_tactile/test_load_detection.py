"""Detection of a load in a recording that should be unloaded."""

import numpy as np
import pytest

from wtumi_core import names
from wtumi_force.calibration import compute_zero_calibration
from wtumi_sim.tactile_model import ContactPoint, SimulatedPad
from wtumi_tactile.load_detection import describe_load


def record_frames(pad, contacts, frame_count=20):
    return np.array([pad.read(contacts) for _ in range(frame_count)])


@pytest.mark.parametrize("pad_name", names.PADS)
def test_describe_load_distinguishes_load_from_noise_and_stuck_taxels(rig, pad_name):
    full_scale = rig.pads[pad_name].full_scale
    force_n = 15.0 if pad_name == names.CHEST else 8.0  # At the chest's 18 mm pitch, 8 N presses only one taxel.
    for seed in range(10):
        pad = SimulatedPad(rig.pads[pad_name], np.random.default_rng(seed))
        unloaded = record_frames(pad, [])
        briefly_loaded = np.concatenate([unloaded, record_frames(pad, [ContactPoint(0, 0, force_n)], 5)])
        for stored_zero in (compute_zero_calibration(record_frames(pad, [])), None):
            assert not describe_load(unloaded, full_scale, stored_zero)
            assert describe_load(briefly_loaded, full_scale, stored_zero)
