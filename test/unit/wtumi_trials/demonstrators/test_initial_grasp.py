import dataclasses

import pytest

from wtumi_core.errors import WtumiError
from wtumi_trials.demonstrators.initial_grasp import compute_grasp_parameters
from wtumi_trials.task import load_task


def test_rig_without_required_pad_is_rejected(rig, parameters):
    pads = {name: pad for name, pad in rig.pads.items() if "forearm" not in name}
    with pytest.raises(WtumiError, match="needs the pad left_forearm"):
        compute_grasp_parameters(load_task("table"), dataclasses.replace(rig, pads=pads), parameters.joint)
