import dataclasses
import json

import numpy as np
import torch
from torch.nn.utils import parameters_to_vector

from support.network_namespaces import run_isolated, skip_without_namespaces
from support.synthetic_bags import write_bag
from wtumi_data.episodes.loader import read_episodes
from wtumi_planner.checkpoint import PolicyCheckpoint
from wtumi_planner.config import PAD_CHOICES, PRESETS
from wtumi_planner.data.dataset import Dataset
from wtumi_planner.data.sampling import sample_batch
from wtumi_planner.models.loading import load_model
from wtumi_planner.training import losses
from wtumi_planner.training.distributed import DistributedContext
from wtumi_planner.training.trainer import Trainer

TORCHRUN_SCRIPT = """GLOO_SOCKET_IFNAME=lo "$0" -m torch.distributed.run --master-addr 127.0.0.1 --nproc-per-node 2 \
    -m wtumi train "$1" -o "$2" --steps 4 --device cpu --json"""


def test_two_torchrun_processes_average_their_gradients(tmp_path, monkeypatch):
    skip_without_namespaces()
    bag = write_bag(tmp_path / "bag")
    assert json.loads(run_isolated(TORCHRUN_SCRIPT, bag, tmp_path / "policy"))["processes"] == 2

    # One process that averages the losses of both batches must reach the same weights.
    dataset = Dataset.from_episodes(read_episodes([bag]), PAD_CHOICES["palms"])
    train_config = dataclasses.replace(PRESETS["small"].training, steps=4)
    trainer = Trainer(dataset, PRESETS["small"].model, train_config, DistributedContext(torch.device("cpu")))
    compute_losses = losses.compute_losses

    def sample_both_batches(demonstrations, normalizer, config, _rng, augment):
        generators = [np.random.default_rng([0, 1, 2 * trainer.step + rank]) for rank in (0, 1)]
        return [sample_batch(demonstrations, normalizer, config, rng, augment) for rng in generators]

    def compute_mean_loss(model, batches):
        return {"mean": sum(sum(compute_losses(model, batch).values()) for batch in batches) / 2}

    monkeypatch.setattr("wtumi_planner.training.trainer.sample_batch", sample_both_batches)
    monkeypatch.setattr(losses, "compute_losses", compute_mean_loss)
    initial_weights = parameters_to_vector(trainer.ema_model.parameters())
    for _ in range(4):
        trainer.train_step()
    expected_weights = parameters_to_vector(trainer.ema_model.parameters())
    actual_weights = parameters_to_vector(load_model(PolicyCheckpoint.load(tmp_path / "policy")).parameters())
    assert (actual_weights - expected_weights).norm() < 0.02 * (expected_weights - initial_weights).norm()
