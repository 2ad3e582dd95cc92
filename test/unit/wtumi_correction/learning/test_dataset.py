import dataclasses

import numpy as np

from support.gait_episodes import CYCLE_FRAMES, LEFT, compute_true_offsets, make_gait_demonstrations, make_gait_episode
from wtumi_correction.learning.dataset import CorrectionDataset
from wtumi_correction.variants import VARIANTS


def build_dataset(episodes, variant_name, rig):
    return CorrectionDataset.from_episodes(episodes, VARIANTS[variant_name], rig, stiffness_model=None, seed=0)


def test_pairing_recovers_known_warp_and_reports_excluded_episodes(rig):
    t = np.arange(1100.0)
    phases = 1.15 * t + 12 * np.sin(t / 40)  # more cycles than the teleoperated episode has
    phases = np.insert(phases, 100, np.full(150, phases[100]))  # a pause
    teleop = make_gait_episode(rig, np.arange(2.4 * CYCLE_FRAMES))
    human = make_gait_episode(rig, phases, "human", x_shift_m=0.05)
    one_handed = make_gait_episode(rig, phases, "human", cycle=[(LEFT, CYCLE_FRAMES)], index=1)
    failed = dataclasses.replace(make_gait_episode(rig, phases, "human", index=2), reason="marked as failed: dropped")

    dataset = build_dataset([teleop, human, one_handed, failed], "rotation", rig)

    (example,) = dataset.training
    contacts = human.frames.forces > 0
    assert not example.valid_mask[~contacts].any()
    assert example.valid_mask[contacts].mean() > 0.85
    errors = np.abs(example.offsets - compute_true_offsets(phases))[example.valid_mask].max(axis=1)
    assert np.percentile(errors, 90) < 0.002
    (unpaired_message,) = dataset.unpaired
    assert "human, episode 1: its contact modes (left)" in unpaired_message
    assert "left+right+chest > left+chest" in unpaired_message
    assert dataset.skipped == ["human, episode 2: marked as failed: dropped"]


def test_held_out_teleoperation_does_not_supervise_training(rig):
    episodes = make_gait_demonstrations(rig)
    (held_out,) = build_dataset(episodes, "paper", rig).held_out_teleop
    held_out.arrays.targets[..., :3] += 1  # modifies the episode in place
    dataset = build_dataset(episodes, "paper", rig)
    assert max(np.abs(example.offsets[..., :3]).max() for example in dataset.training) < 0.04
