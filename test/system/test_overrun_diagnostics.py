import signal
import time

import pytest
from diagnostic_msgs.msg import DiagnosticArray

from support.live_graphs import WTUMI_COMMAND, ProbeNode, create_unique_namespace, run_in_background

pytestmark = pytest.mark.live
TELEOP_NODE_COUNT = 6


def test_every_node_reports_overrun_after_process_is_suspended():
    namespace = create_unique_namespace()
    command = (*WTUMI_COMMAND, "run", "teleop", f"namespace:={namespace}", "trials:=0")
    with run_in_background(*command) as process, ProbeNode(namespace) as probe:
        messages = probe.collect_messages(DiagnosticArray, "/diagnostics")

        def get_overrun_counts():
            statuses = [status for message in messages for status in message.status if namespace in status.name]
            return {
                status.name: int(entry.value)
                for status in statuses
                for entry in status.values
                if entry.key == "overruns"
            }

        probe.wait_until(lambda: len(get_overrun_counts()) == TELEOP_NODE_COUNT)
        process.send_signal(signal.SIGSTOP)
        resume_time = time.monotonic() + 1.3
        probe.wait_until(lambda: time.monotonic() > resume_time)
        initial_counts = get_overrun_counts()
        process.send_signal(signal.SIGCONT)
        probe.wait_until(lambda: all(get_overrun_counts()[node] > count for node, count in initial_counts.items()), 20)
