"""Types, geometry, kinematics, configuration files and ROS utilities that every wtumi package shares."""
