"""Trials on a Dask cluster. The tests share one cluster, and the first one kills one of its two workers."""

import dataclasses
import shutil
import signal
import socket
import sys
import tempfile
import time
from pathlib import Path

import av
import pytest
from rosbags.highlevel import AnyReader

from support.dask_cluster import start_cluster, wait_until
from support.locomotion import FALCON_CONFIG, write_constant_network
from wtumi import collect_episodes
from wtumi.cli.main import main
from wtumi_core.defaults import RIG_FILE
from wtumi_core.errors import WtumiError
from wtumi_core.utils.files import compute_sha256
from wtumi_trials.rollout import cluster, fingerprint
from wtumi_trials.rollout.config import LocomotionConfig
from wtumi_trials.rollout.parallel import map_cases
from wtumi_trials.task import Rule

# This path denotes another directory in each process, so a worker cannot open the client's files under it.
CLIENT_DIRECTORY = Path("/proc/self/cwd")
# The first worker that completes the trial with seed 1 deletes the trigger file, and is killed before it replies.
KILLING_TASK_SOURCE = """import dataclasses, os, signal
from wtumi_trials.task import load_task

def judge_trial(truth):
    if truth.seed == 1 and os.path.exists("kill_trigger"):
        os.remove("kill_trigger")
        os.kill(os.getpid(), signal.SIGKILL)
    return f"sank {truth.sag_mm} mm"

TASK = dataclasses.replace(load_task("ball"), duration=0.1, rule=judge_trial)"""


def read_decoded_messages(bag):
    """Return the messages of `bag` in a canonical serialization. rclpy leaves CDR's padding bytes uninitialized."""
    with AnyReader([bag]) as reader:
        return [
            (topic.topic, stamp, reader.typestore.serialize_cdr(reader.deserialize(data, topic.msgtype), topic.msgtype))
            for topic, stamp, data in reader.messages()
        ]


@pytest.fixture(scope="module")
def worker_directory(tmp_path_factory):
    return tmp_path_factory.mktemp("cluster")


@pytest.fixture(scope="module")
def running_cluster(worker_directory):
    with start_cluster(worker_directory, worker_count=2) as client_and_workers:
        yield client_and_workers


