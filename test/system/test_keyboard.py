"""`wtumi keys` in a pseudo-terminal."""

import contextlib
import json
import os
import subprocess
import time

import pytest
from std_msgs.msg import String

from support.live_graphs import WTUMI_COMMAND, ProbeNode, create_unique_namespace, run_in_background
from wtumi_core import names
from wtumi_core.ros.node import QOS_EVENTS

pytestmark = pytest.mark.live

KEY_INTERVAL_S = 0.3  # longer than the pause that tells a key press from pasted text


def test_keys_requires_terminal():
    result = subprocess.run([*WTUMI_COMMAND, "keys"], stdin=subprocess.DEVNULL, capture_output=True, text=True)
    assert "terminal" in result.stderr


def test_keys_control_episodes_ignore_pasted_text_and_hold_on_disconnect():
    namespace = create_unique_namespace()
    graph = run_in_background(*WTUMI_COMMAND, "run", "teleop", f"namespace:={namespace}", "trials:=0")
    with graph, ProbeNode(namespace) as probe:
        master_fd, slave_fd = os.openpty()
        os.set_blocking(master_fd, False)
        command = ["setsid", "--ctty", "--wait", *WTUMI_COMMAND, "keys", "--namespace", namespace]
        keys_process = subprocess.Popen(command, stdin=slave_fd, stdout=slave_fd, stderr=slave_fd)
        markers = probe.collect_messages(String, names.EPISODE_TOPIC, QOS_EVENTS)

        def press_key(key, expected_output):
            output = bytearray()

            def has_expected_output():
                with contextlib.suppress(BlockingIOError):
                    output.extend(os.read(master_fd, 65536))
                return expected_output in output

            time.sleep(KEY_INTERVAL_S)
            os.write(master_fd, key)
            probe.wait_until(has_expected_output, 30)

        try:
            press_key(b"", b"holding: enabled")
            for ignored_input in (b"gsr", b"SSL_CERT_DIR\n", b"\x1b[D", b"s"):
                os.write(master_fd, ignored_input)
                time.sleep(KEY_INTERVAL_S)
            press_key(b"n", b"no episode to judge")
            assert probe.status["reason"] == "enabled"

            press_key(b"G", b"grasped")
            press_key(b"S", b"1 episode")
            press_key(b" ", b"stopped")
            press_key(b"D", b"1 discarded")
            press_key(b"C", b"holding")
            press_key(b"R", b"releasing")
            os.close(master_fd)
            probe.wait_until(lambda: (probe.status["state"], probe.status["reason"]) == ("holding", "hold"), 10)
            keys_process.wait(10)
        finally:
            keys_process.kill()
            os.close(slave_fd)
        assert [json.loads(marker.data)["event"] for marker in markers] == ["start", "stop", "discard"]
