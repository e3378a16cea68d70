"""Errors, files and result files, for both `rscan` and `harness`. It knows of neither."""

import sys

VERSION = "0.2.0.dev0"

if sys.platform == "win32":  # before any module fails on a missing POSIX one
    sys.exit("rscan needs POSIX processes and file locks. On Windows, run it inside WSL 2.")
