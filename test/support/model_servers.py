"""Mock model servers on loopback that speak the wire formats of openpi and Psi0, and mock models for them."""

import base64
import contextlib
import dataclasses
import http.server
import json
import threading

import msgpack
import numpy as np
import pyarrow.parquet as pq
import websockets
from websockets.sync.server import serve

from wtumi_core.signals import ControlStatus, State
from wtumi_planner.checkpoint import RemotePolicyMetadata
from wtumi_planner.data import features
from wtumi_planner.inference.backend import open_backend
from wtumi_planner.inference.observation_buffer import Observation


def _decode_msgpack_array(value):
    if b"__ndarray__" not in value:
        return value
    return np.frombuffer(value[b"data"], value[b"dtype"]).reshape(value[b"shape"])


def _decode_json_array(value):
    if "__numpy__" not in value:
        return value
    return np.frombuffer(base64.b64decode(value["__numpy__"]), value["dtype"]).reshape(value["shape"])


def _start_openpi_server(model):
    def handle_connection(connection):
        with contextlib.suppress(websockets.ConnectionClosed):
            connection.send(msgpack.packb({}))
            for message in connection:
                request = msgpack.unpackb(message, object_hook=_decode_msgpack_array)
                reply = model(list(request["images"].values()), request["state"], request["prompt"])
                if isinstance(reply, np.ndarray):
                    array = {
                        b"__ndarray__": True,
                        b"data": reply.tobytes(),
                        b"dtype": reply.dtype.str,
                        b"shape": reply.shape,
                    }
                    reply = msgpack.packb({"actions": array, "server_timing": {"infer_ms": 1.0}})
                connection.send(reply)

    server = serve(handle_connection, "127.0.0.1", 0, compression=None)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    return server, f"ws://127.0.0.1:{server.socket.getsockname()[1]}"


def _start_psi0_server(model):
    class Handler(http.server.BaseHTTPRequestHandler):
        def do_POST(self):
            body = self.rfile.read(int(self.headers["Content-Length"]))
            request = json.loads(body, object_hook=_decode_json_array)
            assert self.path == "/act"
            assert len(request) == 8
            assert "reset" in request["history"]
            reply = model(list(request["image"].values()), request["state"]["states"][0], request["instruction"])
            if isinstance(reply, np.ndarray):
                array = {
                    "__numpy__": base64.b64encode(reply.tobytes()).decode(),
                    "dtype": reply.dtype.str,
                    "shape": reply.shape,
                }
                reply = {"action": array, "err": 0.0}
            with contextlib.suppress(OSError):
                self.send_response(200)
                self.end_headers()
                self.wfile.write(reply if isinstance(reply, bytes) else json.dumps(reply).encode())

        def log_message(self, *_):
            pass

    server = http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    threading.Thread(target=server.serve_forever, kwargs={"poll_interval": 0.01}, daemon=True).start()
    return server, f"http://127.0.0.1:{server.server_port}"


@contextlib.contextmanager
def serve_model(protocol, model):
    """Serve `model(images, state, prompt)`, which returns actions, an error text or raw bytes; yield the address."""
    server, address = {"openpi": _start_openpi_server, "psi0": _start_psi0_server}[protocol](model)
    with server:
        try:
            yield address
        finally:
            server.shutdown()


def make_action_chunk(state, columns=(5.0, 6.0), shift=0.0):
    """Return 30 steps that hold `state` with the left hand raised by `shift` m, followed by the extra `columns`."""
    return np.tile(np.r_[state + shift * np.eye(18)[2], columns], (30, 1)).astype(np.float32)


def make_nearest_neighbor_model(export_directory):
    """Return a model that replays an export's actions from the nearest state shortly after its previous match."""
    table = pq.read_table(next(export_directory.glob("data/*/*.parquet"))).to_pydict()
    states = np.array(table["states"])
    actions = np.array(table["action"], np.float32)
    index = 0

    def predict_actions(images, state, prompt):
        nonlocal index
        start = min(index + 4, len(states) - 1)
        index = start + int(features.compute_distance(states[start : start + 4] - state).argmin())
        return actions.take(index + np.arange(40), axis=0, mode="clip")

    return predict_actions


class RemotePlannerHarness:
    """An active remote planner with stationary hands, on a clock that gives each request a latency of 60 ms."""

    def __init__(self, policy, settings, server):
        self.hand_poses = np.reshape(policy.task.grasp_poses, (2, 7))
        self._tick = 1000
        metadata = RemotePolicyMetadata(policy.directory, policy.task, policy.statistics, setup={}, server=server)
        settings = dataclasses.replace(settings, deadline=0.5)
        self.planner = open_backend(metadata, settings, lambda: self._tick * 0.02 + 0.06)
        self.planner.update_status(ControlStatus(State.ACTIVE, target=self.hand_poses.tolist()))

    def compute_plan(self):
        """Plan four ticks after the previous plan, with only the right pad loaded."""
        self._tick += 4
        counts = [np.zeros((20, 8)), np.full((20, 8), 1e6), np.zeros((17, 11))]
        self.planner.add_observation(Observation(self._tick, self.hand_poses, counts))
        return self.planner.compute_plan()
