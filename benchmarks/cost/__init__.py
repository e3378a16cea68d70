"""What watching costs, in time and in memory."""
