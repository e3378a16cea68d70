"""A classic TIPC config to its steps."""
