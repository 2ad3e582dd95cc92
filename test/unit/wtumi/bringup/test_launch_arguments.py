"""Parsing of launch arguments."""

import pytest

from wtumi.bringup.launch_arguments import LaunchArguments, join_namespaces, parse_assignments
from wtumi_core.errors import WtumiError


@pytest.mark.parametrize(("value", "expected"), [("True", True), ("1", True), ("FALSE", False), ("0", False)])
def test_boolean_accepts_spellings_of_launch(value, expected):
    assert LaunchArguments("teleop", {"record": value}).is_enabled("record") == expected


@pytest.mark.parametrize("value", ["", "many", "2.5", "-1", "11"])
def test_get_number_error_names_value_and_range(value):
    with pytest.raises(WtumiError, match=f"trials is '{value}'; it must be an integer from 0 to 10"):
        LaunchArguments("teleop", {"trials": value}).get_number("trials", int, 0, 10)


def test_parse_assignments_splits_at_first_separator():
    assert parse_assignments(["bag:=a:=b", "task:="]) == {"bag": "a:=b", "task": ""}


@pytest.mark.parametrize(
    ("parent_namespace", "argument", "expected"),
    [
        ("/", "", "/"),
        ("/", "/a", "/a"),
        ("/lab", "", "/lab"),
        ("/lab", "a", "/lab/a"),
        ("/lab", "/a", "/a"),
        ("/lab/a", "a", "/lab/a"),
        ("/laba", "a", "/laba/a"),
    ],
)
def test_join_namespaces_resolves_argument_under_parent(parent_namespace, argument, expected):
    assert join_namespaces(parent_namespace, argument) == expected
