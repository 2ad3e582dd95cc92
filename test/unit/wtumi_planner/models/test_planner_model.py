import torch

from wtumi_planner.config import PRESETS
from wtumi_planner.models.planner_model import PlannerModel


def test_paper_preset_has_shapes_of_paper():
    model = PlannerModel(PRESETS["paper"].model)
    tokens = model.encode(torch.randn(20, 3, 20, 12), torch.randn(20, 18))[None]
    sequence, _ = model.build_condition_sequence(tokens)
    forces, *context = model.condition(tokens)
    actions = model.denoise(torch.randn(1, 20, 18), torch.zeros(1, 1, 1), torch.zeros(1, 20, 1), *context)
    assert sequence.shape == (1, 40, 320)
    assert forces.shape == (1, 20, 2)
    assert (forces > 0).all()
    assert actions.shape == (1, 20, 18)
