# In this directory:
#   docker compose up                                            simulates
#   docker compose --profile gpu up gpu                          the same, planning on an NVIDIA GPU
#   WTUMI_INTERFACE=eth0 docker compose --profile robot up robot teleoperates a real G1
name: wtumi

x-build: &build
  context: ..
  dockerfile: docker/Dockerfile
  args: {TORCH_INDEX: "${WTUMI_TORCH_INDEX:-}"}

# bags/ and policies/ go where they would without Docker: into the checkout, or else WTUMI_WORK.
# Docker would create a missing directory for root, so it must exist.
x-work: &work {type: bind, source: "${WTUMI_WORK:-..}", target: /work, bind: {create_host_path: false}}
x-cache: &cache {type: volume, source: cache, target: /home/wtumi/.cache}

x-environment: &environment
  ROS_DOMAIN_ID:
  # With a terminal, `ros2 launch` does not pass SIGINT on. This sends it to every node, as Ctrl-C does.
  TINI_KILL_PROCESS_GROUP: "1"

x-graph: &graph
  image: wtumi:cpu
  build: *build
  user: "${WTUMI_USER:-1000:1000}"
  cap_drop: [ALL]
  # The console and DDS listen on 127.0.0.1 alone, which no published port reaches. The lock on a namespace
  # then also holds between containers. Our DDS profile uses no shared memory, so IPC stays private.
  network_mode: host
  environment: *environment
  volumes: [*work, *cache]
  # Time to hand the arms back and to close the bag.
  init: true
  stop_signal: SIGINT
  stop_grace_period: 30s
  command: [ros2, launch, wtumi, deploy.launch.py, "robot:=sim", "console:=true"]

services:
  sim: *graph

  gpu:
    <<: *graph
    profiles: [gpu]
    image: wtumi:gpu
    build: {<<: *build, args: {DEVICE: gpu}}
    configs: [gpu.yaml]
    command: [ros2, launch, wtumi, deploy.launch.py, "robot:=sim", "console:=true", "config:=/gpu.yaml"]
    deploy:
      resources:
        reservations:
          devices: [{driver: nvidia, count: 1, capabilities: [gpu]}]

  robot:
    <<: *graph
    profiles: [robot]
    environment:
      <<: *environment
      WTUMI_INTERFACE:
    # The shell requires the variable: if Compose did, simulating would need it too.
    command:
      - sh
      - -c
      - >-
        exec ros2 launch wtumi teleop.launch.py robot:=g1 record:=true console:=true
        "interface:=$${WTUMI_INTERFACE:?name the network interface that the robot is on}"
    # The host's /dev shows udev's links and replugged adapters. These rules open only ttyUSB and ttyACM.
    device_cgroup_rules: ["c 188:* rw", "c 166:* rw"]
    group_add: ["${WTUMI_DIALOUT:-20}"]
    volumes:
      - *work
      - *cache
      - {type: bind, source: /dev, target: /dev}
      - type: bind
        source: ${XDG_CONFIG_HOME:-${HOME}/.config}/wtumi
        target: /home/wtumi/.config/wtumi
        bind: {create_host_path: false}
      # The last command, from which a restarted driver keeps the grip, and the lock against a second driver.
      - type: bind
        source: ${XDG_STATE_HOME:-${HOME}/.local/state}/wtumi
        target: /home/wtumi/.local/state/wtumi
        bind: {create_host_path: false}

volumes:
  cache:

configs:
  gpu.yaml:
    content: "/**/planner: {ros__parameters: {device: cuda}}"