@pytest.fixture
def scheduler(running_cluster, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(tempfile, "tempdir", str(CLIENT_DIRECTORY))
    client, _ = running_cluster
    return client.scheduler.address


def test_evaluation_equals_local_one_after_worker_is_killed(
    scheduler, running_cluster, worker_directory, wtumi, policy
):
    shutil.copytree(policy.directory, "policy")
    shutil.copy(RIG_FILE, "rig.yaml")
    Path("task.py").write_text(KILLING_TASK_SOURCE)
    (worker_directory / "kill_trigger").touch()
    command = ["eval", "--trials", 2, "--seed", 0]
    for option, name in (("--policy", "policy"), ("--rig", "rig.yaml"), ("--task", "task.py")):
        command += [option, CLIENT_DIRECTORY / name]

    assert wtumi(*command, "--scheduler", scheduler) == wtumi(*command, "--workers", 1)
    _, workers = running_cluster
    assert {worker.poll() for worker in workers} == {None, -signal.SIGKILL}


def test_collection_and_replay_equal_local_ones_and_video_is_returned(scheduler, wtumi, ball):
    task = dataclasses.replace(ball, duration=0.1, rule=Rule())
    messages = []
    for name, address in (("local", None), ("remote", scheduler)):
        collect_episodes(CLIENT_DIRECTORY / name, task=task, mode="human", episode_count=1, scheduler=address)
        messages.append(read_decoded_messages(Path(name)))
    assert messages[0] == messages[1] != []

    command = ("eval", "--replay", CLIENT_DIRECTORY / "remote", "--uncorrected", "--workers", 1)
    trials = wtumi(*command, "--video", "remote.mp4", "--scheduler", scheduler)["trials"]
    assert [trial.pop("video_s") for trial in trials] == [0]
    assert trials == wtumi(*command)["trials"]
    with av.open("remote.mp4") as video:
        assert len(list(video.decode(video=0))) == 3


def test_worker_receives_locomotion_weights(scheduler):
    locomotion = LocomotionConfig(FALCON_CONFIG, write_constant_network(CLIENT_DIRECTORY, 0.5), speed=0.2)

    def read_locomotion_config(_case):
        return compute_sha256(locomotion.weights_path), locomotion.speed

    assert list(map_cases(read_locomotion_config, [0], 1, scheduler)) == [read_locomotion_config(0)]


def test_results_are_ordered_and_errors_name_worker(scheduler):
    def square_value(value):
        if value == 9:
            raise WtumiError("case 9 is invalid")
        return value**2

    results = map_cases(square_value, range(12), 1, scheduler)
    assert [next(results) for _ in range(9)] == [value**2 for value in range(9)]
    with pytest.raises(WtumiError, match=r"^on the Dask worker tcp://\S+: case 9 is invalid$"):
        next(results)
    with pytest.raises(WtumiError, match=r"^on the Dask worker tcp://\S+: No module named 'client_only'$"):
        next(map_cases(__import__, ["client_only"], 1, scheduler))


def test_keyboard_interrupt_cancels_pending_trials(scheduler, running_cluster, worker_directory):
    client, _ = running_cluster

    def block_until_released(case):
        Path(f"started_{case}").touch()
        while not Path("released").exists():
            time.sleep(0.01)

    def generate_cases():
        yield from range(3)
        wait_until(lambda: any(worker_directory.glob("started_*")))
        signal.raise_signal(signal.SIGINT)

    with pytest.raises(KeyboardInterrupt):
        list(map_cases(block_until_released, generate_cases(), 1, scheduler))
    wait_until(lambda: not any(client.run(lambda dask_worker: len(dask_worker.state.ready)).values()))
    (worker_directory / "released").touch()
    wait_until(lambda: not any(client.run(lambda dask_worker: len(dask_worker.state.tasks)).values()))
    assert len(list(worker_directory.glob("started_*"))) <= len(client.nthreads())


@pytest.mark.parametrize("component", ["wtumi source", "mujoco"])
def test_worker_with_other_version_is_rejected(scheduler, monkeypatch, component):
    monkeypatch.setitem(fingerprint.compute_fingerprint(), component, "0.1")
    expected_pattern = rf"^the Dask worker \S+ has {component} \S+, but the client has 0.1; "
    with pytest.raises(WtumiError, match=expected_pattern):
        cluster.check_cluster(scheduler)
    with pytest.raises(WtumiError, match=expected_pattern):  # A worker can join after `check_cluster`.
        next(map_cases(abs, [0], 1, scheduler))


def test_worker_with_other_python_is_rejected(scheduler, monkeypatch):
    monkeypatch.setattr(cluster.platform, "python_version_tuple", lambda: ("3", "0", "0"))
    with pytest.raises(WtumiError, match="use the same minor version"):
        cluster.check_cluster(scheduler)


def test_worker_without_wtumi_is_rejected_before_any_output(scheduler, running_cluster, wtumi, tmp_path):
    client, _ = running_cluster

    def hide_wtumi(dask_worker):
        dask_worker.wtumi_modules = {name: module for name, module in sys.modules.items() if name.startswith("wtumi")}
        sys.modules.update(dict.fromkeys(dask_worker.wtumi_modules))

    cluster.check_cluster(scheduler)
    client.run(hide_wtumi)
    try:
        for command in (("collect",), ("reproduce", "replay")):
            assert "has no wtumi" in wtumi(*command, "-o", "new", "--scheduler", scheduler, fails=True)
    finally:
        client.run(lambda dask_worker: sys.modules.update(dask_worker.wtumi_modules))
    assert not list(tmp_path.iterdir())


def test_multithreaded_worker_is_rejected(scheduler, running_cluster):
    client, _ = running_cluster
    client.run(lambda dask_worker: setattr(dask_worker.state, "nthreads", 2))
    try:
        with pytest.raises(WtumiError, match="has 2 threads; start it with --nthreads 1"):
            cluster.check_cluster(scheduler)
    finally:
        client.run(lambda dask_worker: setattr(dask_worker.state, "nthreads", 1))


def test_scheduler_without_workers_times_out(scheduler, monkeypatch):
    monkeypatch.setattr(cluster, "NO_WORKER_TIMEOUT_S", 0)
    monkeypatch.setattr(cluster.distributed.Client, "nthreads", lambda client: {})
    with pytest.raises(WtumiError, match="has had no workers"):
        cluster.check_cluster(scheduler)


def test_unreachable_scheduler_gives_one_line(capsys, monkeypatch):
    monkeypatch.setattr(cluster, "CONNECT_TIMEOUT_S", 0.1)
    with socket.socket() as unused_socket:  # It reserves the port, and does not listen.
        unused_socket.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{unused_socket.getsockname()[1]}"
        assert main(["eval", "--scheduler", address]) == 1
    (error_line,) = capsys.readouterr().err.splitlines()
    assert error_line.startswith(f"wtumi: cannot connect to the Dask scheduler {address}: ")


def test_invalid_address_and_incompatible_options_are_rejected(scheduler, wtumi):
    for address in ("", "127.0.0.1", scheduler.replace("tcp", "http"), "127.0.0.1:65536"):
        assert "of the form tcp://HOST:PORT" in wtumi("eval", "--scheduler", address, fails=True)
    for options in (("--server", scheduler), ("--bag", "bag"), ("--forces", "bag")):
        assert "--scheduler does not go with it" in wtumi("eval", "--scheduler", scheduler, *options, fails=True)
    Path("gpu.yaml").write_text("planner: {device: cuda}")
    assert "device to cpu" in wtumi("eval", "--scheduler", scheduler, "--config", "gpu.yaml", fails=True)
