"""Downloading the lower-body policy, and a simulated robot that stands and walks with it."""

import functools
import hashlib
import http.server
import threading

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from support.locomotion import FALCON_CONFIG, FALCON_WEIGHTS
from wtumi_core.defaults import LEGS_FILE
from wtumi_g1.locomotion.policy import POLICY_PERIOD_S, LocomotionPolicy
from wtumi_sim.scene import TIMESTEP_S
from wtumi_sim.simulator import Simulator


def test_fetch_stores_only_file_with_expected_hash(tmp_path, wtumi, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    assert "run: wtumi fetch" in wtumi("eval", "--legs", fails=True)

    legs_file = tmp_path / "legs.yaml"
    served_file = tmp_path / "weights.onnx"
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path)
    with http.server.HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        text = LEGS_FILE.read_text().replace(FALCON_CONFIG.url, f"http://127.0.0.1:{server.server_port}/weights.onnx")
        legs_file.write_text(text.replace(FALCON_CONFIG.sha256, hashlib.sha256(b"expected").hexdigest()))
        assert "404" in wtumi("fetch", "--legs-file", legs_file, fails=True)

        served_file.write_bytes(b"other")
        assert "SHA-256 differs" in wtumi("fetch", "--legs-file", legs_file, fails=True)
        assert not (tmp_path / "cache").exists()

        served_file.write_bytes(b"expected")
        cached_file = wtumi("fetch", "--legs-file", legs_file)["file"]
        server.shutdown()
    assert wtumi("fetch", "--legs-file", legs_file)["file"] == cached_file
    assert "SHA-256 differs" in wtumi("eval", "--legs-weights", cached_file, fails=True)


@pytest.mark.parametrize(("forward_speed", "yaw_rate"), [(0, 0), (0.3, 0), (0.3, 0.4)])
def test_robot_stays_upright_and_follows_velocity_command(rig, reference_data, forward_speed, yaw_rate):
    simulator = Simulator(rig, 90_000, stance=FALCON_CONFIG.make_joint_command())
    policy = LocomotionPolicy(FALCON_CONFIG, FALCON_CONFIG.find_weights(reference_data / FALCON_WEIGHTS))

    def simulate(duration, base_velocity):
        for _ in range(round(duration / POLICY_PERIOD_S)):
            command = policy.step(
                simulator.get_joint_positions(),
                simulator.get_joint_velocities(),
                simulator.get_pelvis_quat_xyzw(),
                simulator.get_pelvis_angular_velocity(),
                base_velocity,
            )
            simulator.command_legs(command)
            for _ in range(round(POLICY_PERIOD_S / TIMESTEP_S)):
                simulator.step()
        return simulator.data.qpos[:2].copy()

    duration = 5
    start_position = simulate(2, np.zeros(3))
    end_position = simulate(duration, np.array([forward_speed, 0, yaw_rate]))

    expected_heading = duration * yaw_rate
    if yaw_rate:
        radius = forward_speed / yaw_rate
        expected_displacement = radius * np.array([np.sin(expected_heading), 1 - np.cos(expected_heading)])
    else:
        expected_displacement = np.array([duration * forward_speed, 0])
    assert end_position - start_position == pytest.approx(expected_displacement, abs=0.05 + 1.5 * forward_speed)
    heading = Rotation.from_quat(simulator.get_pelvis_quat_xyzw()).as_euler("zyx")[0]
    assert heading == pytest.approx(expected_heading, abs=0.2)
    torso = simulator.data.body("torso_link")
    assert torso.xmat[8] > np.cos(0.1)
    assert torso.xpos[2] > -0.1


def test_eval_rotates_ball_while_carrying_it_3_m(reference_data, wtumi):
    weights_path = reference_data / FALCON_WEIGHTS
    report = wtumi("eval", "--walk", 0.3, "--legs-weights", weights_path, "--trials", 1, "--seed", 90_500)
    assert report["success_rate"] == 1
    assert report["carried_m"] > 3
