"""The limits and the watchdog on arm commands, which the real and the simulated robot share."""
