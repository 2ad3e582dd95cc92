"""Mock hardware: simulated devices behind the protocols of the real G1, tactile sensors and PICO service."""
