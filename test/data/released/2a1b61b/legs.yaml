# A pre-trained lower-body policy, and how it is fed. This is FALCON's force-adaptive policy (Zhang et al., MIT licence),
# which `wtumi fetch` downloads. Joints are in the G1's motor order: left leg, right leg, waist, arms.
format: 1
url: https://raw.githubusercontent.com/LeCAR-Lab/FALCON/25ad085bcb6052b6a192712bb5fd6c149f360787/sim2real/models/falcon/g1_29dof.onnx
sha256: 8ac8f51875b878a79d9b5782e702b66572697e204ed262e2002b55631f3105d0

# One frame of the observation: each term in order, with its scale. The newest frame comes last.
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

# The first 15 outputs, times action_scale, are added to the stance.
action_scale: 0.25
stance: [-0.1, 0, 0, 0.3, -0.2, 0, -0.1, 0, 0, 0.3, -0.2, 0, 0, 0, 0]
kp: [100, 100, 100, 200, 20, 20, 100, 100, 100, 200, 20, 20, 300, 300, 300]
kd: [2.5, 2.5, 2.5, 5, 0.2, 0.1, 2.5, 2.5, 2.5, 5, 0.2, 0.1, 5, 5, 5]
height: 0.75
gait_period: 0.9

# Its authors use none of these three. Shown arms in a hug, it wanders off; blind to them, it turns and leans forward.
sees_arms: false
heading_gain: 2.0
upright_gain: 5.0
