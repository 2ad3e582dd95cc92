"""`wtumi data inspect`: statuses, feasibility, topic statistics and the HTML report."""

import json
import re
import resource

import numpy as np
import pytest

from support.report_parser import ReportParser
from support.synthetic_bags import (
    GRIDS,
    SIDES,
    TWO_EPISODES,
    compute_force,
    make_image_message,
    make_pose_message,
    shift_stamp,
    write_bag,
)
from wtumi.cli.main import main
from wtumi.config import get_rig_path
from wtumi_core.kinematics import OPEN_POSTURE, ArmKinematics


@pytest.mark.parametrize(
    ("name", "expected_statuses", "reason_fragments"),
    [
        ("teleop", [("ok", 2.0), ("discarded", 1.5), ("ok", 2.5)], []),
        ("human_split_zstd", [("ok", 2.0), ("discarded", 1.5), ("ok", 2.5)], []),
        ("killed_recorder", [("ok", 2.0), ("ok", 2.0), ("interrupted", 4.2)], []),
        ("no_markers_namespaced", [("ok", 3.3)], []),
        ("tactile_clock_skew", [("rejected", 2.0)], ["tactile/chest/raw", "force/left", "170"]),
        ("pose_dropout", [("ok", 2.0), ("rejected", 2.0)], ["hands/left/measured", "gap"]),
    ],
)
def test_reference_bags_have_expected_statuses(reference_data, wtumi, name, expected_statuses, reason_fragments):
    episodes = wtumi("data", "inspect", reference_data / "bags" / name)["episodes"]
    assert [(episode["status"], round(episode["duration_s"], 1)) for episode in episodes] == expected_statuses
    for fragment in reason_fragments:
        assert fragment in episodes[-1]["reason"]


@pytest.mark.parametrize("name", ["notes.txt", "a.mcap", "a.db3", "a.db3.zstd"])
def test_missing_or_invalid_file_gives_one_line_error(tmp_path, wtumi, name):
    path = tmp_path / name
    assert "does not exist" in wtumi("data", "inspect", path, fails=True)
    path.write_text("hello, this is not a recording\n" * 40)
    assert "a bag" in wtumi("data", "inspect", path, fails=True)


def test_full_temporary_directory_gives_one_line_error(tmp_path, wtumi):
    bag = write_bag(tmp_path / "bag")
    soft_limit, hard_limit = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (50_000, hard_limit))
    try:
        message = wtumi("data", "inspect", bag, fails=True)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, (soft_limit, hard_limit))
    assert "set TMPDIR" in message


def test_feasibility_check_rejects_only_infeasible_human_episode(tmp_path, wtumi):
    def move_out_of_reach(t, topic, message):
        if topic == "hands/left/measured" and t > 1.5:
            message.pose.position.x += 0.7
        return message

    bags = [
        write_bag(tmp_path / mode, markers=TWO_EPISODES, session={"mode": mode}, edit=move_out_of_reach)
        for mode in ("human", "teleop")
    ]
    episodes = wtumi("data", "inspect", *bags)["episodes"]
    assert [episode["status"] for episode in episodes] == ["ok", "rejected", "ok", "ok"]
    assert "left palm" in episodes[1]["reason"]
    assert episodes[1]["contact_modes"]


def test_feasibility_check_uses_given_rig_and_config(tmp_path, wtumi, rig):
    open_poses = ArmKinematics(rig).compute_palm_poses(OPEN_POSTURE)

    def oscillate_vertically(t, topic, message):
        if not topic.endswith("measured"):
            return message
        pose = open_poses[1] if "right" in topic else open_poses[0]
        return make_pose_message(t, pose[:3] + np.array([0, 0, 0.06 * np.sin(np.pi * t)]), pose[3:])

    bag = write_bag(tmp_path / "bag", session={"mode": "human"}, edit=oscillate_vertically)
    config_path = tmp_path / "slow.yaml"
    config_path.write_text("joint: {max_joint_speed: 0.1}")
    rig_path = tmp_path / "rig.yaml"
    rig_path.write_text(get_rig_path(None).read_text().replace("[0.13, ", "[-0.3, "))

    def inspect_episode(*options):
        return wtumi("data", "inspect", bag, *options)["episodes"][0]

    assert inspect_episode()["status"] == "ok"
    assert inspect_episode("--rig", rig_path)["status"] == "rejected"
    assert "joint speed limits" in inspect_episode("--config", config_path)["reason"]


