<?xml version="1.0"?>
<package format="3">
  <name>wtumi_planner</name>
  <version>0.2.0</version>
  <description>The force-supervised planner: model, training, fast inference and its node.</description>
  <maintainer email="maintainers@wtumi.invalid">The wtumi maintainers</maintainer>
  <license>Apache-2.0</license>
  <buildtool_depend>python3-setuptools</buildtool_depend>
  <exec_depend>wtumi_core</exec_depend>
  <exec_depend>wtumi_data</exec_depend>
  <exec_depend>wtumi_force</exec_depend>
  <exec_depend>geometry_msgs</exec_depend>
  <exec_depend>sensor_msgs</exec_depend>
  <exec_depend>std_msgs</exec_depend>
  <exec_depend>trajectory_msgs</exec_depend>
  <exec_depend>python3-filelock</exec_depend>
  <exec_depend>python3-msgpack</exec_depend>
  <exec_depend>python3-numpy</exec_depend>
  <exec_depend>python3-pil</exec_depend>
  <exec_depend>python3-protobuf</exec_depend>
  <exec_depend>python3-scipy</exec_depend>
  <exec_depend>python3-tqdm</exec_depend>
  <exec_depend>python3-websockets</exec_depend>
  <!-- `make setup` pins these in .venv. rosdep's would shadow them or need a system-wide pip. -->
  <exec_depend condition="$WTUMI_WITHOUT_VENV == 1">python3-onnxruntime-pip</exec_depend>
  <exec_depend condition="$WTUMI_WITHOUT_VENV == 1">python3-pytorch-pip</exec_depend>
  <!-- Only pip installs: accelerate, onnx, pyarrow, pydantic, safetensors. -->
  <test_depend>python3-pytest</test_depend>
  <export>
    <build_type>ament_python</build_type>
  </export>
</package>
