"""Benchmark of the latency from a tactile frame to the joint command, against rclpy's default executor."""

import struct
from collections.abc import Iterator
from typing import Any

import numpy as np
from geometry_msgs.msg import PoseArray
from rclpy.node import Node
from rclpy.qos import QoSProfile, ReliabilityPolicy
from rclpy.subscription import Subscription
from sensor_msgs.msg import Image, JointState

from wtumi.bringup.graph_builder import build_graph
from wtumi_core import names
from wtumi_core.errors import WtumiError
from wtumi_core.signals import Array
from wtumi_experiments.benchmarks import recordings
from wtumi_experiments.benchmarks.processes import make_launch_arguments, supervise_graph
from wtumi_experiments.benchmarks.runner import BenchmarkOptions
from wtumi_experiments.benchmarks.timing import Row, make_time_row

_DEFAULT_DURATION_S = 20.0
_MAX_DURATION_S = 200.0
# This queue holds the joint commands of `_MAX_DURATION_S`.
_QOS_DEEP_QUEUE = QoSProfile(depth=100_000, reliability=ReliabilityPolicy.BEST_EFFORT)
_HEAVY_FLOW_STEPS = 20  # With this many steps, the bundled policy loads a core as much as the paper preset does.
_MAX_COMMAND_GAP_NS = 1e9  # A longer gap between commands is a pause between trials.


def benchmark_latency(options: BenchmarkOptions) -> Iterator[Row]:
    """Measure the time from the simulator's stamp on a palm's frame until DDS receives the resulting command."""
    duration = min(options.seconds or _DEFAULT_DURATION_S, _MAX_DURATION_S)
    yield _compare_executors("bundled ball policy", duration)
    if options.policy:
        yield _compare_executors(options.policy.absolute().name, duration, policy=options.policy)
    else:
        config = recordings.get_temporary_directory() / "heavy.yaml"
        config.write_text(f"planner: {{flow_steps: {_HEAVY_FLOW_STEPS}}}")
        yield _compare_executors(f"the same at {_HEAVY_FLOW_STEPS} steps", duration, config=config)


def _compare_executors(input_name: str, duration: float, **launch_arguments: Any) -> Row:
    latencies = _measure_latencies("events", duration, launch_arguments)
    baseline_latencies = _measure_latencies("default", duration, launch_arguments)
    p99_ms = 1e3 * float(np.percentile(latencies, 99))
    baseline_p99_ms = 1e3 * float(np.percentile(baseline_latencies, 99))
    note = (
        f"median of {len(latencies)} frames; p99 {p99_ms:.1f} ms, against {baseline_p99_ms:.1f} on the default executor"
    )
    median = float(np.median(latencies))
    baseline_median = float(np.median(baseline_latencies))
    return make_time_row(
        input_name, median, baseline_median, "ms", note, p99_ms=p99_ms, baseline_p99_ms=baseline_p99_ms
    )


def _measure_latencies(executor_name: str, duration: float, launch_arguments: dict[str, Any]) -> Array:
    graph = build_graph("deploy", make_launch_arguments(**launch_arguments))
    message_types = {
        names.RAW_TOPIC.format(names.PALMS[1]): Image,
        names.HAND_COMMAND_TOPIC: PoseArray,
        names.JOINT_COMMAND_TOPIC: JointState,
    }
    with supervise_graph(graph) as supervisor:
        # No executor spins this node. Its messages stay queued in DDS, so recording adds little load.
        recorder = Node("bench_recorder", namespace=graph.namespace)
        subscriptions = [
            recorder.create_subscription(message_type, topic, lambda _: None, _QOS_DEEP_QUEUE)
            for topic, message_type in message_types.items()
        ]
        supervisor.start_nodes(executor_name)
        supervisor.run_trials(duration)
        frame_times, hand_command_times, joint_command_times = map(_read_publish_times, subscriptions)
        recorder.destroy_node()
    return compute_latencies(list(frame_times), hand_command_times, joint_command_times)


def compute_latencies(
    frame_stamps: list[int], hand_command_times: dict[int, int], joint_command_times: dict[int, int]
) -> Array:
    """Compute the latency of every frame that arrived while the arms were active.

    A frame that a newer frame superseded counts until the command of that newer frame. All arguments are in ns.

    Args:
        frame_stamps: The stamps of the tactile frames, in ascending order.
        hand_command_times: For each stamp, the time at which its last hand command was published.
        joint_command_times: For each stamp, the time at which its last joint command was published.

    Returns:
        The latencies, in s.

    Raises:
        WtumiError: If no frame caused a joint command.
    """
    commanded_stamps = sorted(
        stamp for stamp in frame_stamps if joint_command_times.get(stamp, 0) > hand_command_times.get(stamp, np.inf)
    )
    if not commanded_stamps:
        raise WtumiError("no tactile frame led to a joint command; the machine may be too busy to run the graph")
    command_times = np.array([joint_command_times[stamp] for stamp in commanded_stamps])
    stamps = np.array(frame_stamps)
    stamps = stamps[(stamps >= commanded_stamps[0]) & (stamps <= commanded_stamps[-1])]
    command_indices = np.searchsorted(commanded_stamps, stamps)
    command_gaps = np.diff(commanded_stamps, prepend=commanded_stamps[0])[command_indices]
    is_within_trial = (command_gaps < _MAX_COMMAND_GAP_NS) | np.isin(stamps, commanded_stamps)
    return np.asarray(1e-9 * (command_times[command_indices] - stamps)[is_within_trial])


def _read_publish_times(subscription: Subscription) -> dict[int, int]:
    """Drain the queue of `subscription`, and return the DDS source timestamp for each header stamp, in ns."""
    publish_times = {}
    while message := subscription.handle.take_message(subscription.msg_type, True):
        data, info = message
        seconds, nanoseconds = struct.unpack_from("<ii", data, 4)
        publish_times[seconds * 10**9 + nanoseconds] = info["source_timestamp"]
    return publish_times
