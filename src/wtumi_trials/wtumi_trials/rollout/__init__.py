"""One simulated trial: the simulator and the control stack, stepped in lockstep without DDS."""
