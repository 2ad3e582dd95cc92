<?xml version="1.0"?>
<package format="3">
  <name>wtumi</name>
  <version>0.2.0</version>
  <description>Bring-up: the node graphs and the command line.</description>
  <maintainer email="maintainers@wtumi.invalid">The wtumi maintainers</maintainer>
  <license>Apache-2.0</license>
  <buildtool_depend>python3-setuptools</buildtool_depend>
  <exec_depend>wtumi_admittance</exec_depend>
  <exec_depend>wtumi_console</exec_depend>
  <exec_depend>wtumi_core</exec_depend>
  <exec_depend>wtumi_correction</exec_depend>
  <exec_depend>wtumi_data</exec_depend>
  <exec_depend>wtumi_force</exec_depend>
  <exec_depend>wtumi_g1</exec_depend>
  <exec_depend>wtumi_joint</exec_depend>
  <exec_depend>wtumi_planner</exec_depend>
  <exec_depend>wtumi_sim</exec_depend>
  <exec_depend>wtumi_tactile</exec_depend>
  <exec_depend>wtumi_trials</exec_depend>
  <exec_depend>wtumi_xr</exec_depend>
  <exec_depend>ament_index_python</exec_depend>
  <exec_depend>launch</exec_depend>
  <exec_depend>launch_ros</exec_depend>
  <exec_depend>rclpy</exec_depend>
  <exec_depend>rmw_fastrtps_cpp</exec_depend>
  <exec_depend>ros2bag</exec_depend>
  <exec_depend>ros2launch</exec_depend>
  <exec_depend>rosbag2_storage_mcap</exec_depend>
  <exec_depend>rosbag2_transport</exec_depend>
  <exec_depend>std_srvs</exec_depend>
  <exec_depend>python3-argcomplete</exec_depend>
  <exec_depend>python3-matplotlib</exec_depend>
  <exec_depend>python3-numpy</exec_depend>
  <exec_depend>python3-tqdm</exec_depend>
  <!-- Only pip installs: gymnasium. -->
  <test_depend>python3-hypothesis</test_depend>
  <test_depend>python3-psutil</test_depend>
  <test_depend>python3-pytest</test_depend>
  <test_depend>tf2_ros_py</test_depend>
  <export>
    <build_type>ament_python</build_type>
  </export>
</package>
