# The robot model and the pads that are mounted on it. IK, gravity compensation, TF and the simulator all read this
# file. The units are meters, kilograms and radians. The mounts and masses are estimates, not measurements.
format: 1
variant: g1_29dof_rev_1_0

# The PD gains of one arm, from shoulder to wrist, in N m/rad and N m s/rad. Grip force comes from the position error
# to a target inside the object, so demonstrations and policies are valid only for the gains that they were made with.
gains:
  kp: [80, 80, 40, 60, 30, 30, 30]
  kd: [3, 3, 2, 2, 1, 1, 1]

# A pad's frame is at the center of its face, with +z pointing outward. Rows run along x, and columns along y.
# `size` is the extent of the solid pad. The taxels cover a centered area of `grid` times `pitch`.
pads:
  left_palm:
    link: left_wrist_yaw_link
    xyz: [0.13, -0.015, 0]
    rpy: [1.5707963, 0, 0]
    size: [0.104, 0.067, 0.012]
    grid: [20, 8]
    pitch: [0.0025, 0.0025]
    full_scale: 4095
    mass: 0.04
  right_palm:
    link: right_wrist_yaw_link
    xyz: [0.13, 0.015, 0]
    rpy: [-1.5707963, 0, 0]
    size: [0.104, 0.067, 0.012]
    grid: [20, 8]
    pitch: [0.0025, 0.0025]
    full_scale: 4095
    mass: 0.04
  chest:
    link: torso_link
    xyz: [0.095, 0, 0.17]
    rpy: [0, 1.5707963, 0]
    size: [0.304, 0.203, 0.012]
    grid: [17, 11]
    pitch: [0.0178, 0.0184]
    full_scale: 4095
    mass: 0.5
  left_forearm:
    link: left_elbow_link
    xyz: [0.07, -0.02, 0.025]
    rpy: [0, 0.5235988, -1.5707963]
    size: [0.1, 0.16, 0.008]
    grid: [16, 26]
    pitch: [0.0061, 0.0061]
    full_scale: 255
    mass: 0.08
  right_forearm:
    link: right_elbow_link
    xyz: [0.07, 0.02, 0.025]
    rpy: [0, -0.5235988, -1.5707963]
    size: [0.1, 0.16, 0.008]
    grid: [16, 26]
    pitch: [0.0061, 0.0061]
    full_scale: 255
    mass: 0.08

# The hand-held devices of human mode. A PICO controller's frame has x forward, y left and z up. These values assume
# that the controller points along the finger and that the pad faces inward; `wtumi calibrate chest` checks them.
# The tip is the point that touches the chest pad during that calibration.
griptacs:
  left:
    palm_rpy: [1.5707963, 0, 0]
    tip_xyz: [0.052, 0, -0.006]
  right:
    palm_rpy: [-1.5707963, 0, 0]
    tip_xyz: [0.052, 0, -0.006]
