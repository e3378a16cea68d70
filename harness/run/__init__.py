"""Running a plan: processes, devices, scheduling, and the record of the environment."""
