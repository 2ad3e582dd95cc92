<?xml version="1.0"?>
<package format="3">
  <name>wtumi_data</name>
  <version>0.1.0</version>
  <description>Episode markers, recording, and bags as aligned episodes.</description>
  <maintainer email="maintainers@wtumi.invalid">The wtumi maintainers</maintainer>
  <license>Apache-2.0</license>
  <exec_depend>wtumi_core</exec_depend>
  <exec_depend>wtumi_joint</exec_depend>
  <exec_depend>rclpy</exec_depend>
  <exec_depend>std_msgs</exec_depend>
  <exec_depend>python3-numpy</exec_depend>
  <exec_depend>python3-scipy</exec_depend>
  <export>
    <build_type>ament_python</build_type>
  </export>
</package>
