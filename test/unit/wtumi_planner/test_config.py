import pytest

from wtumi_core.errors import WtumiError
from wtumi_planner.checkpoint import BUNDLED_POLICIES_DIRECTORY, PolicyCheckpoint
from wtumi_planner.config import TrainConfig, get_preset


@pytest.mark.parametrize(("task", "walks"), [("ball", False), ("table", True)])
def test_default_preset_matches_bundled_policy(task, walks):
    policy = PolicyCheckpoint.load(BUNDLED_POLICIES_DIRECTORY / task)
    preset = get_preset("small", "fmt", walks)
    assert policy.model == preset.model
    assert {name: policy.training.get(name, False) for name in TrainConfig.get_specs()} == preset.training.as_dict()


def test_paper_preset_with_diffusion_plans_in_full_precision():
    config = get_preset("paper", "dit").model
    assert (config.flow_steps, config.precision) == (10, "fp32")


def test_get_preset_suggests_nearest_name():
    with pytest.raises(WtumiError, match="did you mean 'small'"):
        get_preset("smal", "fmt")
