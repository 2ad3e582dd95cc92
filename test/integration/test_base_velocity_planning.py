"""The base velocity on its way from a bag, through the dataset and the policy, to a plan message."""

import dataclasses
import json

import numpy as np
import pyarrow.parquet as pq
import pytest
import torch

from support.model_servers import RemotePlannerHarness, make_action_chunk, serve_model
from support.synthetic_bags import make_velocity_commands, write_bag
from wtumi.cli.main import main
from wtumi_core.errors import WtumiError
from wtumi_core.ros import conversions
from wtumi_core.signals import ControlStatus, Plan, State
from wtumi_data.episodes.loader import read_episodes
from wtumi_planner.checkpoint import PolicyCheckpoint, RemotePolicyMetadata
from wtumi_planner.config import PAD_CHOICES, ModelConfig, TrainConfig
from wtumi_planner.data import features
from wtumi_planner.data.dataset import Dataset, Demonstration, compute_normalization_stats
from wtumi_planner.data.sampling import sample_batch
from wtumi_planner.inference.local import LocalPlanner
from wtumi_planner.inference.observation_buffer import Observation
from wtumi_planner.training.distributed import DistributedContext
from wtumi_planner.training.trainer import Trainer

PADS = PAD_CHOICES["palms"]
TINY_MODEL = ModelConfig(
    width=24,
    heads=2,
    expansion=2,
    depth=1,
    force_depth=1,
    vit_width=8,
    vit_depth=1,
    flow_steps=1,
    backbone="fmt",
    precision="fp32",
)
TRAIN_CONFIG = TrainConfig(steps=120, learning_rate=1e-2, clips=12, windows=1, seed=0, touch=True, muon=False)


def write_short_bag(path, **options):
    return write_bag(path, end=0.5, markers=((0, "start"), (0.4, "stop")), **options)


@pytest.fixture(scope="module")
def walking_bag(tmp_path_factory):
    commands = make_velocity_commands(lambda t: (0.2, -0.1, round(t, 1)))
    return write_bag(tmp_path_factory.mktemp("bags") / "walk", session={"walks": True}, extra_messages=commands)


@pytest.fixture(scope="module")
def dataset(walking_bag):
    return Dataset.from_episodes(read_episodes([walking_bag]), PADS)


def test_episode_without_velocity_is_skipped_only_for_walking_policy(tmp_path):
    episodes = list(read_episodes([write_short_bag(tmp_path / "bag")]))
    assert not Dataset.from_episodes(episodes, PADS).skipped
    with pytest.raises(WtumiError, match=r"no base velocity.*no cmd_vel"):
        Dataset.from_episodes(episodes, PADS, walk=True)


def test_policy_walks_only_if_session_or_flag_says_so(walking_bag, tmp_path, wtumi, capsys):
    def check_export(name, arguments, walks, suggests_walking):
        assert main(["data", "export", *map(str, arguments), "-o", str(tmp_path / name)]) == 0
        assert RemotePolicyMetadata.load(tmp_path / name, "").task.walks == walks
        assert ("add --walk" in capsys.readouterr().err) == suggests_walking

    def write_bag_with_speed(name, speed):
        return write_short_bag(tmp_path / name, extra_messages=make_velocity_commands(lambda t: (speed, 0, 0), end=0.5))

    moving_bag = write_bag_with_speed("moving_bag", 0.2)
    swaying_bag = write_bag_with_speed("swaying_bag", 0.03)
    check_export("default", [moving_bag], walks=False, suggests_walking=True)
    check_export("disabled", [walking_bag, "--no-walk"], walks=False, suggests_walking=True)
    check_export("enabled", [moving_bag, "--walk"], walks=True, suggests_walking=False)
    check_export("swaying", [swaying_bag], walks=False, suggests_walking=False)
    assert "--walk or --no-walk" in wtumi("train", walking_bag, moving_bag, "-o", tmp_path / "mixed", fails=True)


def test_pads_default_to_those_of_session(tmp_path, wtumi):
    bags = {pads: write_short_bag(tmp_path / pads, session={"pads": pads}) for pads in ("forearms", "palms", "feet")}
    command = ("data", "export", "-o", tmp_path / "export")
    assert "lacks tactile/left_forearm/raw" in wtumi(*command, bags["forearms"], fails=True)
    assert "for forearms and for palms" in wtumi(*command, bags["forearms"], bags["palms"], fails=True)
    assert "unknown pads 'feet'" in wtumi(*command, bags["feet"], fails=True)
    assert wtumi(*command, bags["forearms"], "--pads", "palms")["episodes"] == 1


