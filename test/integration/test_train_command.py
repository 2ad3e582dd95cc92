import signal

import numpy as np
import pytest
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from support.demonstrations import THREE_EPISODE_MARKERS
from support.synthetic_bags import HAND_ROTATION, compute_position, make_pose_message, write_bag
from wtumi_planner.checkpoint import PolicyCheckpoint
from wtumi_planner.data.features import Normalizer
from wtumi_planner.training.trainer import Trainer


@pytest.fixture(scope="module")
def bag(tmp_path_factory):
    return write_bag(tmp_path_factory.mktemp("bags") / "demonstrations", end=7.3, markers=THREE_EPISODE_MARKERS)


@pytest.fixture
def train_until_interrupted(wtumi, monkeypatch):
    """Runs a command that receives Ctrl-C during its third training step."""
    train_step = Trainer.train_step

    def interrupt_third_step(trainer):
        if trainer.step == 2:
            signal.raise_signal(signal.SIGINT)
        return train_step(trainer)

    def run_command(*arguments):
        with monkeypatch.context() as patch:
            patch.setattr(Trainer, "train_step", interrupt_third_step)
            assert "stopped at step 3" in wtumi(*arguments, fails=True)

    return run_command


def test_train_records_grasp_and_logs_held_out_errors(bag, tmp_path, wtumi):
    wtumi("train", bag, "--steps", 2, "--clips", 2, "-o", tmp_path)
    policy = PolicyCheckpoint.load(tmp_path)
    mean_first_position = np.mean([compute_position(start, "left") for start in (0, 2.5, 5)], axis=0)
    expected_position = mean_first_position + HAND_ROTATION.apply([0, 0, 0.03])
    assert policy.task.grasp_poses[:3] == pytest.approx(expected_position, abs=1e-4)
    events = EventAccumulator(str(tmp_path / "logs")).Reload().Scalars("held_out/force_rmse_n")
    assert events[-1].value == pytest.approx(policy.training["held_out"]["force_rmse_n"])


def test_interrupted_run_resumes_bit_identically(bag, tmp_path, wtumi, train_until_interrupted):
    command = ("train", bag, "--steps", 6, "--clips", 2, "--device", "cpu", "-o")
    reference_directory = tmp_path / "reference"
    directory = tmp_path / "resumed"
    wtumi(*command, reference_directory)
    train_until_interrupted(*command, directory)
    assert "--resume" in wtumi(*command, directory, fails=True)
    assert "seed is 1" in wtumi(*command, directory, "--resume", "--seed", 1, fails=True)
    wtumi(*command, directory, "--resume")
    assert PolicyCheckpoint.load(directory).weights_sha256 == PolicyCheckpoint.load(reference_directory).weights_sha256
    assert "finished policy" in wtumi(*command, directory, "--resume", fails=True)


def test_resume_needs_no_repetition_of_options(bag, tmp_path, wtumi, train_until_interrupted):
    options = ("--no-touch", "--preset", "quick", "--backbone", "dit", "--steps", 4, "--clips", 2)
    train_until_interrupted("train", bag, "-o", tmp_path, *options)
    report = wtumi("train", bag, "-o", tmp_path, "--resume")
    assert report.items() >= {"touch": False, "windows": 2, "steps": 4}.items()
    assert PolicyCheckpoint.load(tmp_path).model.backbone == "dit"


def test_no_touch_normalizes_images_to_zero(bag, tmp_path, wtumi):
    wtumi("train", bag, "-o", tmp_path, "--steps", 1, "--clips", 2, "--no-touch")
    normalizer = Normalizer(PolicyCheckpoint.load(tmp_path).statistics)
    assert not normalizer.normalize_images(np.ones((1, 3, 20, 12))).any()


def test_human_bag_needs_labels_or_uncorrected_option(bag, tmp_path, wtumi):
    human_bag = write_bag(tmp_path / "human", session={"mode": "human"})

    def train_and_get_grasp_offset(name, *arguments):
        wtumi("train", *arguments, "-o", tmp_path / name, "--steps", 1)
        return PolicyCheckpoint.load(tmp_path / name).task.grasp_poses[:3] - compute_position(0, "left")

    assert "wtumi correct apply" in wtumi("train", bag, human_bag, "-o", tmp_path / "rejected", fails=True)
    wtumi("correct", "apply", human_bag, "--method", "constant", "--offset", 0.02)
    expected_offset = HAND_ROTATION.apply([0, 0, 0.02])
    assert train_and_get_grasp_offset("labeled", human_bag) == pytest.approx(expected_offset, abs=3e-3)
    assert train_and_get_grasp_offset("raw", human_bag, "--uncorrected") == pytest.approx(0, abs=1e-4)
    assert wtumi("train", bag, human_bag, "-o", tmp_path / "both", "--steps", 1, "--clips", 2)["episodes"] == 4


def test_unreachable_bag_is_skipped_and_others_are_used(tmp_path, wtumi):
    def move_out_of_reach(time, topic, message):
        return make_pose_message(time, (0.9, 0, 0), (0, 0, 0, 1)) if topic == "hands/left/measured" else message

    bags = tmp_path / "bags"
    write_bag(bags / "near", session={"mode": "human"})
    write_bag(bags / "far", session={"mode": "human"}, edit=move_out_of_reach)
    assert "infeasible" in wtumi("correct", "apply", bags, "--method", "constant")["skipped"][0]
    report = wtumi("train", bags, "-o", tmp_path / "policy", "--steps", 1)
    assert report["episodes"] == 1
    assert "far" in report["skipped"][0]


def test_training_on_reference_bag_gives_finite_losses(reference_data, tmp_path, wtumi):
    report = wtumi("train", reference_data / "bags/teleop", "-o", tmp_path / "policy", "--steps", 20)
    assert report["episodes"] == 2
    assert "discarded" in report["skipped"][0]
    assert np.isfinite([*report["loss"].values(), *report["held_out"].values()]).sum() == 5


@pytest.mark.parametrize(
    ("sessions", "message"),
    [
        ([{"mode": "deploy"}, {"mode": "replay"}], "its mode is deploy"),
        ([{"gains": {"kp": [80]}}, {}, {"gains": {"kp": [60]}}], "gains.kp is [60] against [80]"),
        ([{"origin": "sim"}, {"origin": "real"}], "origin is real against sim"),
        ([{}, {"task": "bucket"}], "task is bucket against ball"),
    ],
)
def test_incompatible_bags_are_rejected(tmp_path, wtumi, sessions, message):
    bags = [write_bag(tmp_path / f"bag{index}", session=session) for index, session in enumerate(sessions)]
    assert message in wtumi("train", *bags, "-o", tmp_path / "policy", fails=True)
    assert not (tmp_path / "policy").exists()


def test_unknown_device_is_rejected(bag, tmp_path, wtumi):
    assert "device 'abacus'" in wtumi("train", bag, "-o", tmp_path / "policy", "--device", "abacus", fails=True)


def test_backbone_and_precision_options_change_losses(bag, tmp_path, wtumi):
    command = ("train", bag, "--steps", 3, "--clips", 4, "--device", "cpu", "-o")
    default_losses = wtumi(*command, tmp_path / "default")["loss"]
    for option, value, expected_backbone in (("--backbone", "dit", "dit"), ("--precision", "bf16", "fmt")):
        losses = wtumi(*command, tmp_path / value, option, value)["loss"]
        assert losses != default_losses
        assert losses["force"] == pytest.approx(default_losses["force"], rel=0.3)
        assert PolicyCheckpoint.load(tmp_path / value).model.backbone == expected_backbone
