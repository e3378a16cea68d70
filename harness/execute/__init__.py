"""Running a plan's steps. An executor is one class and one row of EXECUTORS."""

EXECUTORS = {
    "local": "harness.execute.local.executor:LocalExecutor",
    "slurm": "harness.execute.slurm.executor:SlurmExecutor",
}