def test_export_keeps_every_frame_and_appends_velocity_to_action(walking_bag, tmp_path, wtumi):
    directory = tmp_path / "export"
    wtumi("data", "export", walking_bag, "-o", directory)
    actions = np.array(pq.read_table(next(directory.rglob("*.parquet"))).to_pydict()["action"])
    assert actions[:, 20:] == pytest.approx(np.array([(0.2, -0.1, frame // 5 / 10) for frame in range(1, 100)]))
    schema = json.loads((directory / "meta/info.json").read_text())["features"]["action"]
    assert schema["shape"] == [23]
    assert schema["names"][19:21] == ["right_force", "base_vx"]


def test_history_of_walking_policy_is_never_slowed_down(dataset):
    normalizer = features.Normalizer(compute_normalization_stats(dataset.demonstrations))
    config = dataclasses.replace(TRAIN_CONFIG, clips=30, windows=4)
    batch = sample_batch(dataset.demonstrations, normalizer, config, np.random.default_rng(0), True)
    assert (np.diff(batch.history) == 1).all()


def make_partner_demonstration(seed, pose_vector):
    """Keep the hands still. The left pad is pressed while the partner walks, and the right one while they turn."""
    is_walking, is_turning = np.random.default_rng(seed).integers(0, 2, (2, 8)).repeat(150, axis=1).astype(np.float32)
    frame_count = len(is_walking)
    levels = 500 * np.stack([is_walking, is_turning, np.zeros_like(is_walking)], axis=1)
    poses = np.tile(pose_vector, (frame_count, 1))
    return Demonstration(
        images=levels[..., None, None] * np.ones((20, 12), np.float32),
        poses=poses,
        actions=poses,
        forces=np.full((frame_count, 2), 5, np.float32),
        progress=np.arange(frame_count, dtype=float),
        velocities=np.column_stack([0.2 * is_walking, -0.1 * is_walking, 0.3 * is_turning]),
    )


def train_on_partner_demonstrations(dataset, touch):
    demonstrations = [make_partner_demonstration(seed, dataset.demonstrations[0].poses[0]) for seed in range(4)]
    config = dataclasses.replace(TRAIN_CONFIG, touch=touch)
    context = DistributedContext(torch.device("cpu"))
    trainer = Trainer(dataclasses.replace(dataset, demonstrations=demonstrations), TINY_MODEL, config, context)
    while trainer.step < config.steps:
        trainer.train_step()
    return trainer


def test_velocity_is_learned_from_tactile_input_and_planned(dataset, parameters, tmp_path):
    tactile_trainer = train_on_partner_demonstrations(dataset, touch=True)
    ablated_trainer = train_on_partner_demonstrations(dataset, touch=False)
    assert tactile_trainer.compute_held_out_errors()["velocity_rmse_mps"] < 0.05
    assert ablated_trainer.compute_held_out_errors()["velocity_rmse_mps"] > 0.08

    tactile_trainer.save_policy(tmp_path, {})
    planner = LocalPlanner(PolicyCheckpoint.load(tmp_path), parameters.planner, lambda: 0.0)
    hand_poses = features.vectors_to_poses(dataset.demonstrations[0].poses[:1])[0]
    planner.update_status(ControlStatus(State.ACTIVE, target=hand_poses.tolist()))
    for tick, levels, expected_velocity in ((10, (500, 0, 0), (0.2, -0.1, 0)), (20, (0, 500, 0), (0, 0, 0.3))):
        counts = [np.full((20, 12), level, np.float32) for level in levels]
        planner.add_observation(Observation(tick, hand_poses, counts))
        plan = planner.compute_plan()
        assert plan.velocities[0] == pytest.approx(expected_velocity, abs=0.04)
        assert plan.forces[0] == pytest.approx(5, abs=1)


def test_remote_model_velocity_is_used_only_for_walking_export(policy, parameters):
    def serve_extra_columns(*columns):
        return serve_model("psi0", lambda images, state, prompt: make_action_chunk(state, columns))

    walking_policy = dataclasses.replace(policy, task=dataclasses.replace(policy.task, walks=True))
    with serve_extra_columns(5, 6, 0.25, 0, -0.5, 9) as server:
        assert RemotePlannerHarness(policy, parameters.planner, server).compute_plan().velocities is None
        plan = RemotePlannerHarness(walking_policy, parameters.planner, server).compute_plan()
        assert (plan.velocities == (0.25, 0, -0.5)).all()
    with serve_extra_columns(5, 6, 0.25, 0) as server, pytest.raises(WtumiError, match="23 or more columns"):
        RemotePlannerHarness(walking_policy, parameters.planner, server)


@pytest.mark.parametrize("has_forces", [False, True])
@pytest.mark.parametrize("has_velocities", [False, True])
def test_plan_message_round_trips_velocities(has_forces, has_velocities):
    rng = np.random.default_rng(0)
    forces = rng.random((20, 2)) if has_forces else None
    velocities = rng.random((20, 3)) if has_velocities else None
    plan = Plan(5.0, rng.random((20, 2, 7)), forces, velocities)
    message = conversions.to_plan(plan)
    for actual, expected in zip(conversions.from_plan(message), plan, strict=True):
        assert np.array_equal(actual, expected)
    message.points[3].positions.pop()
    assert not len(conversions.from_plan(message).poses)
