<?xml version="1.0"?>
<package format="3">
  <name>wtumi_trials</name>
  <version>0.2.0</version>
  <description>The rollout loop, scripted demonstrators, collection and evaluation.</description>
  <maintainer email="maintainers@wtumi.invalid">The wtumi maintainers</maintainer>
  <license>Apache-2.0</license>
  <buildtool_depend>python3-setuptools</buildtool_depend>
  <exec_depend>wtumi_admittance</exec_depend>
  <exec_depend>wtumi_core</exec_depend>
  <exec_depend>wtumi_correction</exec_depend>
  <exec_depend>wtumi_data</exec_depend>
  <exec_depend>wtumi_force</exec_depend>
  <exec_depend>wtumi_g1</exec_depend>
  <exec_depend>wtumi_joint</exec_depend>
  <exec_depend>wtumi_planner</exec_depend>
  <exec_depend>wtumi_sim</exec_depend>
  <exec_depend>builtin_interfaces</exec_depend>
  <exec_depend>geometry_msgs</exec_depend>
  <exec_depend>rclpy</exec_depend>
  <exec_depend>sensor_msgs</exec_depend>
  <exec_depend>std_msgs</exec_depend>
  <exec_depend>std_srvs</exec_depend>
  <exec_depend>trajectory_msgs</exec_depend>
  <exec_depend>python3-numpy</exec_depend>
  <exec_depend>python3-pil</exec_depend>
  <exec_depend>python3-scipy</exec_depend>
  <exec_depend>python3-tqdm</exec_depend>
  <!-- `make setup` pins these in .venv. rosdep's would shadow them or need a system-wide pip. -->
  <exec_depend condition="$WTUMI_WITHOUT_VENV == 1">pinocchio</exec_depend>
  <exec_depend condition="$WTUMI_WITHOUT_VENV == 1">python3-mujoco-pip</exec_depend>
  <!-- Only pip installs: av, cloudpickle, distributed, gymnasium, loky. -->
  <test_depend>python3-pytest</test_depend>
  <export>
    <build_type>ament_python</build_type>
  </export>
</package>
