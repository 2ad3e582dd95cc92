"""Reading and writing of rosbag2 bags."""
