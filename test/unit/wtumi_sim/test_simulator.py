import numpy as np
import pytest

from support.simulation import start_trial
from wtumi_core.errors import WtumiError
from wtumi_core.kinematics import OPEN_POSTURE
from wtumi_core.signals import ControlStatus, JointCommand, State
from wtumi_sim.conditions import Conditions
from wtumi_sim.objects import OBJECT_NAME
from wtumi_sim.rigid import BALL, Rigid
from wtumi_sim.simulator import Simulator


def test_motors_apply_pd_law_within_torque_limits(rig):
    simulator = Simulator(rig, 0)
    offsets = np.tile([0.1, 0.1, 0, 0, 0, 0.05, 1.0], 2)
    simulator.command_arms(JointCommand(OPEN_POSTURE + offsets, rig.kp, rig.kd, torque=np.full(14, 0.5)))
    simulator.step()
    assert simulator.data.qfrc_actuator[3:10] == pytest.approx([8.5, 8.5, 0.5, 0.5, 0.5, 2.0, 5.0])


def test_arm_cannot_pass_through_chest_plate(rig):
    simulator = Simulator(rig, 0)
    posture_inside_chest = OPEN_POSTURE.copy()
    posture_inside_chest[:7] = -0.9, 0.9, -1.2, -1.0, -1.2, 0, -1.5
    min_distance = 0.0
    for fraction in np.linspace(0, 0.75, 1000):
        posture = OPEN_POSTURE + fraction * (posture_inside_chest - OPEN_POSTURE)
        simulator.command_arms(JointCommand(posture, rig.kp, rig.kd, torque=np.zeros(14)))
        simulator.step()
        min_distance = min(min_distance, simulator.data.contact.dist.min(initial=0))
    assert simulator.model.geom("chest").id in simulator.data.contact.geom
    assert min_distance > -0.005


def test_unsupported_ball_falls_and_spins_freely(rig):
    simulator = Simulator(rig, 3)
    start_trial(simulator)
    simulator.data.joint(OBJECT_NAME).qvel[5] = 20.0
    for _ in range(125):
        simulator.step()
        truth = simulator.get_truth()
    assert truth.sag_mm == pytest.approx(1e3 * 9.81 * 0.25**2 / 2, rel=0.02)
    assert truth.rotation_deg == pytest.approx(np.degrees(20 * 0.25), rel=0.01)


@pytest.mark.parametrize("seed", [0, 1])
def test_tactile_frames_have_sampled_delay(rig, seed):
    simulator = Simulator(rig, seed)
    simulator.update_status(ControlStatus(State.READY))
    simulator.data.joint("support").qvel = -1.0
    simulator.data.joint(OBJECT_NAME).qvel[0] = -1.0
    contact_time = None
    chest_frames = []
    while simulator.time < 0.5:
        frames = simulator.step()
        if contact_time is None and "chest" in simulator.get_truth().touches:
            contact_time = simulator.time
        if frames:
            chest_frames.append(frames["chest"].astype(int))
            if (chest_frames[-1] - chest_frames[0]).max() > 200:
                break
    expected_delay = Conditions.sample(seed, BALL.width, BALL.plain).tactile_delay
    assert -0.002 <= simulator.time - contact_time - expected_delay <= 0.012  # Frames are 10 ms apart.


def test_object_without_geoms_is_rejected(rig):
    object_spec = Rigid(width=0.3, build=lambda body: None, plain=BALL.plain, hard=BALL.hard)
    with pytest.raises(WtumiError, match="cannot be simulated"):
        Simulator(rig, 0, object_spec=object_spec)
