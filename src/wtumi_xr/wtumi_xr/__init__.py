"""The PICO headset: its client, clutch teleoperation, and the tracking of a human demonstrator."""
