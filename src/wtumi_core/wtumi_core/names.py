"""Names of joints, pads, frames, topics and services. Topics are relative, so namespaces work."""

SIDES = ("left", "right")
PALMS = ("left_palm", "right_palm")
FOREARMS = ("left_forearm", "right_forearm")
CHEST = "chest"
PADS = (*PALMS, CHEST, *FOREARMS)
BASE_FRAME = "torso_link"
XR_FRAME = "xr_origin"

_LEG_JOINT_STEMS = ("hip_pitch", "hip_roll", "hip_yaw", "knee", "ankle_pitch", "ankle_roll")
_ARM_JOINT_STEMS = (
    "shoulder_pitch",
    "shoulder_roll",
    "shoulder_yaw",
    "elbow",
    "wrist_roll",
    "wrist_pitch",
    "wrist_yaw",
)
LEG_JOINTS = tuple(f"{side}_{joint}_joint" for side in SIDES for joint in _LEG_JOINT_STEMS)
WAIST_JOINTS = ("waist_yaw_joint", "waist_roll_joint", "waist_pitch_joint")
ARM_JOINTS = tuple(f"{side}_{joint}_joint" for side in SIDES for joint in _ARM_JOINT_STEMS)
LOWER_JOINTS = (*LEG_JOINTS, *WAIST_JOINTS)
JOINTS = (*LOWER_JOINTS, *ARM_JOINTS)  # This is the G1's motor order, which the slices below index.
WAIST_SLICE = slice(12, 15)
ARM_SLICE = slice(15, 29)

# The placeholder is a pad's name in the tactile topics, and a side in the others.
RAW_TOPIC = "tactile/{}/raw"
BASELINE_TOPIC = "tactile/{}/baseline"
CALIBRATION_TOPIC = "tactile/{}/calibration"
FORCE_TOPIC = "force/{}"
CENTROID_TOPIC = "centroid/{}"
MEASURED_POSE_TOPIC = "hands/{}/measured"
TARGET_POSE_TOPIC = "hands/{}/target"
HAND_COMMAND_TOPIC = "hands/command"
PLAN_TOPIC = "plan"
JOINT_STATES_TOPIC = "joint_states"
JOINT_COMMAND_TOPIC = "joint_command"
LEG_COMMAND_TOPIC = "leg_command"
IMU_TOPIC = "imu"
CONTROL_STATE_TOPIC = "control/state"
FAULT_TOPIC = "control/fault"
ROBOT_STATE_TOPIC = "robot/state"
BODY_STATE_TOPIC = "robot/body"
VELOCITY_TOPIC = "cmd_vel"
XR_POSE_TOPIC = "xr/{}/pose"
XR_HEAD_TOPIC = "xr/head/pose"
XR_TRACKER_TOPIC = "xr/tracker/pose"
CHEST_POSE_TOPIC = "xr/chest/pose"
XR_BUTTONS_TOPIC = "xr/joy"
SESSION_TOPIC = "session"
EPISODE_TOPIC = "episode"
POLICY_TOPIC = "policy"
GROUND_TRUTH_TOPIC = "sim/truth"
MOCK_HARDWARE_TOPIC = "sim/stand_in"
TRIAL_RESULT_TOPIC = "sim/result"
VERDICT_TOPIC = "verdict"
ROBOT_DESCRIPTION_TOPIC = "robot_description"

# The values are the help texts of the commands that call these services.
CONTROL_SERVICES = {
    "enable": "take control of the arms at their current pose",
    "ready": "open the arms to the pose from which a grasp begins",
    "grasp": "close the palms to a force at the demonstrations' start pose",
    "start": "follow the operator or the planner",
    "hold": "stop moving and keep the grip",
    "release": "open slowly",
    "stop": "hold, and refuse every motion until reset",
    "reset": "clear a stop",
    "disable": "return control of the arms to the robot's own controller",
}
WHOLE_BODY_SERVICES = {
    "stand": "whole-body control: bring the hoisted robot slowly into its stance",
    "balance": "whole-body control: start the locomotion policy on the lowered robot",
    "damp": "whole-body control: switch to passive damping; the robot falls unless the hoist holds it",
}
TARE_SERVICE = "tare"
DISCARD_SERVICE = "discard"
SUCCESS_SERVICE = "success"
FAILURE_SERVICE = "failure"
EPISODE_SERVICES = {
    DISCARD_SERVICE: "mark the running episode, or else the last one, as discarded",
    SUCCESS_SERVICE: "log the running or last episode as a successful trial",
    FAILURE_SERVICE: "log the running or last episode as a failed trial",
}
