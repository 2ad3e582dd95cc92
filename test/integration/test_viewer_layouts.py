"""Checks of the RViz and Foxglove layouts against the topics that the nodes publish."""

import ast
import json
import re
from pathlib import Path

import numpy as np
import pytest
import yaml
from geometry_msgs.msg import PointStamped, WrenchStamped
from std_msgs.msg import String

from wtumi_core import names
from wtumi_core.defaults import CONFIG_DIRECTORY
from wtumi_core.kinematics import build_robot_model
from wtumi_core.ros import conversions
from wtumi_core.signals import Plan

SOURCE_DIRECTORY = Path(__file__).parents[2] / "src"
RVIZ = yaml.safe_load((CONFIG_DIRECTORY / "wtumi.rviz").read_text())["Visualization Manager"]
FOXGLOVE = json.loads((CONFIG_DIRECTORY / "foxglove_layout.json").read_text())
DISPLAY_MESSAGE_TYPES = {
    "RobotModel": "String",
    "Wrench": "WrenchStamped",
    "PointStamped": "PointStamped",
    "Pose": "PoseStamped",
    "Image": "Image",
}


def iter_publisher_calls():
    for path in SOURCE_DIRECTORY.glob("*/wtumi*/**/*.py"):
        source = path.read_text()
        if "create_publisher" in source:
            for node in ast.walk(ast.parse(source)):
                if isinstance(node, ast.Call) and getattr(node.func, "attr", "") == "create_publisher":
                    yield node


@pytest.fixture(scope="module")
def topic_types():
    """Read each topic's type from the source. No single graph has every topic, and one needs tf2_ros."""
    types = {}
    for call in iter_publisher_calls():
        message_type, topic_expression = map(ast.unparse, call.args[:2])
        match = re.match(r"names\.(\w+)", topic_expression)
        pattern = getattr(names, match[1]) if match else topic_expression.strip("'")
        for placeholder in names.PADS if pattern.startswith("tactile/") else names.SIDES:
            types["/" + pattern.format(placeholder).lstrip("/")] = message_type
    return types


def get_panels(panel_type):
    return [config for name, config in FOXGLOVE["configById"].items() if name.startswith(f"{panel_type}!")]


def get_displays(display_type):
    return [display for display in RVIZ["Displays"] if display["Class"] == f"rviz_default_plugins/{display_type}"]


def list_panel_ids(layout):
    return [layout] if isinstance(layout, str) else list_panel_ids(layout["first"]) + list_panel_ids(layout["second"])


def test_rviz_displays_use_relative_topics_of_matching_type(topic_types):
    assert len(RVIZ["Displays"]) == sum(len(get_displays(name)) for name in [*DISPLAY_MESSAGE_TYPES, "TF"])
    for display_type, message_type in DISPLAY_MESSAGE_TYPES.items():
        is_robot_model = display_type == "RobotModel"
        topics = [display["Description Topic" if is_robot_model else "Topic"] for display in get_displays(display_type)]
        assert {topic_types["/" + topic["Value"]] for topic in topics} == {message_type}
        assert {topic["Durability Policy"] == "Transient Local" for topic in topics} == {is_robot_model}


def test_foxglove_panels_use_topics_of_matching_type(topic_types):
    assert sorted(list_panel_ids(FOXGLOVE["layout"])) == sorted(FOXGLOVE["configById"])
    scene_types = {topic: topic_types[topic] for topic in get_panels("3D")[0]["topics"]}
    assert scene_types.pop(f"/{names.ROBOT_DESCRIPTION_TOPIC}") == "String"
    assert set(scene_types.values()) == {"PoseStamped"}
    assert topic_types[get_panels("DiagnosticSummary")[0]["topicToRender"]] == "DiagnosticArray"


def test_both_layouts_show_every_pad_at_full_scale(rig, topic_types):
    expected = {"/" + names.RAW_TOPIC.format(name): pad.full_scale for name, pad in rig.pads.items()}
    assert {topic_types[topic] for topic in expected} == {"Image"}
    assert {"/" + display["Topic"]["Value"]: display["Max Value"] for display in get_displays("Image")} == expected
    image_modes = [panel["imageMode"] for panel in get_panels("Image")]
    assert {mode["imageTopic"]: mode["maxValue"] for mode in image_modes} == expected


def test_foxglove_message_paths_match_their_labels(topic_types):
    wrench = WrenchStamped()
    wrench.wrench.force.z = 1.0
    point = PointStamped()
    point.point.x = 2.0
    point.point.y = 3.0
    plan = Plan(stamp=0.0, poses=np.zeros((1, 2, 7)), forces=np.array([[4.0, 5.0]]), velocities=np.zeros((1, 3)))
    messages = (wrench, point, conversions.to_plan(plan), String(data="state"))
    messages_by_type = {type(message).__name__: message for message in messages}

    def resolve_path(path):
        topic, *fields = re.findall(r"[\w/]+", path)
        value = messages_by_type[topic_types[topic]]
        for field in fields:
            value = value[int(field)] if field.isdigit() else getattr(value, field)
        return topic, value

    expected = {"left planned": (f"/{names.PLAN_TOPIC}", 4), "right planned": (f"/{names.PLAN_TOPIC}", 5)}
    for side in names.SIDES:
        expected[f"{side} measured"] = ("/" + names.FORCE_TOPIC.format(side), 1)
        expected[f"{side} x"] = ("/" + names.CENTROID_TOPIC.format(side), 2)
        expected[f"{side} y"] = ("/" + names.CENTROID_TOPIC.format(side), 3)
    actual = {line["label"]: resolve_path(line["value"]) for plot in get_panels("Plot") for line in plot["paths"]}
    assert actual == expected
    assert resolve_path(get_panels("RawMessages")[0]["topicPath"]) == (f"/{names.CONTROL_STATE_TOPIC}", "state")


def test_both_layouts_use_frames_of_robot(rig):
    robot_frames = {frame.name for frame in build_robot_model(rig).frames}
    palm_frames = {palm + suffix for palm in robot_frames & set(names.PALMS) for suffix in ("", "_target")}
    scene = get_panels("3D")[0]
    assert RVIZ["Global Options"]["Fixed Frame"] == names.BASE_FRAME
    assert scene["followTf"] == names.BASE_FRAME
    assert set(re.findall(r"\w+", get_displays("TF")[0]["Filter (whitelist)"])) == palm_frames
    assert {key.removeprefix("frame:") for key in scene["transforms"]} == palm_frames
