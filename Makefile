# With ROS 2 sourced, `make setup` builds on it with colcon. Without, it takes ROS 2 from wheels.
# ROS's extension modules load only in the Python version that `ros2` itself runs on.
ROS_PYTHON := $(if $(ROS_DISTRO),$(shell sed -n '1s/^\#! *\([^ ]*python[^ ]*\).*/\1/p' "$$(command -v ros2)" 2>/dev/null))
PYTHON ?= $(firstword $(foreach name,$(ROS_PYTHON) python3 python3.12 python3.11,$(shell \
	$(name) -c 'import sys; sys.version_info[:2] in ((3, 11), (3, 12)) and print("$(name)")' 2>/dev/null)))
BIN := .venv/bin
ROS_SOURCE := $(if $(ROS_DISTRO),ros,standalone)
IN_WORKSPACE := $(if $(ROS_DISTRO),. install/setup.sh &&)
# Python compiles only the modules that are imported, when they first are.
PIP_INSTALL := $(BIN)/pip install --no-compile --constraint requirements.lock
EXTRAS := sim console video train export cluster pico bench dev
# Prints the core's requirements and those of the extras in $(1), without references to other extras.
LIST_REQUIREMENTS = $(BIN)/python -c 'import sys, tomllib; \
	project = tomllib.load(open("pyproject.toml", "rb"))["project"]; \
	listed = sum((project["optional-dependencies"][extra] for extra in sys.argv[1:]), project["dependencies"]); \
	print(*(line for line in listed if not line.startswith("wtumi[")), sep="\n")' $(1)
INSTALL_REQUIREMENTS = $(call LIST_REQUIREMENTS,$(1)) > .venv/requirements.txt && \
	$(PIP_INSTALL) --requirement .venv/requirements.txt
# example-robot-data has 390 MB of other robots' meshes.
REMOVE_OTHER_ROBOTS = find .venv/lib/*/site-packages/cmeel.prefix/share/example-robot-data/robots \
	-mindepth 1 -maxdepth 1 ! -name g1_description -exec rm -r {} +

.PHONY: setup core $(EXTRAS) g1 demo test lint lock clean
.NOTPARALLEL:

setup: sim console video train export cluster dev

core: .venv/ready-$(ROS_SOURCE)

$(EXTRAS): %: core .venv/has-%

console video cluster: sim

# The robot's Cyclone DDS has no wheel for our Pythons. Its build wants the system's copy under one directory.
g1: core
	@test -e /usr/include/dds/dds.h -a -e /usr/bin/idlc || \
	{ echo "first run: sudo apt-get install cyclonedds-dev cyclonedds-tools gcc python3-dev"; exit 1; }
	mkdir -p .venv/cyclonedds
	ln -sfn /usr/include /usr/bin .venv/cyclonedds/
	ln -sfn /usr/lib/$$(gcc -print-multiarch) .venv/cyclonedds/lib
	export CYCLONEDDS_HOME="$$PWD/.venv/cyclonedds" PIP_NO_CACHE_DIR=1; $(call INSTALL_REQUIREMENTS,g1)

demo: console
	$(BIN)/wtumi demo

# The live tests mostly wait for the wall clock, so the others run beside them on the time that they leave.
test: setup
	$(IN_WORKSPACE) OMP_NUM_THREADS=1 nice -n 19 $(BIN)/pytest -m "not live" > .venv/test.log 2>&1 & \
	trap "kill $$!; exit 130" INT TERM; $(IN_WORKSPACE) $(BIN)/pytest -m live; live=$$?; \
	wait $$!; others=$$?; cat .venv/test.log; test $$live$$others = 00

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(IN_WORKSPACE) $(BIN)/lint-imports

# Records the versions in .venv. To upgrade, run `.venv/bin/pip install --upgrade PACKAGE` and the tests first.
lock:
	@test -e .venv/for-standalone -a -e .venv/has-bench || { echo "first run, without ROS 2 sourced: make setup pico g1 bench"; exit 1; }
	{ echo "# The tested version of every dependency, as pip constraints. Written by: make lock"; \
	$(BIN)/pip list --format freeze --exclude-editable --exclude pip --exclude setuptools | sed 's/+.*//'; } > requirements.lock

clean:
	rm -rf .venv build install log

.venv/for-$(ROS_SOURCE):
	@test -n "$(PYTHON)" || { echo "wtumi needs Python 3.11 or 3.12; name one with: make PYTHON=..."; exit 1; }
	@test ! -e .venv/for-$(if $(ROS_DISTRO),standalone,ros) || { echo ".venv was set up \
	$(if $(ROS_DISTRO),without ROS 2; use a shell without it,with ROS 2 sourced; source it again), or run: make clean"; exit 1; }
	$(PYTHON) -m venv $(if $(ROS_DISTRO),--system-site-packages) .venv
	touch $@

.venv/has-%: pyproject.toml requirements.lock
	$(call INSTALL_REQUIREMENTS,$*)
	touch $@

.venv/ready-standalone: .venv/for-standalone pyproject.toml requirements.lock
	$(call INSTALL_REQUIREMENTS,ros)
	$(REMOVE_OTHER_ROBOTS)
	$(PIP_INSTALL) --no-deps --editable .
	touch $@

.venv/ready-ros: .venv/for-ros pyproject.toml requirements.lock $(wildcard src/*/setup.py)
	$(call INSTALL_REQUIREMENTS,colcon)
	$(REMOVE_OTHER_ROBOTS)
	$(BIN)/python -m colcon build --symlink-install
	printf '#!/bin/sh\n. "%s/install/setup.sh"\nexec "%s/$(BIN)/python" -m wtumi "$$@"\n' "$$PWD" "$$PWD" > $(BIN)/wtumi
	@# pip writes no script for a colcon that the system has, and the system's would run the tests without our dependencies.
	printf '#!/bin/sh\nexec "%s/$(BIN)/python" -m colcon "$$@"\n' "$$PWD" > $(BIN)/colcon
	chmod +x $(BIN)/wtumi $(BIN)/colcon
	touch $@
