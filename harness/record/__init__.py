"""What is kept of a run: its verdicts, its environment and the hashes of its inputs."""
