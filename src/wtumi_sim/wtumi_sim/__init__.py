"""The MuJoCo simulation of the robot, its tactile pads and the manipulated object, which replaces the hardware."""
