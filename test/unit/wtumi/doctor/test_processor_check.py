"""The processor check of `doctor`, on a fake /proc and clock, and on a core that is really saturated."""

import json
import os
import subprocess
import sys

import pytest

from wtumi.cli import main as cli
from wtumi.doctor import processor_check
from wtumi.doctor.processor_check import evaluate_headroom, measure_headroom
from wtumi_core.errors import WtumiError


class FakeMachine:
    """Four cores, each of which adds its row of `rates` to /proc/stat with every sleep.

    The third sleep lasts `stall` seconds too long.
    """

    def __init__(self, root_directory, rates, stall=0.0):
        self.now = 0.0
        self._rates = rates
        self._stall = stall
        self._sleep_count = 0
        self._stat_path = root_directory / "proc/stat"
        self._stat_path.parent.mkdir()
        self._write_stat()

    def sleep(self, duration):
        self._sleep_count += 1
        self.now += duration + (self._stall if self._sleep_count == 3 else 0)
        self._write_stat()

    def _write_stat(self):
        lines = ["cpu  1 1 1 1 1 1 1 1 0 0"]
        for core, row in zip((0, 1, 2, 10), self._rates, strict=True):
            lines.append(f"cpu{core} " + " ".join(str(5000 + rate * self._sleep_count) for rate in row))
        self._stat_path.write_text("\n".join(lines))


def make_rates(user=0, steal=0):
    return (user, 0, 0, 100 - user - steal, 0, 0, 0, steal, 0, 0)


@pytest.mark.parametrize(
    ("load", "stall", "quota", "expected_free_cores", "expected_status"),
    [
        ({"user": 5}, 0, "max 100000", 1.9, "ok"),
        ({"user": 40}, 0, None, 1.2, "warn"),
        ({"user": 60}, 0, None, 0.8, "fail"),
        ({"steal": 60}, 0, None, 0.8, "fail"),
        ({}, 0, "50000 100000", 0.5, "fail"),
        ({}, 0.03, None, 2, "warn"),
        ({}, 0.15, None, 2, "fail"),
    ],
)
def test_headroom_counts_load_steal_quota_and_stalls(
    tmp_path, load, stall, quota, expected_free_cores, expected_status
):
    # Cores 2 and 10 are idle, but outside the affinity mask.
    machine = FakeMachine(tmp_path, [make_rates(**load)] * 2 + [make_rates()] * 2, stall)
    if quota:
        (tmp_path / "sys/fs/cgroup").mkdir(parents=True)
        (tmp_path / "sys/fs/cgroup/cpu.max").write_text(quota)
    headroom = measure_headroom({0, 1}, tmp_path, lambda: machine.now, machine.sleep)
    assert headroom == pytest.approx((2, expected_free_cores, stall))
    assert evaluate_headroom(headroom).status == expected_status


def test_constant_proc_stat_raises_error(tmp_path):
    machine = FakeMachine(tmp_path, [(0,) * 10] * 4)
    with pytest.raises(WtumiError, match="counts no time"):
        measure_headroom({0, 1}, tmp_path, lambda: machine.now, machine.sleep)


def test_doctor_fails_on_saturated_core(tmp_path, monkeypatch, capsys):
    """Other load on this machine can only lower the idle time further, so it cannot change the outcome."""
    core = min(os.sched_getaffinity(0))
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: {core})
    monkeypatch.setattr(processor_check, "_SAMPLE_DURATION_S", 0.3)
    monkeypatch.setattr("wtumi.doctor.runner.check_headset", lambda *_, **__: iter(()))
    script = f"import os\nos.sched_setaffinity(0, [{core}])\nprint(flush=True)\nwhile True: pass"
    with subprocess.Popen([sys.executable, "-c", script], stdout=subprocess.PIPE) as busy_process:
        try:
            busy_process.stdout.readline()
            exit_status = cli.main(["doctor", "--devices", str(tmp_path), "--json"])
        finally:
            busy_process.kill()
    checks = {check["check"]: check for check in json.loads(capsys.readouterr().out)["checks"]}
    assert exit_status == 1
    assert checks["processor"]["status"] == "fail"
    assert checks["processor"]["detail"].startswith("0.0 of 1 cores are free")
