"""Turn a hollow ball against the chest (the paper's T1)."""

from wtumi_sim.rigid import BALL
from wtumi_trials.gait import Gait
from wtumi_trials.task import Rule, Task

TASK = Task(
    thing=BALL,
    rule=Rule(min_rotation_deg=80),
    teleoperator=Gait(front_per_size=2.5),
    human=Gait(
        weight=3.5,
        beats=(0, 0.45, 0.8, 1.15, 1.6, 3.1, 3.55, 3.9, 4.25, 4.7),
        easing=0.3,
        front_azimuth=47.5,
        back_azimuth=106,
        front_per_size=3.5,
        below_equator=19,
        below_per_size=-5,
        front_finger_dip=19,
        back_finger_dip=38,
        squeeze=14,
        pin=16,
        hug=11,
        upward_share=1.4,
        lift=0.028,
        turn_gap=0.01,
        side_following=0.25,
        facing=0.8,
    ),
)
