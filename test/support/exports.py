"""A LeRobot export of a simulated demonstration, for tests of served policies."""

from wtumi.cli.main import main

EXPORT_SEED = 90_300


def get_ball_export(tmp_path_factory):
    """Return the directory of an export of one ball episode, which is collected once per test session."""
    directory = tmp_path_factory.getbasetemp() / "ball_export"
    if (directory / "export").is_dir():
        return directory / "export"
    directory.mkdir()
    bag = str(directory / "bag")
    assert main(["collect", "--episodes", "1", "--seed", str(EXPORT_SEED), "--workers", "1", "-o", bag]) == 0
    assert main(["data", "export", bag, "-o", str(directory / "export")]) == 0
    return directory / "export"
