# The robot and what is bolted to it. IK, gravity compensation, TF and the simulator all read this
# file. Metres, kilograms and radians. The mounts and masses are estimates, not measurements.
format: 1
variant: g1_29dof_rev_1_0

# PD gains of one arm, shoulder to wrist, in N m/rad and N m s/rad. A grip is a target inside the
# object, so demonstrations and policies are only valid for the gains they were made with.
gains:
  kp: [80, 80, 40, 60, 30, 30, 30]
  kd: [3, 3, 2, 2, 1, 1, 1]

# A pad's frame is at the centre of its face, with +z pointing out. Rows run along x, columns
# along y. `size` is the solid pad; the taxels cover grid x pitch of it, about the centre.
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

# For human mode. A controller's frame has x forward, y left and z up. These values assume that it points along
# the finger with the pad facing inwards; `wtumi calibrate chest` tests them. The tip is what touches the chest pad.
griptacs:
  left:
    palm_rpy: [1.5707963, 0, 0]
    tip_xyz: [0.052, 0, -0.006]
  right:
    palm_rpy: [-1.5707963, 0, 0]
    tip_xyz: [0.052, 0, -0.006]
