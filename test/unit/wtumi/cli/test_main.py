"""The entry point's output, exit status and startup imports."""

import subprocess
import sys

import pytest

import wtumi
from wtumi.cli.commands import fetch
from wtumi.cli.main import main


def test_version_option_prints_package_version(capsys):
    with pytest.raises(SystemExit) as exit_info:
        main(["--version"])
    assert exit_info.value.code == 0
    assert capsys.readouterr().out == f"wtumi {wtumi.__version__}\n"


def test_help_imports_no_library_but_argcomplete():
    script = """
import sys
startup_modules = set(sys.modules)
from wtumi.cli.main import main
try:
    main(["--help"])
finally:
    packages = {name.partition(".")[0] for name in set(sys.modules) - startup_modules} - sys.stdlib_module_names
    print(*packages, file=sys.stderr)
"""
    process = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True)
    assert [name for name in process.stderr.split() if not name.startswith("wtumi")] == ["argcomplete"]


@pytest.mark.parametrize(
    ("value", "expected"), [("0", "0 is outside the range 1 to 100000"), ("1.5", "invalid integer value")]
)
def test_invalid_number_exits_with_usage_status(value, expected, capsys):
    with pytest.raises(SystemExit) as exit_info:
        main(["eval", "--trials", value])
    assert exit_info.value.code == 2
    assert expected in capsys.readouterr().err


@pytest.mark.parametrize(
    ("error", "expected_status", "expected_text"),
    [
        (ModuleNotFoundError(name="torch.onnx"), 1, "`make train`"),
        (ModuleNotFoundError(name="rclpy"), 1, "this needs ROS 2"),
        (PermissionError(13, "Permission denied", "weights.onnx"), 1, "weights.onnx: Permission denied"),
        (KeyboardInterrupt(), 130, "interrupted"),
    ],
)
def test_expected_error_prints_one_line(error, expected_status, expected_text, monkeypatch, capsys):
    def raise_error(_):
        raise error

    monkeypatch.setattr(fetch, "run", raise_error)
    assert main(["fetch"]) == expected_status
    (line,) = capsys.readouterr().err.splitlines()
    assert expected_text in line
