<?xml version="1.0"?>
<package format="3">
  <name>wtumi_tactile</name>
  <version>0.2.0</version>
  <description>SensX and FlexiTac serial drivers.</description>
  <maintainer email="maintainers@wtumi.invalid">The wtumi maintainers</maintainer>
  <license>Apache-2.0</license>
  <buildtool_depend>python3-setuptools</buildtool_depend>
  <exec_depend>wtumi_core</exec_depend>
  <exec_depend>sensor_msgs</exec_depend>
  <exec_depend>python3-numpy</exec_depend>
  <exec_depend>python3-serial</exec_depend>
  <!-- Only pip installs: fastcrc. -->
  <test_depend>python3-pytest</test_depend>
  <export>
    <build_type>ament_python</build_type>
  </export>
</package>
