"""The base node, its executor, and conversions between wtumi types and ROS messages."""
