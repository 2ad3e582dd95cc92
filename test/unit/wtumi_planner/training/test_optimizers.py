import pytest
import torch

from wtumi_planner.config import PRESETS
from wtumi_planner.models.planner_model import PlannerModel
from wtumi_planner.training.optimizers import compute_learning_rate, create_optimizers


@pytest.mark.parametrize(
    ("step", "fraction_of_peak"), [(0, 1 / 90), (44, 0.5), (89, 0.998), (1000, 0.75), (1500, 0.5), (2999, 0)]
)
def test_learning_rate_warms_up_linearly_and_decays_as_cosine(step, fraction_of_peak):
    config = PRESETS["small"].training
    assert compute_learning_rate(step, config) / config.learning_rate == pytest.approx(fraction_of_peak, abs=1e-3)


def test_muon_gets_hidden_matrices_and_adamw_gets_other_parameters():
    model = PlannerModel(PRESETS["quick"].model)
    names = {id(parameter): name for name, parameter in model.named_parameters()}
    adamw, muon = create_optimizers(model, use_muon=True).values()
    adamw_names = [names[id(parameter)] for parameter in adamw.param_groups[0]["params"]]
    muon_names = [names[id(parameter)] for parameter in muon.param_groups[0]["params"]]
    assert isinstance(muon, torch.optim.Muon)
    assert sorted(adamw_names + muon_names) == sorted(names.values())
    assert "denoiser.layers.0.expand.weight" in muon_names
    assert {"action_in.weight", "denoiser.out.weight", "action_positions"} <= set(adamw_names)
