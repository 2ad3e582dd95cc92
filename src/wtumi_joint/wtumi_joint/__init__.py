"""The joint controller: safety state machine, inverse kinematics, gravity compensation and the robot's TF tree.

A hand command passes these modules in order. Each is the place for one type of safety bound:

1. `hand_command_checks`: bounds on the incoming command, such as its age, its workspace and its jumps.
2. `state_machine`: timeouts, and the speed at which the targets follow the command.
3. `ik` and `collision`: joint position limits, joint speed limits and self-collision.
4. `force_limiter` and `controller`: bounds on the contact force and on the tracking error.

`preconditions` decides which control services are accepted in each state.
"""
