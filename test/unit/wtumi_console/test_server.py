"""The web server's listening address and origin check."""

import contextlib
from pathlib import Path

import pytest
import viser
import websockets.sync.client

from wtumi_console.server import ConsoleServer

TCP_LISTEN_STATE = "0A"  # as /proc/net/tcp writes it
LOOPBACK_ADDRESS = "0100007F"


@pytest.fixture(scope="module")
def server():
    with contextlib.closing(ConsoleServer(0, "test")) as server:
        yield server


def connect_with_origin(server, origin):
    address = server.address.replace("http", "ws")
    subprotocols = [f"viser-v{viser.__version__}"]
    return websockets.sync.client.connect(address, origin=origin, subprotocols=subprotocols, proxy=None)


def test_server_listens_only_on_loopback(server):
    socket_table = Path("/proc/net/tcp").read_text() + Path("/proc/net/tcp6").read_text()
    rows = [line.split() for line in socket_table.splitlines()]
    endpoints = [row[1].split(":") for row in rows if row[3] == TCP_LISTEN_STATE]
    assert [address for address, port in endpoints if int(port, 16) == server.get_port()] == [LOOPBACK_ADDRESS]


def test_server_accepts_local_origin_on_any_port(server):
    with connect_with_origin(server, "http://localhost:9") as connection:
        assert connection.recv(timeout=10)


@pytest.mark.parametrize("origin", ["http://example.invalid", "http://localhost.example.invalid", "null"])
def test_server_rejects_other_origin(server, origin):
    with pytest.raises(websockets.InvalidStatus, match="403"):
        connect_with_origin(server, origin)
