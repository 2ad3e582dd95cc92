"""A mock of XRoboToolkit's PC Service: its gRPC interface, to which the manufacturer's real SDK can connect.

The server needs its own process, because the SDK hangs on closing if they share one. When this module is run with a
port number, it serves on that port and forwards each line of standard input as a message from the headset.
"""

import concurrent.futures
import json
import queue
import subprocess
import sys
from collections.abc import Iterator, Mapping
from typing import Any

from wtumi_core.signals import Array
from wtumi_xr.pico.sample import AXES, TRACKER, Sample, to_pico

_DEVICE_ID = "stand-in"
_END_OF_STREAM = b""


class MockPicoService:
    """Starts the mock server in a subprocess, on the loopback `port`, or on a free port if that is 0.

    Attributes:
        process: The server's process.
        port: The port on which it listens.
    """

    def __init__(self, port: int = 0) -> None:
        self.process = subprocess.Popen(
            [sys.executable, "-m", __name__, str(port)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
            start_new_session=True,
        )
        assert self.process.stdout
        self.port = int(self.process.stdout.readline())

    def send(self, text: str) -> None:
        """Forward the single line `text` to the SDK, as a message from the headset's app."""
        print(text, file=self.process.stdin, flush=True)

    def close(self) -> None:
        """Stop the server, and wait for its process to exit."""
        self.process.communicate()


class TrackerList:
    """The app's list of motion trackers. Active trackers overwrite it from index 0, and no entry is ever removed."""

    def __init__(self) -> None:
        self._entries: list[dict[str, str]] = []

    def update(self, poses_by_serial: Mapping[str, Array]) -> dict[str, Any]:
        """Store the active trackers' (7,) `poses_by_serial`, and return the `Motion` value of the app's message."""
        active_entries = [{"p": _format_pose(pose), "sn": serial} for serial, pose in poses_by_serial.items()]
        self._entries = active_entries + self._entries[len(active_entries) :]
        return {"joints": self._entries, "len": len(active_entries)}


def build_app_message(sample: Sample) -> dict[str, Any]:
    """Convert `sample` to the JSON object that the headset's app sends."""
    left_pose, right_pose, head_pose = sample.poses[:TRACKER]
    return {
        "timeStampNs": round(sample.headset_time * 1e9),
        "Head": {"pose": _format_pose(head_pose), "status": 3},
        "Controller": {
            "left": _build_controller_state(sample, "left", left_pose, primary_button="X", secondary_button="Y"),
            "right": _build_controller_state(sample, "right", right_pose, primary_button="A", secondary_button="B"),
        },
        "Motion": TrackerList().update({_DEVICE_ID: sample.poses[TRACKER]}),
    }


def _build_controller_state(
    sample: Sample, side: str, pose: Array, primary_button: str, secondary_button: str
) -> dict[str, Any]:
    axes = dict(zip(AXES, map(float, sample.axes), strict=True))
    return {
        "pose": _format_pose(pose),
        "axisX": axes[f"{side}_x"],
        "axisY": axes[f"{side}_y"],
        "trigger": axes[f"{side}_trigger"],
        "grip": axes[f"{side}_grip"],
        "axisClick": f"{side}_stick" in sample.buttons,
        "primaryButton": primary_button in sample.buttons,
        "secondaryButton": secondary_button in sample.buttons,
        "menuButton": side == "left" and "menu" in sample.buttons,
    }


def _format_pose(pose: Array) -> str:
    return ",".join(f"{value:.7g}" for value in to_pico(pose))


def _encode_protobuf_field(field_number: int, content: bytes) -> bytes:
    """Encode a length-delimited protobuf field whose `content` is shorter than 16 kB."""
    tag = field_number << 3 | 2
    high_bits, low_bits = divmod(len(content), 128)
    length_varint = [low_bits | 128, high_bits] if high_bits else [low_bits]
    return bytes([tag, *length_varint]) + content


def _encode_feedback(app_message: str) -> bytes:
    """Encode the service's protobuf message that carries the JSON `app_message`."""
    state_json = json.dumps({"functionName": "Tracking", "value": app_message}).encode()
    device_state = _encode_protobuf_field(1, _DEVICE_ID.encode()) + _encode_protobuf_field(2, state_json)
    return _encode_protobuf_field(1, b"deviceStateJson") + _encode_protobuf_field(15, device_state)


def _run_server(port: int) -> None:
    import grpc  # Only the server's process needs this optional dependency.

    streams: list[queue.SimpleQueue[bytes]] = []

    def close_streams(*_: object) -> bytes:
        while streams:
            streams.pop().put(_END_OF_STREAM)
        return b""

    def stream_feedback(*_: object) -> Iterator[bytes]:
        close_streams()  # The real service keeps only its newest client.
        stream = queue.SimpleQueue[bytes]()
        streams.append(stream)
        yield from iter(stream.get, _END_OF_STREAM)

    methods = {
        "SendBeat": grpc.unary_unary_rpc_method_handler(lambda *_: b""),
        "WatchServerFeedback": grpc.unary_stream_rpc_method_handler(stream_feedback),
        "CancelServerFeedback": grpc.unary_unary_rpc_method_handler(close_streams),
    }
    handler = grpc.method_handlers_generic_handler("PXREAService.EAService", methods)
    server = grpc.server(concurrent.futures.ThreadPoolExecutor(8), [handler], options=[("grpc.so_reuseport", 0)])
    print(server.add_insecure_port(f"127.0.0.1:{port}"), flush=True)
    server.start()
    for line in sys.stdin:
        feedback = _encode_feedback(line.strip())
        for stream in list(streams):
            stream.put(feedback)
    close_streams()
    server.stop(0).wait()


if __name__ == "__main__":
    _run_server(int(sys.argv[1]))
