import numpy as np

from support.gait_episodes import CHEST, CYCLE, CYCLE_FRAMES, LEFT, make_gait_episode, make_segments
from wtumi_data.episodes.contact_modes import detect_contacts, format_mode, segment_modes


def test_segments_ignore_short_dropout_and_chest_noise(rig):
    arrays = make_gait_episode(rig, np.arange(CYCLE_FRAMES)).frames
    arrays.counts["chest"] += np.random.default_rng(0).normal(0, 10, arrays.counts["chest"].shape)
    arrays.forces[100:104, 0] = 0
    assert segment_modes(detect_contacts(arrays)) == make_segments(CYCLE)


def test_format_mode_names_parts_in_contact():
    assert format_mode(0) == "none"
    assert format_mode(LEFT | CHEST) == "left+chest"
