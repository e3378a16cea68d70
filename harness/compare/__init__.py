"""Numbers against numbers, as pure functions."""
