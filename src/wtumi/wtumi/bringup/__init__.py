"""Builds the node graphs from launch arguments, and starts them with `ros2 launch` or in one process."""
