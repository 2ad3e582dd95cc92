import dataclasses
import math

import pytest
import torch
from torch.nn.utils import parameters_to_vector

from wtumi_correction.torch_device import select_torch_device
from wtumi_planner.config import PRESETS
from wtumi_planner.training.distributed import DistributedContext
from wtumi_planner.training.trainer import Trainer


def create_trainer(dataset, preset, device="cpu", precision="fp32", **overrides):
    model_config, train_config = PRESETS[preset]
    context = DistributedContext(select_torch_device(device))
    return Trainer(dataset, model_config, dataclasses.replace(train_config, **overrides), context, precision)


def run_steps(trainer, step_count):
    """Train, and return the averaged weights as one vector."""
    for _ in range(step_count):
        trainer.train_step()
    return parameters_to_vector(trainer.ema_model.parameters()).cpu()


def test_trainer_learns_sinusoidal_demonstrations(synthetic_dataset):
    trainer = create_trainer(synthetic_dataset, "small", steps=250, clips=6)
    run_steps(trainer, 250)
    errors = trainer.compute_held_out_errors()
    # The limits are half of the RMS of the two sines, whose amplitudes are 20 mm and 4 N.
    assert errors["position_rmse_mm"] < 20 / math.sqrt(2) / 2
    assert errors["force_rmse_n"] < 4 / math.sqrt(2) / 2


def test_muon_run_resumes_bit_identically(synthetic_dataset, tmp_path):
    trainer = create_trainer(synthetic_dataset, "quick", steps=4, clips=2, muon=True)
    run_steps(trainer, 2)
    trainer.save_state(tmp_path)
    resumed_trainer = create_trainer(synthetic_dataset, "quick", steps=4, clips=2, muon=True)
    resumed_trainer.load_state(tmp_path)
    assert torch.equal(run_steps(resumed_trainer, 2), run_steps(trainer, 2))


@pytest.mark.gpu
@pytest.mark.parametrize(("preset", "gpu_precision", "tolerance"), [("small", "fp32", 0.01), ("quick", "auto", 0.3)])
def test_run_that_alternates_between_gpu_and_cpu_matches_cpu_run(
    synthetic_dataset, tmp_path, preset, gpu_precision, tolerance
):
    cpu_trainer = create_trainer(synthetic_dataset, preset, steps=12)
    initial_weights = run_steps(cpu_trainer, 0)
    expected_weights = run_steps(cpu_trainer, 12)
    for index, (device, precision) in enumerate([("cuda", gpu_precision), ("cpu", "fp32"), ("cuda", gpu_precision)]):
        trainer = create_trainer(synthetic_dataset, preset, device, precision, steps=12)
        if index > 0:
            trainer.load_state(tmp_path)
        weights = run_steps(trainer, 4)
        trainer.save_state(tmp_path)
    assert (weights - expected_weights).norm() < tolerance * (expected_weights - initial_weights).norm()
