# The inputs, outputs and gains of a pre-trained lower-body policy. This is FALCON's force-adaptive policy (Zhang et
# al., MIT license), which `wtumi fetch` downloads.
# Joints are in the G1's motor order: left leg, right leg, waist, arms.
format: 1
url: https://raw.githubusercontent.com/LeCAR-Lab/FALCON/25ad085bcb6052b6a192712bb5fd6c149f360787/sim2real/models/falcon/g1_29dof.onnx
sha256: 8ac8f51875b878a79d9b5782e702b66572697e204ed262e2002b55631f3105d0

# The G1 builds that the policy may balance. Its authors deploy it on build 5; the others differ in hip gears or wrists.
mode_machines: [5]

# The terms of one observation frame in order, each with its scale. The input has `history` frames, with the newest last.
observation:
  last_action: 1
  gyro: 0.25
  yaw_rate: 1
  height: 2
  velocity: 1
  walking: 1
  waist_target: 1
  position: 1
  speed: 0.05
  gravity: 1
  arm_target: 1
history: 5

# The joint targets are `stance` plus `action_scale` times the first 15 outputs.
action_scale: 0.25
stance: [-0.1, 0, 0, 0.3, -0.2, 0, -0.1, 0, 0, 0.3, -0.2, 0, 0, 0, 0]
kp: [100, 100, 100, 200, 20, 20, 100, 100, 100, 200, 20, 20, 300, 300, 300]
kd: [2.5, 2.5, 2.5, 5, 0.2, 0.1, 2.5, 2.5, 2.5, 5, 0.2, 0.1, 5, 5, 5]
height: 0.75
gait_period: 0.9

# The policy's authors use none of these three settings. If the policy observes arms in a chest grasp, the robot drifts.
# If it does not observe them, the robot turns and leans forward, which the two gains correct.
sees_arms: false
heading_gain: 2.0
upright_gain: 5.0
