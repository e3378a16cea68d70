"""Errors, files and result files, for both `rscan` and `harness`. It knows of neither."""
