"""The stage after execution: what each step left, and the run as a whole, become verdicts."""
