# The default parameters of every node. `ros2 param describe` gives the meaning and range of each one. To change
# some, list only those in a file of the same form, and pass it as `config:=FILE` or `--config FILE`.
/**/force:
  ros__parameters:
    baseline_frames: 30
    timeout: 0.25
    zero_tolerance: 0.02

/**/joint:
  ros__parameters:
    max_joint_speed: 4.0
    joint_margin: 0.02
    collision_margin: 0.003
    max_hand_speed: 0.6
    max_hand_turn_rate: 4.0
    approach_speed: 0.2
    grasp_speed: 0.06
    grasp_poses: [0.3618, 0.0922, 0.1015, 0.4977, -0.1474, -0.4454, 0.7295,
                  0.3618, -0.0922, 0.1015, -0.4977, -0.1474, 0.4454, 0.7295]
    grasp_force: 6.0
    open_distance: 0.1
    max_overtravel: 0.05
    workspace: [0.0, -0.6, -0.3, 0.6, 0.6, 0.6]
    max_jump: 0.2
    max_lead: 0.09
    max_force: 19.5
    min_load_force: 1.5
    hold_on_load_loss: true
    command_timeout: 0.25
    sensor_timeout: 0.25
    tf_rate: 25.0

# No node has this name. The section applies to the robot's driver, which is the sim node or the g1 node.
/**/driver:
  ros__parameters:
    timeout: 0.25
    ramp_time: 2.0
    max_torque: [20.0, 20.0, 20.0, 20.0, 10.0, 5.0, 5.0]

# Of this section, max_velocity also applies in simulation.
/**/g1:
  ros__parameters:
    mode_machines: [2, 3, 5, 6, 11, 12, 13, 14, 15, 16, 18]
    loco_service: sport
    standing_states: [4, 500, 501] # FSM state 4 does not balance, and is for a robot on a hoist.
    walking_states: [500] # In FSM state 501, walking with held arms is reported to be unstable.
    allow_arm_service: false
    min_battery: 25
    max_velocity: [0.4, 0.25, 0.5]
    max_temperature: [75, 110]
    max_tilt: 0.5
    max_waist_torque: 35.0
    waist_gains: [300.0, 3.0]
    # The remaining parameters of this section apply only with control:=whole_body.
    rest_posture: [0.2, 0.3, 0.0, 0.9, 0.0, 0.0, 0.0,
                   0.2, -0.3, 0.0, 0.9, 0.0, 0.0, 0.0]
    stand_speed: 0.5
    min_knee_load: 3.0
    max_leg_torque: [80.0, 80.0, 80.0, 120.0, 35.0, 35.0]
    damping_tilt: 1.0
    # Unitree suggests 10 rad/s for the joints, but the knees exceed that when the default lower-body policy walks.
    damping_speeds: [20.0, 6.0]
    damping_temperature: [85, 120]
    damping_battery: 20
    switcher_timeout: 2.0

# This section also applies to the human node.
/**/xr:
  ros__parameters:
    service_port: 60061
    timeout: 0.2
    max_jump: 0.03
    stick_velocity: [0.3, 0.2, 0.4]
    max_head_turn: 0.09

/**/admittance:
  ros__parameters:
    force_gain: 0.006
    force_time_constant: 0.7
    max_translation: 0.02
    centroid_gain: 8.0
    centroid_time_constant: 0.25
    max_rotation: 0.2
    max_plan_speed: 1.0
    force_timeout: 0.1
    fade_time_constant: 0.5
    min_walk_speed: 0.04
    min_turn_rate: 0.06

/**/planner:
  ros__parameters:
    min_prefix: 2
    seed: 0
    flow_steps: 0
    precision: auto
    device: cpu
    deadline: 0.3
    warm_up_deadline: 120.0
