import json
from typing import Literal

import pytest

from wtumi_core.errors import WtumiError
from wtumi_core.rig import Gains
from wtumi_core.signals import ControlStatus, RobotStatus
from wtumi_core.validation import StrictModel, create_json_parser, validate


class Joint(StrictModel):
    name: str
    stiffness: float


class Arm(StrictModel):
    side: Literal["left", "right"] = "left"
    joints: list[Joint] | None = None
    gains: Gains | None = None


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ({"joint": []}, "unknown key 'joint'; did you mean 'joints'?"),
        ({"joints": [{"name": "a", "stifness": 1}]}, "joints[0]: unknown key 'stifness'; did you mean 'stiffness'?"),
        ({"joints": [{}]}, "joints[0]: missing name, stiffness"),
        ({"joints": [{"name": 3, "stiffness": 1}]}, "joints[0].name is 3; it must be a valid string"),
        ({"side": "lefft"}, "unknown side 'lefft'; did you mean 'left'?"),
        ({"gains": {"kp": [0] * 7, "kd": [1] * 7}}, "gains: kp[0] is 0; it must be a number from 1 to 300"),
        ([], "the content is a list; it must be a mapping of keys to values"),
    ],
)
def test_validate_names_source_key_and_value(content, expected):
    with pytest.raises(WtumiError) as error:
        validate(Arm, content, "arm.yaml")
    assert str(error.value) == f"arm.yaml: {expected}"


def test_json_parser_ignores_unknown_keys():
    assert create_json_parser(RobotStatus)('{"stops": 2, "new_key": 1}') == RobotStatus(stops=2)
    gains = {"kp": [50] * 7, "kd": [1] * 7}
    assert create_json_parser(Gains)(json.dumps(gains | {"new_key": 1})).as_dict() == gains


def test_json_parser_for_dict_keeps_all_keys():
    assert create_json_parser(dict)('{"new_key": [1]}') == {"new_key": [1]}


@pytest.mark.parametrize(
    "text", ["", "[]", '{"stamp": "soon"}', '{"state": 3}', '{"target": [1]}', pytest.param("[" * 100_000, id="nested")]
)
def test_json_parser_rejects_invalid_message(text):
    with pytest.raises(WtumiError, match="not the expected JSON"):
        create_json_parser(ControlStatus)(text)
