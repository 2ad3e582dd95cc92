import dataclasses

import numpy as np
import pytest

from support.gait_episodes import CYCLE_FRAMES, RIGHT, compute_true_offsets, make_gait_demonstrations, make_gait_episode
from wtumi_core.errors import WtumiError
from wtumi_correction.learning import trainer
from wtumi_correction.methods import create_corrector
from wtumi_correction.offsets import compute_offsets, smooth_poses
from wtumi_correction.variants import VARIANTS


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=pytest.mark.gpu)])
@pytest.mark.parametrize("variant_name", VARIANTS)
def test_learned_offsets_transfer_to_human_episode(variant_name, device, rig, parameters, tmp_path):
    episodes = make_gait_demonstrations(rig)
    report = trainer.train_correction(episodes, rig, parameters.joint, variant_name, tmp_path, device=device, steps=50)

    phases = np.arange(0, CYCLE_FRAMES, 0.8)
    human = make_gait_episode(rig, phases, "human", x_shift_m=-0.01)
    targets = create_corrector("learned", rig, parameters.joint, tmp_path)(human)
    offsets = compute_offsets(smooth_poses(human.frames.measured), targets)
    contacts = human.frames.forces > 0
    median_errors = np.median(np.abs(offsets - compute_true_offsets(phases))[contacts], axis=0)
    assert median_errors[:3].max() < 0.004
    variant = VARIANTS[variant_name]
    if variant.rotation:
        assert median_errors[4] < 0.03
    else:
        assert median_errors[4] == pytest.approx(0.15)
    if not variant.residual:
        assert np.abs(offsets[55:75, 1]).max() < 1e-9  # the right palm has no contact in these frames

    learned = report["held_out"]["learned"]
    constant = report["held_out"]["constant"]
    assert report["constant_offset_m"] == pytest.approx(0.03, abs=0.001)
    assert constant["offset_mm"] == pytest.approx(10 / np.sqrt(2), rel=0.2)
    assert constant["pose_deg"] == pytest.approx(np.degrees(0.15) * np.sqrt(contacts.mean()), rel=0.05)
    assert learned["offset_mm"] < constant["offset_mm"]
    assert learned["mode_accuracy"] > 0.6


def test_learning_rate_warms_up_linearly_and_decays_to_zero():
    rates = np.array([trainer.compute_learning_rate(step, total_steps=600) for step in range(1, 601)])
    assert rates[:29] == pytest.approx(2e-3 * np.arange(1, 30) / 30)
    assert (np.diff(rates[29:]) < 0).all()
    assert rates[300] == pytest.approx(1e-3)
    assert 0 < rates[-1] < 1e-7


def test_training_stops_early_when_validation_loss_stagnates(rig, parameters, tmp_path, monkeypatch):
    monkeypatch.setattr(trainer, "_PEAK_LEARNING_RATE", 0)
    monkeypatch.setattr(trainer, "_VALIDATION_INTERVAL_STEPS", 1)
    monkeypatch.setattr(trainer, "_VALIDATION_BATCH_SIZE", 4)
    monkeypatch.setattr(trainer, "_EARLY_STOPPING_PATIENCE", 2)
    episodes = [make_gait_episode(rig, np.arange(50.0))] * 2
    report = trainer.train_correction(episodes, rig, parameters.joint, "teleop", tmp_path)
    assert report["best_step"] == 1
    assert report["steps"] == 3


def test_training_rejects_inconsistent_episodes(rig, parameters, tmp_path):
    phases = np.arange(CYCLE_FRAMES)
    teleop = make_gait_episode(rig, phases, "teleop")
    human = make_gait_episode(rig, phases, "human")
    one_handed = make_gait_episode(rig, phases, "human", cycle=[(RIGHT, CYCLE_FRAMES)])
    for episodes, expected_message in [
        ([human], "no teleoperation"),
        ([teleop], "needs human episodes"),
        ([teleop, dataclasses.replace(human, task="pillow")], "task is pillow against ball"),
        ([teleop, dataclasses.replace(human, setup={"origin": "real"})], "origin is real against sim"),
        ([dataclasses.replace(teleop, setup={"gains": {"kp": [20.0] * 7}}), human], "--rig: gains.kp"),
        ([teleop, one_handed], r"can be paired.*\(right\)"),
    ]:
        with pytest.raises(WtumiError, match=expected_message):
            trainer.train_correction(episodes, rig, parameters.joint, "paper", tmp_path / "output")
    assert not (tmp_path / "output").exists()
