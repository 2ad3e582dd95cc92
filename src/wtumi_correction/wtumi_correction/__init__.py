"""Target-pose correction, which converts the measured hand poses of a person to targets for the robot."""
