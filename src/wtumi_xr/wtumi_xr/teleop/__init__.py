"""Maps the PICO controllers to hand commands, control services and a base velocity."""
