"""The scripted teleoperator and the scripted person, which demonstrate a task's motion in simulation."""
