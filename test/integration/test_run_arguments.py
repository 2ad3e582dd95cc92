"""The arguments that `wtumi run` rejects, and the outputs that no command overwrites."""

import pytest


@pytest.mark.parametrize(
    ("argument", "message"),
    [
        ("recrod:=true", "did you mean 'record'"),
        ("robot:=h1", "choose from sim, g1"),
        ("interface:=lo", "add robot:=g1"),
        ("trials:=many", "must be an integer"),
        ("speed:=2", "needs use_sim_time"),
        ("bag:=somewhere", "record:=true"),
        ("namespace:=1 2", "letters, digits"),
        ("policy:=nowhere", "not a policy"),
        ("record", "name:=value"),
    ],
)
def test_run_rejects_invalid_launch_argument(wtumi, argument, message):
    assert message in wtumi("run", "deploy", argument, fails=True)


def test_commands_never_overwrite_existing_output(tmp_path, wtumi):
    existing_file = tmp_path / "existing.png"
    existing_file.write_text("original")
    assert "exists" in wtumi("run", "teleop", "record:=true", f"bag:={tmp_path}", fails=True)
    assert "exists" in wtumi("collect", "-o", tmp_path, fails=True)
    assert "exists" in wtumi("train", tmp_path, "-o", tmp_path, fails=True)
    assert "exists" in wtumi("demo", "-o", existing_file, fails=True)
    assert list(tmp_path.iterdir()) == [existing_file]
    assert existing_file.read_text() == "original"
