"""The DDS entities that the client creates."""

import pytest

pytest.importorskip("cyclonedds", reason="run: make g1")

from cyclonedds.builtin import BuiltinDataReader, BuiltinTopicDcpsPublication

from support.mock_hardware import open_lockstep_domain
from wtumi_core.errors import WtumiError
from wtumi_g1.unitree.dds_client import DdsParticipant, UnitreeClient


@pytest.mark.parametrize(
    ("options", "expected_writer_count"),
    [
        ({"sends_commands": True}, 0),
        ({"sends_commands": False, "command_topic": "rt/lowcmd"}, 0),
        ({"sends_commands": True, "command_topic": "rt/lowcmd"}, 1),
    ],
)
def test_lowcmd_writer_exists_only_on_explicit_request(options, expected_writer_count):
    with open_lockstep_domain() as domain:
        client = UnitreeClient("lo", domain, "sport", **options)
    participant = client._participant._participant
    publications = BuiltinDataReader(participant, BuiltinTopicDcpsPublication).take(1000)
    topics = [entry.topic_name for entry in publications if entry.participant_key == participant.guid]
    assert topics.count("rt/lowcmd") == expected_writer_count
    assert "rt/api/sport/request" in topics


def test_participant_rejects_domain_that_process_has_opened():
    with open_lockstep_domain() as domain:
        pass
    with pytest.raises(WtumiError, match="another ROS_DOMAIN_ID"):
        DdsParticipant("lo", domain)
