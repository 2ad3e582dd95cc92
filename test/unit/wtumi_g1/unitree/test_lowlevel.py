"""The layout and the CRC of the G1's messages, against values from Unitree's SDK."""

from wtumi_g1.unitree import lowlevel


def test_message_sizes_match_unitree_structs():
    assert lowlevel.make_zero_message(lowlevel.COMMAND_DTYPE).nbytes == 1004
    assert lowlevel.STATE_DTYPE.itemsize == 2092


def test_crc_matches_unitree_values():
    message = lowlevel.make_zero_message(lowlevel.COMMAND_DTYPE)
    assert lowlevel.compute_crc(message) == 0xFE172F9F
    message["mode_machine"] = 5
    message["motor_cmd"]["q"][29] = 1.0
    assert lowlevel.compute_crc(message) == 0x6C027EFF
