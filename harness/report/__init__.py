"""One table of results, and its renderings."""
