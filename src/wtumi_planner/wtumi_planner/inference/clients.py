"""Clients of the openpi and Psi0 model servers.

Neither protocol numbers its requests. A request that fails or times out therefore closes its connection, so that
a late reply cannot be taken for the reply to the next request.
"""

import abc
import base64
import contextlib
import http.client
import json
import re
import time
import urllib.parse
from typing import Any

import msgpack
import numpy as np
import websockets
from websockets.sync.client import connect
from websockets.sync.connection import Connection

from wtumi_core.errors import WtumiError
from wtumi_core.signals import Array
from wtumi_planner.config import CAMERA_NAMES

_MAX_REPLY_BYTES = 4_000_000
_MAX_ERROR_LENGTH = 300  # characters
_TRANSPORT_ERRORS = (OSError, http.client.HTTPException, websockets.WebSocketException)
_DECODING_ERRORS = (ValueError, KeyError, TypeError, IndexError, AttributeError, RecursionError)


class ModelClient(abc.ABC):
    """Requests action chunks from the server at the address `server`."""

    def __init__(self, server: str) -> None:
        self._server = server

    def request_actions(self, images: Array, state: Array, prompt: str, timeout_s: float) -> Array:
        """Send one observation, and return the server's actions.

        Args:
            images: The left, right and chest images as uint8, (3, rows, columns, 3).
            state: The measured pose vector, (18,).
            prompt: The language instruction.
            timeout_s: The time limit of the whole request, connecting included.

        Returns:
            The actions as the server sent them, which should have the shape (steps, columns).

        Raises:
            WtumiError: If the request fails or times out, or if the reply is malformed.
        """
        deadline = time.monotonic() + timeout_s
        try:
            images_by_camera = dict(zip(CAMERA_NAMES, images, strict=True))
            actions = self._send_request(images_by_camera, state.astype(np.float32), prompt, deadline)
            _get_remaining_time(deadline)  # A reply after the deadline is a timeout too.
            return actions
        except (WtumiError, *_TRANSPORT_ERRORS, *_DECODING_ERRORS) as error:
            self.close()
            if isinstance(error, TimeoutError):
                raise WtumiError(f"{self._server} did not answer within {timeout_s:g} s") from None
            cause = f"its reply is malformed ({error!r})" if isinstance(error, _DECODING_ERRORS) else str(error)
            printable_cause = "".join(filter(str.isprintable, " ".join(cause.split())))
            raise WtumiError(f"{self._server} failed: {printable_cause[:_MAX_ERROR_LENGTH]}") from None

    @abc.abstractmethod
    def close(self) -> None:
        """Close the connection. The next request opens a new one."""

    @abc.abstractmethod
    def _send_request(self, images: dict[str, Array], state: Array, prompt: str, deadline: float) -> Array:
        """Exchange one request and reply before `deadline`, a value of `time.monotonic`."""


class OpenPiClient(ModelClient):
    """Exchanges msgpack maps over a websocket. The server sends the first message, and reports errors as text."""

    def __init__(self, server: str) -> None:
        super().__init__(server)
        self._exit_stack = contextlib.ExitStack()
        self._connection: Connection | None = None

    def close(self) -> None:
        """Close the connection without waiting for a busy server's closing handshake."""
        self._exit_stack.close()
        self._connection = None

    def _connect(self, deadline: float) -> Connection:
        connection = self._exit_stack.enter_context(
            connect(
                self._server,
                open_timeout=_get_remaining_time(deadline),
                max_size=_MAX_REPLY_BYTES,
                ping_interval=None,  # Inference blocks the server's event loop, so it answers no pings.
                close_timeout=0,
                compression=None,
                proxy=None,
            )
        )
        connection.recv(_get_remaining_time(deadline))  # the server's metadata
        return connection

    def _send_request(self, images: dict[str, Array], state: Array, prompt: str, deadline: float) -> Array:
        if self._connection is None:
            self._connection = self._connect(deadline)
        request = {"images": images, "state": state, "prompt": prompt}
        self._connection.send(msgpack.packb(request, default=self._encode_array))
        reply = self._connection.recv(_get_remaining_time(deadline))
        if isinstance(reply, str):
            raise WtumiError(re.split(r"\n  .*", reply)[-1])  # the text after the traceback
        actions = msgpack.unpackb(reply)["actions"]
        return _decode_actions(actions[b"data"], actions[b"dtype"], actions[b"shape"])

    @staticmethod
    def _encode_array(array: Array) -> dict[bytes, Any]:
        return {b"__ndarray__": True, b"data": array.tobytes(), b"dtype": array.dtype.str, b"shape": array.shape}


class Psi0Client(ModelClient):
    """Posts JSON to `/act`. The server reports an error as a JSON string, with status 200."""

    def close(self) -> None:
        """Do nothing. Each request has its own connection, because the server closes idle ones."""

    def _send_request(self, images: dict[str, Array], state: Array, prompt: str, deadline: float) -> Array:
        request = {
            "image": images,
            "instruction": prompt,
            "state": {"states": state[None]},
            # The server's own chunk blending assumes a fixed number of steps between requests, and ours varies.
            "history": {"reset": True},
            "condition": {},
            "gt_action": [],
            "dataset_name": "real",
            "timestamp": "",
        }
        address = urllib.parse.urlsplit(self._server)
        connection = http.client.HTTPConnection(address.netloc, timeout=_get_remaining_time(deadline))
        with contextlib.closing(connection):
            body = json.dumps(request, default=self._encode_array).encode()
            connection.request("POST", "/act", body, {"Content-Type": "application/json"})
            response = connection.getresponse()
            if response.status != http.client.OK:
                raise WtumiError(f"status {response.status}")
            reply = json.loads(response.read(_MAX_REPLY_BYTES))
        if isinstance(reply, str):
            raise WtumiError(reply)
        actions = reply["action"]
        return _decode_actions(base64.b64decode(actions["__numpy__"]), actions["dtype"], actions["shape"])

    @staticmethod
    def _encode_array(array: Array) -> dict[str, Any]:
        return {"__numpy__": base64.b64encode(array.tobytes()).decode(), "dtype": array.dtype.str, "shape": array.shape}


_CLIENT_CLASSES: dict[str, type[OpenPiClient | Psi0Client]] = {"ws": OpenPiClient, "http": Psi0Client}


def create_client(server: str) -> ModelClient:
    """Return the client for the scheme of the address `server`. It connects on its first request.

    Raises:
        WtumiError: If `server` is neither ws://HOST:PORT nor http://HOST:PORT.
    """
    with contextlib.suppress(ValueError, KeyError):
        address = urllib.parse.urlsplit(server)
        if address.hostname and address.port and address.path in ("", "/", "/act"):
            return _CLIENT_CLASSES[address.scheme](server)
    raise WtumiError(f"server is '{server}'; it must be ws://HOST:PORT for openpi, or http://HOST:PORT for Psi0")


def _get_remaining_time(deadline: float) -> float:
    """Return the seconds until `deadline`, or raise TimeoutError if it has passed."""
    remaining_s = deadline - time.monotonic()
    if remaining_s <= 0:
        raise TimeoutError
    return remaining_s


def _decode_actions(data: bytes, dtype: str, shape: list[int]) -> Array:
    if np.dtype(dtype).kind != "f":
        raise ValueError(f"the actions have dtype {dtype}; expected a floating-point type")
    return np.frombuffer(data, dtype).reshape(shape).astype(float)
