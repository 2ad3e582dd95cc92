<?xml version="1.0"?>
<package format="3">
  <name>wtumi_console</name>
  <version>0.2.0</version>
  <description>The browser console: a live view of a running graph, and a player for bags.</description>
  <maintainer email="maintainers@wtumi.invalid">The wtumi maintainers</maintainer>
  <license>Apache-2.0</license>
  <buildtool_depend>python3-setuptools</buildtool_depend>
  <exec_depend>wtumi_core</exec_depend>
  <exec_depend>wtumi_data</exec_depend>
  <exec_depend>wtumi_force</exec_depend>
  <exec_depend>wtumi_sim</exec_depend>
  <exec_depend>wtumi_trials</exec_depend>
  <exec_depend>diagnostic_msgs</exec_depend>
  <exec_depend>geometry_msgs</exec_depend>
  <exec_depend>rclpy</exec_depend>
  <exec_depend>std_srvs</exec_depend>
  <exec_depend>python3-numpy</exec_depend>
  <exec_depend>python3-rich</exec_depend>
  <exec_depend>python3-websockets</exec_depend>
  <!-- `make setup` pins these in .venv. rosdep's would shadow them or need a system-wide pip. -->
  <exec_depend condition="$WTUMI_WITHOUT_VENV == 1">pinocchio</exec_depend>
  <!-- Only pip installs: viser. -->
  <test_depend>python3-pytest</test_depend>
  <export>
    <build_type>ament_python</build_type>
  </export>
</package>
