import pytest

from support.device_files import write_device_files
from wtumi.bringup import hardware_nodes
from wtumi_g1.unitree import network


@pytest.fixture(scope="session")
def devices_directory(tmp_path_factory, rig):
    return write_device_files(tmp_path_factory.mktemp("devices"), rig)


@pytest.fixture
def g1_values(devices_directory, monkeypatch):
    """The launch arguments of a graph for a G1 on loopback, which can be built without the devices' libraries."""
    monkeypatch.setattr(network, "check_library", lambda: None)
    monkeypatch.setattr(hardware_nodes, "check_sdk_installed", lambda: None)
    return {"robot": "g1", "interface": "lo", "devices": str(devices_directory)}
