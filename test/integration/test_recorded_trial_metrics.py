"""`wtumi eval --bag`, which computes the metrics of recorded trials."""

import numpy as np
import pytest

from support.synthetic_bags import SIDES, compute_force, make_header, make_message, make_verdict, write_bag

EPISODE_STARTS = (0, 2.5, 5)
MARKERS = [marker for start in EPISODE_STARTS for marker in ((start, "start"), (start + 2, "stop"))]
PLAN_FIELDS = [f"{side}/{name}" for side in SIDES for name in ("x", "y", "z", "qx", "qy", "qz", "qw", "force")]


def make_plan(t, force_error_n):
    """Return an entry of `extra_messages` with a plan whose forces exceed the measured ones by `force_error_n`."""
    hand_pose = [0.3, 0, 0, 0, 0, 0, 1]
    points = []
    for delay_s in 0.02 * np.arange(1, 21):
        positions = np.ravel([[*hand_pose, compute_force(t + delay_s, side) + force_error_n] for side in SIDES])
        time_from_start = make_message("builtin_interfaces/Duration", 0, round(delay_s * 1e9))
        unused_fields = np.empty((3, 0))  # velocities, accelerations and effort
        points.append(make_message("trajectory_msgs/JointTrajectoryPoint", positions, *unused_fields, time_from_start))
    header = make_header(t, "torso_link")
    return t + 0.005, "plan", make_message("trajectory_msgs/JointTrajectory", header, PLAN_FIELDS, points)


def test_metrics_match_closed_forms_and_follow_annotations(tmp_path, wtumi):
    def move_centroid_by_5_mm(t, topic, message):
        if topic.startswith("force/"):
            message.wrench.torque.x = 0.003 * message.wrench.force.z
            message.wrench.torque.y = -0.004 * message.wrench.force.z
        return message

    plans = [make_plan(start + t, force_error_n=1.5) for start in EPISODE_STARTS for t in np.arange(0.05, 2, 0.02)]
    verdicts = [
        make_verdict(2.1, episode_start=0, success=True),
        make_verdict(2.2, episode_start=0, success=False),
        make_verdict(4, episode_start=2.5, success=True),
        make_verdict(7.1, episode_start=-60, success=True),
    ]
    bag = write_bag(
        tmp_path / "bag",
        end=7.3,
        markers=MARKERS,
        session={"mode": "deploy"},
        edit=move_centroid_by_5_mm,
        prefix="/robot/",
        extra_messages=plans + verdicts,
    )
    report = wtumi("eval", "--bag", bag)
    assert [trial["success"] for trial in report["trials"]] == [False, True, None]
    assert report["success_rate"] == 0.5
    expected = {"drift_mm": 5, "mean_force_n": 6, "force_rmse_n": 1.5, "accel_mps2": 0.02 * np.pi**2 / np.sqrt(2)}
    assert {name: report[name] for name in expected} == pytest.approx(expected, rel=0.015)
    assert report["angular_accel_radps2"] < 1e-6

    wtumi("data", "mark", bag, "success", 0, 2)
    wtumi("data", "mark", bag, "bad", 1)
    report = wtumi("eval", "--bag", bag)
    assert report["success_rate"] == 1
    assert report["discarded"] == 1
    for flag, value in (("--seed", 0), ("--trials", 1)):
        assert f"{flag} does not go" in wtumi("eval", "--bag", bag, flag, value, fails=True)


def test_failed_trial_counts_even_if_its_data_is_rejected(tmp_path, wtumi):
    def drop_left_force(t, topic, message):
        return None if topic == "force/left" and 1 < t < 1.5 else message

    verdicts = [make_verdict(2.1, episode_start=0, success=False)]
    report = wtumi("eval", "--bag", write_bag(tmp_path / "bag", edit=drop_left_force, extra_messages=verdicts))
    assert report["success_rate"] == 0
    assert report["drift_mm"] is None
    assert report["trials"][0]["status"] == "rejected"


def test_bags_of_different_modes_are_rejected(tmp_path, wtumi):
    bags = [write_bag(tmp_path / mode, session={"mode": mode}) for mode in ("teleop", "deploy")]
    assert "mix deploy ball and teleop ball" in wtumi("eval", "--bag", *bags, fails=True)
