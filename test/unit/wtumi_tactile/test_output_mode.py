"""The messages that query a SensX's output mode."""

from wtumi_tactile.output_mode import MODE_REPLIES, MODE_REQUEST


def test_mode_request_and_replies_are_modbus_rtu_frames():
    assert MODE_REQUEST.hex(" ") == "01 03 60 05 00 01 8a 0b"
    assert MODE_REPLIES["adc"].hex(" ") == "01 03 02 00 00 b8 44"
    assert MODE_REPLIES["pressure"].hex(" ") == "01 03 02 00 01 79 84"
