import json
import os
import signal
import tempfile
from pathlib import Path

import pytest
from hypothesis import settings

from wtumi.bringup.network import get_network_environment
from wtumi.cli.main import main
from wtumi.config import Parameters, load_policy_or_bundled, load_rig

# Everything that the tests start, in this process or another, stays on loopback and off the user's files.
# DDS and the user directories read these variables, so they are set before any test module is imported.
os.environ.update(get_network_environment("loopback"))
_USER_DIRECTORY = tempfile.TemporaryDirectory()
os.environ.update(dict.fromkeys(("XDG_CACHE_HOME", "XDG_CONFIG_HOME", "XDG_STATE_HOME"), _USER_DIRECTORY.name))
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # otherwise each subprocess compiles the source again
# `make test` starts one pytest as a background job, which inherits an ignored SIGINT. The tests of Ctrl-C need it.
signal.signal(signal.SIGINT, signal.default_int_handler)

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


def pytest_runtest_setup(item):
    if item.get_closest_marker("gpu") and not pytest.importorskip("torch").cuda.is_available():
        pytest.skip("needs a CUDA GPU")


@pytest.fixture(scope="session")
def rig():
    return load_rig()


@pytest.fixture(scope="session")
def parameters():
    return Parameters.load()


@pytest.fixture(scope="session")
def robot(rig, parameters):
    from wtumi_trials.rollout.config import RolloutConfig

    return RolloutConfig(rig, parameters)


@pytest.fixture(scope="session")
def ball():
    from wtumi_trials.task import load_task

    return load_task("ball")


@pytest.fixture(scope="session")
def policy():
    return load_policy_or_bundled(None)


@pytest.fixture(scope="session")
def reference_data():
    """The directory of bags that upstream's `ros2 bag record` wrote. They are not part of the repository."""
    directory = Path(os.environ.get("WTUMI_TEST_DATA", Path(__file__).parents[2] / "shared" / "data"))
    if not directory.is_dir():
        pytest.skip("the reference bags are absent; WTUMI_TEST_DATA names their directory")
    return directory


@pytest.fixture
def wtumi(capsys):
    """Run a command, and return its JSON value, or with `fails=True` its line of error."""

    def run_command(*arguments, fails=False):
        capsys.readouterr()
        exit_status = main([*map(str, arguments), "--json"])
        stdout, stderr = capsys.readouterr()
        assert exit_status == int(fails), stderr
        return stderr.splitlines()[-1] if fails else json.loads(stdout)

    return run_command