def test_rejected_episode_reports_actual_rates_gaps_and_offsets(tmp_path, wtumi, capsys):
    def edit(t, topic, message):
        tick = round(100 * t)
        if (topic == "force/left" and tick % 4) or (topic == "tactile/chest/raw" and 50 < tick < 100):
            return None
        return shift_stamp(message, 170) if topic == "force/right" else message

    bag = write_bag(tmp_path / "bag", edit=edit)
    report_path = tmp_path / "report.html"
    (episode,) = wtumi("data", "inspect", bag, "--html", report_path)["episodes"]
    assert episode["status"] == "rejected"
    for topic, expected in {
        "force/left": (25, 0.04, 0),
        "force/right": (100, 0.01, 170),
        "tactile/chest/raw": ((200 - 49) / 2, 0.5, 0),
        "hands/right/target": (90, 1 / 90, 0),
    }.items():
        actual = [episode["topics"][topic][key] for key in ("rate_hz", "longest_gap_s", "clock_offset_s")]
        assert actual == pytest.approx(expected, abs=1e-4)

    page = ReportParser(report_path.read_text())
    row_start = page.texts.index("tactile/chest/raw")
    assert page.texts[row_start + 1 : row_start + 4] == ["75.5", "500.0", "0.0"]
    assert len(page.find_elements("td", "class", "bad")) == 2  # the gap and the clock offset
    main(["data", "inspect", str(bag)])
    assert re.search(r"force/right +100.00 +10 +170000\n", capsys.readouterr().out)


def test_forearm_pad_is_reported_but_never_rejects_episode(tmp_path, wtumi, monkeypatch):
    monkeypatch.setitem(GRIDS, "left_forearm", (16, 26))

    def drop_forearm_images(t, topic, message):
        return None if topic == "tactile/left_forearm/raw" and 1.5 < t < 2 else message

    bag = write_bag(tmp_path / "bag", markers=TWO_EPISODES, edit=drop_forearm_images)
    first, second = wtumi("data", "inspect", bag)["episodes"]
    assert first["peak_counts"]["left_forearm"] == 1000
    assert "left_forearm" not in second["peak_counts"]
    assert second["status"] == "ok"
    assert second["topics"]["tactile/left_forearm/raw"]["longest_gap_s"] > 0.49


def test_report_shows_modes_forces_and_images_on_one_scale(tmp_path, wtumi):
    def add_chest_contact(t, topic, message):
        if topic != "tactile/chest/raw" or t < 0.995:
            return message
        counts = np.full((17, 11), 100, np.uint16)
        counts[3, 7] = 900
        return make_image_message(t, "chest", counts)

    bag = write_bag(tmp_path / "bag", edit=add_chest_contact)
    report_path = tmp_path / "report.html"
    (episode,) = wtumi("data", "inspect", bag, "--html", report_path)["episodes"]
    assert episode["contact_modes"] == [
        {"mode": "left+right", "start_s": 0, "stop_s": 1},
        {"mode": "left+right+chest", "start_s": 1, "stop_s": 2},
    ]
    assert episode["peak_force_n"] == pytest.approx({"left": 10, "right": 10})

    page = ReportParser(report_path.read_text())
    loaded_taxels = [np.argwhere(image > image.min()).tolist() for image in page.get_brightness_images("chest")]
    assert loaded_taxels == [[], [[3, 7]]]
    image_at_10_n, image_at_2_n = page.get_brightness_images("left_palm")
    assert image_at_10_n[5, 2] > image_at_2_n[5, 2] > image_at_2_n[0, 0]
    for side in SIDES:
        x, y = page.get_curve_points(side).T
        assert np.allclose(20 * (1 - y / 120), compute_force(2 * x / 600, side), atol=0.02)


def test_report_escapes_text_and_has_no_external_resources(tmp_path, wtumi):
    markup = '<script src="x.js">&amp;'

    def add_stop_reason(t, topic, message):
        if topic == "episode" and t > 1:
            message.data = json.dumps(json.loads(message.data) | {"success": False, "reason": markup + "\ud800"})
        return message

    bag = write_bag(tmp_path / "<u>bag", session={"task": markup, "mode": "<u>"}, edit=add_stop_reason)
    (tmp_path / "<u>empty.mcap").touch()
    report_path = tmp_path / "report.html"
    wtumi("data", "inspect", tmp_path, "--html", report_path)
    page = ReportParser(report_path.read_text())
    assert not {"script", "u", "link"} & {tag for tag, _ in page.elements}
    assert {markup, str(bag), f"marked as failed: {markup}?"} <= set(page.texts)
    links = [attributes[key] for _, attributes in page.elements for key in ("src", "href") if key in attributes]
    assert {re.match("data:|#|", link)[0] for link in links} == {"data:", "#"}


def test_report_needs_new_path_in_existing_directory(tmp_path, wtumi):
    bag = write_bag(tmp_path / "bag")
    report_path = tmp_path / "report.html"
    report_path.write_text("original")
    assert "never overwritten" in wtumi("data", "inspect", bag, "--html", report_path, fails=True)
    assert report_path.read_text() == "original"
    assert "not a directory" in wtumi("data", "inspect", bag, "--html", tmp_path / "missing/report.html", fails=True)
