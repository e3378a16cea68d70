"""A YAML suite to its steps."""
