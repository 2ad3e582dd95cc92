<?xml version="1.0"?>
<package format="3">
  <name>wtumi_joint</name>
  <version>0.2.0</version>
  <description>IK, PD with gravity compensation, limits, the safety state machine and the robot's TF.</description>
  <maintainer email="maintainers@wtumi.invalid">The wtumi maintainers</maintainer>
  <license>Apache-2.0</license>
  <buildtool_depend>python3-setuptools</buildtool_depend>
  <exec_depend>wtumi_core</exec_depend>
  <exec_depend>builtin_interfaces</exec_depend>
  <exec_depend>geometry_msgs</exec_depend>
  <exec_depend>rclpy</exec_depend>
  <exec_depend>sensor_msgs</exec_depend>
  <exec_depend>std_msgs</exec_depend>
  <exec_depend>tf2_ros_py</exec_depend>
  <exec_depend>python3-numpy</exec_depend>
  <exec_depend>python3-yaml</exec_depend>
  <!-- `make setup` pins these in .venv. rosdep's would shadow them or need a system-wide pip. -->
  <exec_depend condition="$WTUMI_WITHOUT_VENV == 1">pinocchio</exec_depend>
  <!-- Only pip installs: daqp. -->
  <test_depend>python3-pytest</test_depend>
  <export>
    <build_type>ament_python</build_type>
  </export>
</package>
