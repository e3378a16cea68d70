"""Steps as jobs of a Slurm cluster whose nodes share the run's file system."""
