# From the repository's root: docker build -f docker/Dockerfile [--build-arg DEVICE=gpu] -t wtumi .
FROM ros:jazzy-ros-base
SHELL ["/bin/bash", "-o", "pipefail", "-c"]
RUN apt-get update \
    && apt-get install -y --no-install-recommends cyclonedds-dev cyclonedds-tools gcc make python3-dev python3-venv \
    && rm -rf /var/lib/apt/lists/*

# Dependencies first, in an empty workspace, so that a change to the code keeps this layer.
WORKDIR /wtumi
COPY Makefile pyproject.toml requirements.lock ./
# cpu or gpu. The default build of torch brings CUDA.
ARG DEVICE=cpu
# PyTorch's index of CPU builds saves the CPU image several gigabytes.
ARG TORCH_INDEX=
ARG PIP_NO_CACHE_DIR=1
RUN . /opt/ros/jazzy/setup.bash \
    && make .venv/for-ros \
    && case "$DEVICE" in \
        cpu) .venv/bin/pip install --no-deps ${TORCH_INDEX:+--index-url "$TORCH_INDEX"} "$(grep '^torch==' requirements.lock)" ;; \
        gpu) ;; \
        *) echo "DEVICE is '$DEVICE'; it must be cpu or gpu"; exit 1 ;; \
    esac \
    && make setup pico g1

COPY . .
RUN . /opt/ros/jazzy/setup.bash && rm .venv/ready-ros && make setup && chmod -R a+rX config launch src

# Any user id may run the image, so that what it writes to a mounted directory is that user's.
# Libraries ask for the user's name, which such an id has only in USER. Nor can it write bytecode into .venv.
ENV HOME=/home/wtumi USER=wtumi PYTHONPYCACHEPREFIX=/home/wtumi/.cache/python PATH=/wtumi/.venv/bin:$PATH
RUN install -d -m 777 /work "$HOME" "$HOME/.cache" "$HOME/.config" "$HOME/.local" "$HOME/.local/state"
USER 1000:1000
WORKDIR /work
# On SIGTERM, `ros2 launch` ends at once and leaves its nodes no time.
STOPSIGNAL SIGINT
ENTRYPOINT ["/bin/bash", "-c", "source /wtumi/install/setup.bash && exec \"$@\"", "--"]
CMD ["wtumi", "demo"]
