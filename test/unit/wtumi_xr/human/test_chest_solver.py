"""The solver's rejection of presses that cannot give a calibration."""

import pytest

from support.person import ScriptedPerson
from wtumi_core.errors import WtumiError
from wtumi_xr.human.chest_solver import UnderconstrainedError, solve_chest_calibration

SEED = 90_004


@pytest.mark.parametrize(
    ("press_options", "message"),
    [({"lean_deg": 0}, "lean the wrists"), ({"lean_deg": 10}, "lean the wrists"), ({"spread": 0.15}, "spread them")],
)
def test_underconstrained_presses_are_rejected(rig, press_options, message):
    presses = ScriptedPerson(rig, SEED).record_presses(sample_count=1, **press_options)
    with pytest.raises(UnderconstrainedError, match=message):
        solve_chest_calibration(presses, rig, "plate")


@pytest.mark.parametrize(
    ("corrupt", "message"),
    [
        (lambda presses: presses[:15], "6 presses or more"),
        (lambda presses: [presses[0]._replace(point=presses[11].point), *presses[1:]], "disagree"),
        (lambda presses: [press._replace(point=press.point * [1, -1]) for press in presses], "mirrored or turned"),
        (lambda presses: [press._replace(point=-press.point) for press in presses], "mirrored or turned"),
    ],
)
def test_invalid_presses_are_rejected(rig, corrupt, message):
    presses = ScriptedPerson(rig, SEED).record_presses(sample_count=1)
    with pytest.raises(WtumiError, match=message):
        solve_chest_calibration(corrupt(presses), rig, "plate")
