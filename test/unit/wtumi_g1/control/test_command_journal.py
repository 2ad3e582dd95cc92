"""The journal's lock and file format."""

import contextlib
import shutil
from pathlib import Path

import numpy as np
import pytest

from wtumi_core.errors import WtumiError
from wtumi_g1.control.command_journal import CommandJournal
from wtumi_g1.unitree import lowlevel

RELEASED_DATA = Path(__file__).parents[3] / "data" / "released"


@pytest.fixture
def state_directory(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path))
    directory = tmp_path / "wtumi"
    directory.mkdir()
    return directory


def test_lock_rejects_second_driver_until_journal_is_closed(state_directory):
    with contextlib.closing(CommandJournal("lo", 1)), pytest.raises(WtumiError, match="another graph drives"):
        CommandJournal("lo", 1)
    CommandJournal("lo", 1).close()


def test_released_journal_restores_command(state_directory):
    # The file was written at tick 1000, while gripping, with the arms measured at these targets.
    expected_positions = np.linspace(-0.6, 0.7, 14)
    shutil.copy(RELEASED_DATA / "2a1b61b" / "g1_journal.bin", state_directory / "g1_lo_1")
    state = lowlevel.make_zero_message(lowlevel.STATE_DTYPE)
    state["tick"] = 2000
    state["motor_state"]["q"][15:29] = expected_positions

    with contextlib.closing(CommandJournal("lo", 1)) as journal:
        entry = journal.read_active_entry(state)

    command, weight = lowlevel.get_arm_command(entry.message)
    assert entry.is_gripping
    assert weight == 1
    assert command.position == pytest.approx(expected_positions, abs=1e-6)
