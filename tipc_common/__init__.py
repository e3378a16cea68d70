"""Errors, files and result files, for both `rscan` and `harness`. It knows of neither."""

VERSION = "0.2.0.dev0"
