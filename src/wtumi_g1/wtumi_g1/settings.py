"""Parameters of the robot's driver."""

import dataclasses

from wtumi_core.settings import Settings, setting


@dataclasses.dataclass(frozen=True)
class DriverSettings(Settings):
    """Parameters that the drivers of the real and of the simulated robot share."""

    timeout: float = setting("Time without a joint command or a robot state after which the driver holds, s", 0.02, 1)
    ramp_time: float = setting("Duration of the arms' handover from or to the robot's own controller, s", 0.5, 4)
    max_torque: tuple[float, ...] = setting("Torque limits of one arm, shoulder to wrist, N m", 1, 25, length=7)


@dataclasses.dataclass(frozen=True)
class G1Settings(Settings):
    """Parameters of the real robot. The simulator also applies `max_velocity`."""

    mode_machines: tuple[int, ...] = setting("mode_machine values of the G1 builds that have the rig's arms", 0, 255)
    loco_service: str = setting("Name of the locomotion service: sport, or loco before ai_sport 8.2")
    standing_states: tuple[int, ...] = setting("FSM states in which the arms may be enabled", 2, 9999)
    walking_states: tuple[int, ...] = setting("FSM states in which velocity commands are sent", 2, 9999)
    allow_arm_service: bool = setting("Whether the arms may move while Unitree's own arm service runs")
    min_battery: int = setting("Battery charge under which the arms stop, %; 0 also runs without reports", 0, 100)
    max_velocity: tuple[float, ...] = setting("Limits of cmd_vel: forward and sideways m/s, yaw rad/s", 0, 1, length=3)
    max_temperature: tuple[int, ...] = setting(
        "Casing and winding temperatures at which the arms stop, deg C", 30, 120, length=2
    )
    max_tilt: float = setting("Pelvis tilt above which the arms stop, rad", 0.1, 1)
    max_waist_torque: float = setting("Torque limit of each waist motor, N m", 1, 50)
    waist_gains: tuple[float, ...] = setting("kp (N m/rad) and kd (N m s/rad) that hold the waist", 1, 400, length=2)
    # The remaining parameters apply only to whole-body control.
    rest_posture: tuple[float, ...] = setting("Joint positions of both arms while disabled, rad", -2, 2, length=14)
    stand_speed: float = setting("Maximum joint speed while rising to the stance, rad/s", 0.05, 1)
    min_knee_load: float = setting("Load on each knee that balance requires, N m; 0 disables the check", 0, 20)
    max_leg_torque: tuple[float, ...] = setting("Torque limits of one leg, hip to ankle, N m", 5, 139, length=6)
    damping_tilt: float = setting("Pelvis tilt above which the robot is damped, rad", 0.3, 1)
    damping_speeds: tuple[float, ...] = setting(
        "Speeds of a hip, knee or waist joint, and of the pelvis, above which the robot is damped, rad/s",
        1,
        30,
        length=2,
    )
    damping_temperature: tuple[int, ...] = setting(
        "Casing and winding temperatures at which the robot is damped, deg C", 30, 120, length=2
    )
    damping_battery: int = setting("Battery charge under which the robot is damped, %", 0, 100)
    switcher_timeout: float = setting("Age of motion_switcher's last reply after which no command is sent, s", 1, 10)
